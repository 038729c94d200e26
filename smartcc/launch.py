"""The first decision of every call: a smartcc verb, or a compile."""

from __future__ import annotations

import os

VERBS = (
    *("explain", "tune", "background", "lock", "status", "kd", "train", "evaluate"),
    *("config", "doctor", "help", "version"),
)


def main(argv: list[str]) -> int:
    name, words = os.path.basename(argv[0]), argv[1:]
    if name in ("smartcc", "smartc++"):
        if words == ["--help"] and os.isatty(1):
            words = ["help"]
        if words and words[0] in VERBS:
            from smartcc.cli import main as verbs

            return verbs.main(name, words)
    from smartcc.driver import main as driver

    driver.main(name, words)
