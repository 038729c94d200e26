"""For pcre2: a log to search, and a script that compiles many patterns and tries each briefly."""

from __future__ import annotations

import random

from benchmarks.inputs.order import Order
from benchmarks.inputs.prose import Words

_LINES, _TESTS, _SUBJECTS = 40_000, 6000, 4
_PATTERNS = (  # each W is a word
    r"\b(?:\d{1,3}\.){3}25[0-5]\b",
    r"(?i)\b(W|W|W)\w*\s+\w+ix\b",
    r"[\w.]+@W\w*\.(?:org|net)",
    r"\b(\w{5,}) \1\b",
    r"(?<=/)W[a-z]*(?=/.* 5\d\d )",
    r'"(?:[^"\\]|\\.)*?W W"$',
)
_MODIFIERS = ("", "global", "utf", "caseless", "global,replace=<$0>", "no_auto_possess")


def _line(draw: random.Random, words: Words) -> str:
    client = ".".join(str(draw.randrange(256)) for _ in range(4))
    status = draw.choices((200, 304, 404, 500), (80, 12, 7, 1))[0]
    user = f"{words.take(2, '.')}@{words.take()}.{draw.choice(('org', 'com', 'net'))}"
    return f'{client} {user} /{words.take(3, "/")} {status} "{words.take(9)}"\n'


def _filled(pattern: str, words: Words) -> str:
    return pattern.replace("W", "%s") % tuple(words.take() for _ in range(pattern.count("W")))


def generate(order: Order) -> None:
    draw = random.Random(order.seed)
    words = Words(draw)
    log = [_line(draw, words) for _ in range(_LINES)]
    tests = (
        f"%{'|'.join(_filled(each, words) for each in draw.sample(_PATTERNS, 3))}%"
        f"{draw.choice(_MODIFIERS)}\n{''.join(draw.sample(log, _SUBJECTS))}\n"
        for _ in range(_TESTS)
    )
    (order.folder / "log").write_text("".join(log))
    (order.folder / "patterns").write_text("\n".join(_filled(each, words) for each in _PATTERNS))
    (order.folder / "tests").write_text("".join(tests))
