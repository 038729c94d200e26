"""Running a recorded call's commands again, in its folder but writing only to scratch."""

from __future__ import annotations

import errno
import itertools
import os
import re
import shlex
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Set
from dataclasses import dataclass
from pathlib import Path

from smartcc.commands import process, recorded
from smartcc.commands.invocation import CHAIN
from smartcc.commands.scratch import Completed, Scratch
from smartcc.commands.tools import Tools
from smartcc.errors import SmartccError, complaint
from smartcc.measure import orphans, processes
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Clock, Deadline
from smartcc.measure.guard import Guard
from smartcc.measure.processes import Launch, Limits
from smartcc.store import profiles
from smartcc.store.file_store import Memo
from smartcc.store.home import Home
from smartcc.store.journal import Entry
from smartcc.toolchain.command import Command
from smartcc.toolchain.compiler import Compiler
from smartcc.toolchain.unit import Call

BUILD_FAILED = "build_failed"
# Colons and spaces separate the paths of LD_PRELOAD, and clang expands % in those of profiles.
_SPECIAL_IN_PATHS = re.compile(r"[:\s%]")


@dataclass(frozen=True)
class Done:
    """What some build steps printed on each stream, and their CPU time."""

    output: bytes
    messages: bytes
    seconds: float


class Replay:
    """The state folder, the scratch folder and the clock of one piece of work."""

    def __init__(self, home: Home | None, clock: Clock) -> None:
        """Without a ``home``, the state is kept in the scratch folder and removed with it."""
        self.scratch = Path(tempfile.mkdtemp(prefix="smartcc-", dir=_place_for_scratch(home)))
        self.home, self.clock = home or Home(str(self.scratch / "state")), clock
        self._guard = clock.guard = Guard(str(self.scratch))
        self.build_seconds: list[float] = []  # the CPU time of each step
        # If this is set, a project is the files that it returns, and not all under a folder.
        self.scope: Callable[[], Set[str]] | None = None
        self.epoch = str(int(time.time()))
        self._numbers = itertools.count()
        self._environment = recorded.environment({})
        # One date for every trial, or a program that prints __TIME__ would never match stock.
        self._environment |= {
            "SOURCE_DATE_EPOCH": self.epoch,
            "TMPDIR": str(self.scratch),
            CHAIN: "",
        }
        self._compilers: dict[tuple[str, ...], Compiler] = {}
        orphans.OURS.add(self._guard.pid)

    def close(self) -> None:
        self.clock.stop()
        self._guard.close()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def new_path(self, suffix: str = "") -> Path:
        return self.scratch / f"{next(self._numbers):06}{suffix}"

    def new_folder(self) -> Path:
        (folder := self.new_path()).mkdir()
        return folder

    def keep_profile(self, files: dict[str, bytes]) -> Path:
        """Store these files in scratch, in a folder named by their content as profiles are."""
        return self.scratch / profiles.store(Home(str(self.scratch)), files)

    def environment(self, variables: dict[str, str]) -> dict[str, str]:
        return self._environment | variables

    def tools(self, folder: str, variables: dict[str, str]) -> Tools:
        return Tools(Memo(self.home), _Scratch(self, folder, variables))

    def tools_of(self, call: Call) -> Tools:
        return self.tools(call.folder, call.variables)

    def call(self, entry: Entry) -> Call:
        if not os.path.isdir(entry.folder):
            raise SmartccError(
                f"{entry.output} was built in {entry.folder}, which is gone; rebuild."
            )
        command = Command(entry.words)
        key = (entry.compiler, entry.folder, str(entry.variables), *command.target_words())
        if not (compiler := self._compilers.get(key)):
            compiler = self._compilers[key] = self._identify(entry, command)
        return Call(compiler, command, entry.folder, entry.variables)

    def run(
        self, call: Call, steps: list[list[str]], deadline: Deadline, limits: Limits | None = None
    ) -> Done:
        """Run build steps in order; raise Rejected if one fails."""
        output, messages, seconds = b"", b"", 0.0
        for step in steps:
            result, cpu = self.run_step(step, call.folder, call.variables, deadline, limits)
            if result.status:
                said = complaint(result.stderr) or f" ({shlex.join(step)})"
                raise Rejected(BUILD_FAILED, f"failed to build{said}")
            output, messages, seconds = (
                output + result.stdout,
                messages + result.stderr,
                seconds + cpu,
            )
        return Done(output, messages, seconds)

    def run_step(
        self,
        argv: list[str],
        folder: str,
        variables: dict[str, str],
        deadline: Deadline,
        limits: Limits | None = None,
        stdin: str = os.devnull,
    ) -> tuple[Completed, float]:
        """How a command ended, and its CPU time."""
        streams = (self.scratch / f"{threading.get_ident()}.{name}" for name in ("out", "err"))
        stdout, stderr = streams
        job = Launch(argv, folder, self.environment(variables), stdout, stderr, stdin)
        try:
            (finished,) = processes.run([job], limits or Limits(), deadline)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOEXEC):
                raise
            return Completed(process.CANNOT_RUN, b"", str(error).encode()), 0.0
        self.build_seconds.append(finished.cpu)
        return Completed(finished.status, stdout.read_bytes(), stderr.read_bytes()), finished.cpu

    def _identify(self, entry: Entry, command: Command) -> Compiler:
        tools = self.tools(entry.folder, entry.variables)
        file = tools.file_of(entry.compiler, entry.folder)
        if compiler := tools.identify(entry.compiler, file, command) if file else None:
            return compiler
        fault = "is neither gcc nor clang" if file else "is missing"
        raise SmartccError(
            f"the compiler '{entry.compiler}', which built {entry.output}, {fault}; "
            "install gcc or clang and rebuild."
        )


def _place_for_scratch(home: Home | None) -> str:
    """Return TMPDIR, or another folder if programs cannot be run or preloaded from there."""
    places = [tempfile.gettempdir(), "/tmp", "/var/tmp"]
    for place in map(os.path.realpath, places):
        if _can_run_from(place):
            return place
    if home and _can_run_from(place := os.path.realpath(home.make("scratch"))):
        return place
    raise SmartccError(
        f"programs cannot be run from {places[0]}; set TMPDIR to a folder that is not mounted "
        "noexec, and whose path has no colon, space or percent sign."
    )


def _can_run_from(folder: str) -> bool:
    if _SPECIAL_IN_PATHS.search(folder) or not os.access(folder, os.W_OK | os.X_OK):
        return False
    return not os.statvfs(folder).f_flag & os.ST_NOEXEC


class _Scratch(Scratch):
    """Does the driver's work in a call's folder, and on the replay's clock."""

    def __init__(self, replay: Replay, folder: str, variables: dict[str, str]) -> None:
        super().__init__(replay.environment(variables))
        self._replay, self._place = replay, (folder, variables)

    def path(self, name: str) -> str:
        self._folder = self._folder or str(self._replay.new_folder())
        return super().path(name)

    def run(self, argv: list[str], stdin: str = os.devnull) -> Completed:
        deadline = Deadline(self._replay.clock)
        return self._replay.run_step(argv, *self._place, deadline, stdin=stdin)[0]
