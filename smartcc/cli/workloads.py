"""From the options that describe a workload to that workload, for ``tune`` and ``compare``."""

from __future__ import annotations

import argparse
import fcntl
import os
import shutil
import stat
import sys
import termios
from dataclasses import replace

from smartcc.cli import output
from smartcc.errors import SmartccError
from smartcc.measure.workload import EXE, PORT, Workload
from smartcc.rebuild.replay import Replay


def named(arguments: argparse.Namespace, finds_its_files: bool = False) -> tuple[str, Workload]:
    """Return the program or target, and the workload that runs it.

    If the caller ``finds_its_files`` by watching a run, a script need not name the program.
    """
    target, scripts, serve = arguments.target, tuple(arguments.run), arguments.serve
    words = arguments.words or ([os.path.abspath(target)] if target and scripts else [])
    words = words or ([word for word in serve.split()[:1] if word != EXE] if serve else [])
    names_it = any(EXE in script for script in ([serve] if serve else scripts))
    _check_usage(arguments, words, names_it or finds_its_files)
    program = words[0] if os.path.isfile(words[0]) else shutil.which(words[0])
    if program is None:
        advice = "check its name" if target else "build it with CC=smartcc first"
        raise SmartccError(f"there is no program {words[0]}; {advice}.")
    if target and not os.path.isfile(target):
        raise SmartccError(f"--target {target} is not a file; build it with CC=smartcc first.")
    if arguments.input and not os.path.isfile(arguments.input):
        raise SmartccError(f"--input {arguments.input} is not a file; each run reads it anew.")
    indirect = bool(target) and bool(scripts or not os.path.samefile(target, program))
    indirect |= bool(serve) and not names_it
    if indirect and not shutil.which(words[0]):
        words[0] = os.path.abspath(program)
    return target or program, Workload(
        argv=tuple(words),
        folder=os.getcwd(),
        scripts=scripts,
        stdin=arguments.input or os.devnull,
        prepare=arguments.prepare,
        check=arguments.check,
        indirect=indirect,
        serve=serve,
        ready=arguments.ready,
        figure=arguments.maximize or arguments.minimize,
        maximizes=bool(arguments.maximize),
        weights=arguments.weights,
    )


def _check_usage(arguments: argparse.Namespace, words: list[str], names_it: bool) -> None:
    scripts, serve, count = arguments.run, arguments.serve, max(len(arguments.run), 1)
    verb = "compare" if arguments.verb == "compare" else "tune"
    faults = {
        f"name the program and its arguments, as in: {verb} -- ./app input.txt": not words,
        "a server needs clients; give each as --run": serve and not scripts,
        "with --run, the program takes no arguments": scripts and words[1:],
        f"a --run command must call the program as {EXE}": (
            scripts and not (names_it or serve or arguments.target)
        ),
        "--ready is for a server; give that as --serve": arguments.ready and not serve,
        f"nothing tells when the server is up; have it listen on {PORT}, or give --ready": (
            serve and PORT not in serve and not arguments.ready
        ),
        f"--weights has {len(arguments.weights)} numbers; give {count}, one for each --run": (
            len(arguments.weights) not in (0, count)
        ),
    }
    for sentence in (sentence for sentence, applies in faults.items() if applies):
        arguments.usage_error(sentence)


def with_standard_input(workload: Workload, replay: Replay) -> Workload:
    """If standard input is redirected from a file, make that file each run's input.

    A pipe is not used, because it might never end.
    """
    mode = os.fstat(0).st_mode if sys.stdin and workload.stdin == os.devnull else 0
    if stat.S_ISFIFO(mode) and any(fcntl.ioctl(0, termios.FIONREAD, bytes(4))):
        output.say("the workload does not get standard input from a pipe; give a file as --input")
    if not stat.S_ISREG(mode):
        return workload
    if os.lseek(0, 0, os.SEEK_CUR):  # such as the script that a shell is reading
        return workload
    if not os.path.isfile(path := os.path.realpath("/proc/self/fd/0")):  # a here-document
        path = str(shutil.copy("/proc/self/fd/0", replay.new_path()))
    return replace(workload, stdin=path)
