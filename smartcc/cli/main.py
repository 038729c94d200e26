"""Run a verb, and turn its failures into one sentence."""

from __future__ import annotations

import importlib
import os
import signal
import sqlite3
import sys
import time

from smartcc.cli import parser
from smartcc.errors import SmartccError
from smartcc.kd import database
from smartcc.kd.home import Home


def main(name: str, words: list[str]) -> int:
    started = time.monotonic()
    arguments = parser.build()[0].parse_args(words)
    arguments.name, arguments.started = name, started
    if getattr(arguments, "words", [])[:1] == ["--"]:
        del arguments.words[0]
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, _interrupt)
    sys.stdout.reconfigure(errors="surrogateescape")  # type: ignore[union-attr]
    try:
        status = importlib.import_module(f"smartcc.cli.{arguments.verb}").run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt as interruption:
        print("smartcc: interrupted.", file=sys.stderr)
        return _die_of(interruption.args[0] if interruption.args else signal.SIGINT)
    except BrokenPipeError:
        return _die_of(signal.SIGPIPE)
    except SmartccError as error:
        return _fail(str(error))
    except sqlite3.Error as error:
        if database.is_damage(error):
            aside = database.set_aside(Home.find(dict(os.environ)))
            return _fail(f"the KD was damaged, and is now {aside}; run this again to start anew.")
        return _fail(f"cannot use the KD: {error}; run `smartcc doctor`.")
    except OSError as error:
        return _fail(f"cannot use {error.filename or 'a file'}: {error.strerror or error}.")
    return int(status)


def _interrupt(number: int, frame: object) -> None:
    raise KeyboardInterrupt(number)


def _die_of(number: int) -> int:
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    return 128 + number


def _fail(sentence: str) -> int:
    print(f"smartcc: {sentence}", file=sys.stderr)
    return 1
