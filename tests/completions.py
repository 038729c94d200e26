"""The shell completions, generated from the parser. Run as a program, this writes them."""

from pathlib import Path

import shtab

from smartcc.cli import parser

FOLDER = Path(__file__).resolve().parent.parent / "share" / "completions"
PATHS = ("FILE", "FOLDER", "CORPUS", "PROGRAM", "-- PROGRAM ARGS", "-- COMPILER-ARGS")


def with_paths(verb):
    for action in verb._actions:
        if action.metavar in PATHS:
            action.complete = shtab.FILE
        for inner in action.choices.values() if isinstance(action.choices, dict) else ():
            with_paths(inner)
    return verb


def files():
    bash, zsh = (shtab.complete(with_paths(parser.build()[0]), name) for name in ("bash", "zsh"))
    # Where nothing else fits, as in a compile, bash is to offer file names.
    bash = bash.replace("complete -o bashdefault", "complete -o bashdefault -o default")
    return {FOLDER / "smartcc": f"{bash}\n", FOLDER / "_smartcc": f"{zsh}\n"}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
