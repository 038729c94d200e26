"""Run a verb, and turn its failures into one sentence."""

from __future__ import annotations

import codecs
import gc
import importlib
import os
import signal
import sqlite3
import sys
import time

from smartcc.cli import output, parser
from smartcc.errors import SmartccError
from smartcc.store import database
from smartcc.store.home import Home


def main(name: str, words: list[str]) -> int:
    started = time.monotonic()
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, _interrupt)
    codecs.register_error("smartcc", _escape_unencodable)
    sys.stdout.reconfigure(errors="smartcc")  # type: ignore[union-attr]
    try:
        status = _run(name, words, started)
    except KeyboardInterrupt as interruption:
        output.say("interrupted.")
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
    except ImportError as error:
        return _fail(f"a library fails to load ({error}); run `smartcc doctor`.")
    except UnicodeEncodeError as error:
        return _fail(
            f"cannot use {error.object[:200]!r}, as it is not {error.encoding}; rename it."
        )
    gc.freeze()  # Python's last collections would take a tenth of a short verb's time
    return status


def _run(name: str, words: list[str], started: float) -> int:
    try:
        arguments = parser.build()[0].parse_args(words)
        arguments.name, arguments.started = name, started
        if getattr(arguments, "words", [])[:1] == ["--"]:
            del arguments.words[0]
        return int(importlib.import_module(f"smartcc.cli.{arguments.verb}").run(arguments))
    finally:
        _flush()


def _flush() -> None:
    try:
        sys.stdout.flush()
    except OSError as error:
        # Python would try again as it exits, and print the failure in its own words.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        error.filename = "standard output"
        raise


def _escape_unencodable(error: UnicodeError) -> tuple[str | bytes, int]:
    """Handle an encoding error: print a file name's original bytes, and escape anything else."""
    assert isinstance(error, UnicodeEncodeError)
    try:
        return codecs.lookup_error("surrogateescape")(error)
    except UnicodeError:
        return codecs.backslashreplace_errors(error)


def _interrupt(number: int, frame: object) -> None:
    raise KeyboardInterrupt(number)


def _die_of(number: int) -> int:
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    return 128 + number


def _fail(sentence: str) -> int:
    output.say(sentence)
    return 1
