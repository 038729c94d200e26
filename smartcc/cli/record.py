"""``smartcc record``."""

from __future__ import annotations

import argparse
import math
import os
import signal
import time

from smartcc.cli import output
from smartcc.commands import own_code, process
from smartcc.errors import SmartccError
from smartcc.store import recordings
from smartcc.store.settings.lookup import Settings
from smartcc.tune.recording import collecting


def run(arguments: argparse.Namespace) -> int:
    settings = Settings(dict(os.environ))
    if bool(arguments.words) + arguments.list + arguments.clear != 1:
        arguments.usage_error("give a command, as in: record -- ./app; or --list, or --clear")
    if arguments.words:
        _record(arguments, settings)
    found = recordings.of_project(settings.home, os.getcwd())
    running = [each for each in found if not collecting.settle(settings.home, each)]
    found = [each for each in found if each in running or each.has_counts(settings.home)]
    if arguments.clear:
        found = [each for each in found if each not in running]
        for each in found:
            recordings.drop(settings.home, each)
    rows = [
        {
            "command": r.command,
            "started": r.started,
            "compiler": r.compiler,
            "running": r in running,
        }
        for r in found
    ]
    count = output.count(len(rows), "recording")
    lines = [f"Dropped {count}" if arguments.clear else count]
    for each in found:
        when = time.strftime("%F %H:%M", time.localtime(each.started))
        state = "  (still running)" if each in running else ""
        lines.append(f"  {when}  {each.command}{state}")
    if running and arguments.clear:
        lines.append("A recording that is still running is kept.")
    output.result(arguments, {"recordings": rows}, lines)
    return 0


def _record(arguments: argparse.Namespace, settings: Settings) -> None:
    """Replace this process with the command to record. This does not return."""
    from smartcc.cli import tune
    from smartcc.measure.clock import Clock
    from smartcc.measure.workload import Workload
    from smartcc.toolchain import knobs
    from smartcc.tune.job import Budget
    from smartcc.tune.recording import preparing
    from smartcc.tune.strategies.options import Options

    workload = Workload(arguments.words, os.getcwd())
    allow = tune.allowed(settings) & {knobs.ALLOWS_DIRECT_CALLS}
    options = Options(jobs=arguments.jobs, allow=allow)
    with tune.started(workload.folder, workload, options, Budget(Clock(math.inf)), settings) as job:
        ready = preparing.prepare(job)
    output.say("recording; afterwards, run `smartcc tune`")
    _start_collector(ready.recording.name, workload.folder)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execve(ready.program, arguments.words, process.caller_environment() | ready.variables)
    except OSError as error:
        raise SmartccError(f"cannot run {arguments.words[0]}: {error.strerror}.") from None


def _start_collector(name: str, folder: str) -> None:
    """Start the collector of the profile.

    It is detached, so that it is not a child of the command, and inherits only standard error.
    It closes its standard output once it is ready to sample this process.
    """
    import subprocess

    detached = [
        "/bin/sh",
        "-c",
        '"$@" &',
        "sh",
        *own_code.command("smartcc.tune.recording.waiting"),
    ]
    subprocess.run(
        [*detached, name, folder, str(os.getpid())],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        start_new_session=True,
        check=True,
    )
