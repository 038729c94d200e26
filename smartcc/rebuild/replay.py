"""Running a recorded call's commands again, in its folder but writing only to scratch."""

from __future__ import annotations

import os
import shlex
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from smartcc.driver import process
from smartcc.driver.invocation import CHAIN
from smartcc.driver.scratch import Result, Scratch
from smartcc.driver.tools import Tools
from smartcc.errors import SmartccError, complaint
from smartcc.kd.file_store import Memo
from smartcc.kd.home import Home
from smartcc.kd.journal import Entry
from smartcc.measure import processes
from smartcc.measure.clock import Clock
from smartcc.measure.guard import Guard
from smartcc.measure.processes import Job, Limits
from smartcc.measure.timing import Rejected
from smartcc.toolchain import options
from smartcc.toolchain.command import Command
from smartcc.toolchain.unit import Call

BUILD_FAILED = "build_failed"


class Replay:
    """The state folder, the scratch folder and the clock of one piece of work."""

    def __init__(self, home: Home | None, clock: Clock) -> None:
        """Without a ``home``, no state outlasts the work."""
        self.scratch = Path(tempfile.mkdtemp(prefix="smartcc-")).resolve()
        self.home, self.clock = home or Home(str(self.scratch / "state")), clock
        self._guard = clock.guard = Guard(str(self.scratch))
        self.build_seconds: list[float] = []  # the CPU time of each step
        self._epoch = str(int(time.time()))
        self._ahead = ThreadPoolExecutor(1)

    def close(self) -> None:
        self.clock.stop()
        self._ahead.shutdown()
        self._guard.close()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def work_ahead(self, job: Callable[[], object]) -> None:
        """Start what will be needed later. If it fails, that shows when it is done again."""
        self._ahead.submit(job)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch, prefix=""))

    def environment(self, variables: dict[str, str]) -> dict[str, str]:
        dropped = (*options.REPLAY_VARIABLES, *options.DEPFILE_VARIABLES)
        kept = {name: value for name, value in os.environ.items() if name not in dropped}
        # One date for every trial, or a program that prints __TIME__ would never match stock.
        fixed = {"SOURCE_DATE_EPOCH": self._epoch, "TMPDIR": str(self.scratch), CHAIN: ""}
        return kept | fixed | variables

    def tools(self, folder: str, variables: dict[str, str]) -> Tools:
        return Tools(Memo(self.home), _Scratch(self, folder, variables))

    def tools_of(self, call: Call) -> Tools:
        return self.tools(call.folder, call.variables)

    def call(self, entry: Entry) -> Call:
        if not os.path.isdir(entry.folder):
            raise SmartccError(
                f"{entry.output} was built in {entry.folder}, which is gone; rebuild."
            )
        tools = self.tools(entry.folder, entry.variables)
        name = (
            os.path.join(entry.folder, entry.compiler) if "/" in entry.compiler else entry.compiler
        )
        file = next(process.find_all(name, tools.scratch.environment), None)
        compiler = tools.identify(entry.compiler, file) if file else None
        if compiler is None:
            fault = "is neither gcc nor clang" if file else "is missing"
            raise SmartccError(
                f"the compiler '{entry.compiler}', which built {entry.output}, {fault}; "
                "install gcc or clang and rebuild."
            )
        return Call(compiler, Command(entry.words), entry.folder, entry.variables)

    def run(self, call: Call, steps: list[list[str]], limits: Limits | None = None) -> bytes:
        """Run build steps in order and return their messages; raise Rejected if one fails."""
        messages = b""
        with closing(_Scratch(self, call.folder, call.variables, limits)) as scratch:
            for step in steps:
                if (result := scratch.run(step)).status:
                    said = complaint(result.stderr) or f" ({shlex.join(step)})"
                    raise Rejected(BUILD_FAILED, f"failed to build{said}")
                messages += result.stderr
        return messages


class _Scratch(Scratch):
    def __init__(
        self, replay: Replay, folder: str, variables: dict[str, str], limits: Limits | None = None
    ) -> None:
        super().__init__(replay.environment(variables))
        self._replay, self._working_folder, self._limits = replay, folder, limits or Limits()

    def run(self, argv: list[str], stdin: str = os.devnull) -> Result:
        stdout, stderr = Path(self.path("stdout")), Path(self.path("stderr"))
        job = Job(argv, self._working_folder, self.environment, stdout, stderr, stdin)
        try:
            (finished,) = processes.run([job], self._limits, self._replay.clock)
        except FileNotFoundError as error:
            return Result(process.CANNOT_RUN, b"", str(error).encode())
        self._replay.build_seconds.append(finished.cpu)
        return Result(finished.status, stdout.read_bytes(), stderr.read_bytes())
