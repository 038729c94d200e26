"""Every setting, its default, and the files that may hold it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PROJECT_FILE, LOCK_FILE = "smartcc.toml", "smartcc.lock"
MAX_FILE_BYTES = 256 << 10
FROZEN_MODES = ("frozen", "strict")  # in these, a recipe comes from the lock or not at all
CHOICES = {
    "mode": ("auto", "frozen", "strict", "off"),
    "effort": ("normal", "high"),
    "lto_after_edit": ("now", "wait"),
}
DEFAULTS: dict[str, Any] = {
    "mode": "auto",
    "effort": "normal",
    "lto_after_edit": "now",
    "cc": "cc",
    "cxx": "c++",
    "log": "",
    "allow": "",
    "stock": [],
    "test_silence": "30s",
    "background_budget": "30m",
    "background_busy": "60%",
    "disk_limit": "2GB",
}
# A project comes from other people, so its file names nothing to run and nothing to write.
PROJECT_KEYS = ("mode", "effort", "lto_after_edit", "allow", "stock")
USER_KEYS = tuple(key for key in DEFAULTS if key != "stock")
