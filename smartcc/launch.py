"""The first decision of every call: a smartcc verb, or a compile."""

from __future__ import annotations

import os

VERBS = (
    *("build", "compare", "explain", "tune", "apply", "background", "lock", "status", "report"),
    *("kd", "train", "record", "evaluate", "flags", "config", "doctor", "help", "version"),
)


def main(argv: list[str]) -> int:
    name, words = os.path.basename(argv[0]), argv[1:]
    if name in ("smartcc", "smartc++"):
        if words == ["--help"] and os.isatty(1):
            words = ["help"]
        if words and words[0] in VERBS:
            from smartcc.cli import main as verbs

            return verbs.main(name, words)
        if words and words[0].isalpha() and os.isatty(2):
            _suggest_a_verb(words[0])
    from smartcc.driver import main as driver

    driver.main(name, words)


def _suggest_a_verb(word: str) -> None:
    """The compiler still gets the word, and says what it makes of it."""
    from smartcc.commands import process

    if not os.path.exists(word) and not any(process.find_all(word, dict(os.environ))):
        import difflib

        for verb in difflib.get_close_matches(word.lower(), VERBS, n=1):
            os.write(2, f"smartcc: '{word}' is not a verb; did you mean '{verb}'?\n".encode())
