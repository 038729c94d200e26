"""Room for one run at a time: a place for its build, and a folder for all that it produces."""

from __future__ import annotations

import hashlib
import os
import shlex
import shutil
import socket
from collections.abc import Mapping
from pathlib import Path

from smartcc.measure import builds, redirection
from smartcc.measure.guard import MARK
from smartcc.measure.processes import Launch
from smartcc.measure.shadow import Shadow
from smartcc.measure.workload import EXE, OUT, PORT, TMP, Workload

STDOUT, STDERR = "stdout", "stderr"
LOOPBACK = "127.0.0.1"
_MAX_BYTES_IN_MEMORY = 48 << 20


class Slot:
    def __init__(self, workload: Workload, folder: Path) -> None:
        self._workload, self.folder = workload, folder / "run"
        self._shadow = Shadow(folder / "root", workload.originals or ["/program"])
        self.places, self._used, self.port = self._shadow.places, self.folder / "used", 0
        self._program = workload.argv[0] if workload.indirect else str(self.places[0])
        self._environment = workload.environment | self._redirection() | {MARK: str(folder.parent)}

    def load(self, build: Path) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        (self.folder / "tmp").mkdir(parents=True)
        builds.install(build, self.places)
        if any(PORT in text for text in (*self._workload.argv, *self._workload.shell_texts())):
            with socket.create_server((LOOPBACK, 0)) as probe:
                self.port = probe.getsockname()[1]

    def job(self, number: int, variables: Mapping[str, str]) -> Launch:
        """Return the launch for the workload's command with this number."""
        workload = self._workload
        if workload.scripts:
            return self.shell_job(workload.scripts[number], str(number), workload.stdin, variables)
        self._shadow.refresh()
        name, *arguments = workload.argv
        argv = [name, *(self._filled(word, is_shell=False) for word in arguments)]
        environment, streams = self._environment | dict(variables), self._streams(str(number))
        return Launch(argv, workload.folder, environment, *streams, workload.stdin, self._program)

    def shell_job(
        self,
        script: str,
        name: str,
        stdin: str = os.devnull,
        variables: Mapping[str, str] | None = None,
    ) -> Launch:
        self._shadow.refresh()
        argv = ["/bin/sh", "-c", self._filled(script, is_shell=True)]
        environment = self._environment | dict(variables or {})
        return Launch(argv, self._workload.folder, environment, *self._streams(name), stdin)

    def used_the_build(self) -> bool:
        return not self._workload.indirect or self._used.exists()

    def outputs(self) -> dict[str, bytes]:
        """Each command's streams, as ``0.stdout``, and the files at or under ``{out}``."""
        patterns = ("[0-9]*.std*", "out*", "out*/**/*")
        paths = sorted(
            path for each in patterns for path in self.folder.glob(each) if path.is_file()
        )
        return {str(path.relative_to(self.folder)): self._content(path) for path in paths}

    def whole_stdout(self) -> Path:
        """Return a file with the unchanged standard output of all the commands."""
        with (whole := self.folder / "whole").open("wb") as file:
            for number in range(len(self._workload.commands)):
                with self._streams(str(number))[0].open("rb") as part:
                    shutil.copyfileobj(part, file)
        return whole

    def _content(self, path: Path) -> bytes:
        """Read an output, with the slot's own paths removed so that it is the same in each slot.

        A very large output is replaced by its digest.
        """
        if path.stat().st_size > _MAX_BYTES_IN_MEMORY:
            with path.open("rb") as file:
                return b"\0" + hashlib.file_digest(file, "sha256").digest()
        content = path.read_bytes().replace(os.fsencode(self._shadow.root), b"")
        return content.replace(os.fsencode(self.folder), OUT.encode())

    def _redirection(self) -> dict[str, str]:
        workload = self._workload
        if not workload.redirector:
            return {}
        return {"SMARTCC_USED": str(self._used)} | redirection.variables(
            workload.redirector, workload.originals, self.places, workload.environment
        )

    def _filled(self, text: str, is_shell: bool) -> str:
        values = {OUT: self.folder / "out", TMP: self.folder / "tmp", PORT: self.port}
        for mark, value in (values | {EXE: self._program} if is_shell else values).items():
            text = text.replace(mark, shlex.quote(str(value)) if is_shell else str(value))
        return text

    def _streams(self, name: str) -> tuple[Path, Path]:
        return self.folder / f"{name}.{STDOUT}", self.folder / f"{name}.{STDERR}"
