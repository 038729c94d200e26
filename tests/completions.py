"""The shell completions, generated from the parser. Run as a program, this writes them."""

from pathlib import Path

import shtab

from smartcc.cli import parser

FOLDER = Path(__file__).resolve().parent.parent / "share" / "completions"


def files():
    shells = {"smartcc": "bash", "_smartcc": "zsh"}
    return {
        FOLDER / name: shtab.complete(parser.build()[0], shell) + "\n"
        for name, shell in shells.items()
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
