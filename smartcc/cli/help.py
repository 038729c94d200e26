"""``smartcc help``."""

from __future__ import annotations

import argparse

from smartcc.cli import output, parser


def run(arguments: argparse.Namespace) -> int:
    whole, verbs = parser.build()
    text = verbs.get(arguments.topic, whole).format_help().rstrip()
    jobs = {name: verb.description for name, verb in verbs.items()}
    output.result(arguments, {"help": text, "verbs": jobs}, [text])
    return 0
