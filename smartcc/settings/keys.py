"""Every setting, its default, and the files that may hold it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PROJECT_FILE, LOCK_FILE = "smartcc.toml", "smartcc.lock"
MAX_FILE_BYTES = 256 << 10
MODES = ("auto", "frozen", "off")
DEFAULTS: dict[str, Any] = {
    "mode": "auto",
    "cc": "cc",
    "cxx": "c++",
    "log": "",
    "allow": "",
    "stock": [],
    "background_budget": "30m",
    "background_busy": "60%",
    "disk_limit": "2GB",
}
# A project comes from other people, so its file names nothing to run and nothing to write.
PROJECT_KEYS = ("mode", "allow", "stock")
USER_KEYS = (
    "mode",
    "cc",
    "cxx",
    "log",
    "allow",
    "background_budget",
    "background_busy",
    "disk_limit",
)
