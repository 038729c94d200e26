"""The files that a project's units read, held as they were when the work began."""

from __future__ import annotations

import os
import threading
from dataclasses import dataclass

from smartcc.analysis.unit_analysis import Analyst
from smartcc.errors import SmartccError
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.rebuild import mirror, threads
from smartcc.rebuild.mirror import Mirror
from smartcc.rebuild.project import Project
from smartcc.rebuild.replay import Replay
from smartcc.store.file_store import Memo, stamp
from smartcc.toolchain import depfile, digests
from smartcc.toolchain.command import is_pipe
from smartcc.toolchain.unit import Unit

_DATE_MACROS = (b"__DATE__", b"__TIME")


@dataclass(frozen=True)
class Source:
    """A unit's ``inputs``, as its compiler names them, and the digest of their ``content``."""

    inputs: list[str]
    content: str
    changed: float  # the time of the latest change to an input
    is_dated: bool  # it uses a macro such as __DATE__ or __TIME__


class Sources:
    """Keeps the sources as they were at the start.

    A unit is compiled in place until one of its files is saved, and then from copies.
    """

    def __init__(self, project: Project, replay: Replay, jobs: int) -> None:
        self._replay, self._lock = replay, threading.Lock()
        self._mirror = Mirror(replay.new_folder())
        self._files: dict[str, tuple[str, float, bool]] = {}
        self._copies: dict[Unit, Unit] = {}
        found = threads.each(self._read, project.units, jobs, Deadline(replay.clock))
        self._sources = dict(zip(project.units, found, strict=True))

    def __getitem__(self, unit: Unit) -> Source:
        return self._sources[unit]

    @property
    def were_edited(self) -> bool:
        return bool(self._copies)

    def as_it_was(self, unit: Unit) -> Unit:
        """Return the unit to compile, which uses the copies if one of its files has changed.

        Call this again after compiling, as a file may have been saved meanwhile.
        """
        paths = filter(mirror.is_copied, _paths(unit, self._sources[unit].inputs))
        if unit not in self._copies and any(map(self._has_changed, paths)):
            self._copies.setdefault(unit, self._mirror.moved_unit(unit))
        return self._copies.get(unit, unit)

    def _has_changed(self, path: str) -> bool:
        """Whether a file differs from its copy. A build may have written the same text again."""
        was, changed, is_dated = self._files[path]
        if (now := stamp(path)) == was:
            return False
        if digests.of_files("", [path]) != digests.of_files("", [self._mirror.moved(path)]):
            return True
        self._files[path] = now, changed, is_dated
        return False

    def _read(self, unit: Unit, deadline: Deadline) -> Source:
        memo, key = Memo(self._replay.home), ("inputs", *unit.key())
        inputs, content, stamps = memo.get(key) or ([], "", None)
        if stamps != [stamp(path) for path in _paths(unit, inputs)]:
            inputs, content = self._list_inputs(unit, deadline), ""
        with self._lock:
            self._mirror.add_folder(unit.call.folder)
            files = [self._hold(path) for path in _paths(unit, inputs)]
        if not content:
            content = digests.of_files("", [*map(self._mirror.moved, _paths(unit, inputs))])
            memo.put(key, (inputs, content, [each[0] for each in files]))
        words = os.fsencode(" ".join(unit.option_words()))
        is_dated = any(each[2] for each in files) or any(name in words for name in _DATE_MACROS)
        return Source(inputs, content, max(each[1] for each in files), is_dated)

    def _hold(self, path: str) -> tuple[str, float, bool]:
        """Copy a file, and return its stamp, its change time and whether it uses a date macro."""
        if path not in self._files:
            before, is_dated = stamp(path), False
            self._mirror.add(path)
            if (copy := self._mirror.moved(path)) != path:
                with open(copy, "rb") as file:
                    content = file.read()
                is_dated = any(name in content for name in _DATE_MACROS)
            changed = os.path.getctime(path) if os.path.exists(path) else float("inf")
            self._files[path] = before, changed, is_dated
        return self._files[path]

    def _list_inputs(self, unit: Unit, deadline: Deadline) -> list[str]:
        """List the files that a unit reads.

        The driver's list is reused, unless the build's -MMD has left system headers out of it.
        """
        if not any("-MMD" in word or "user-dep" in word for word in unit.command.words) and (
            known := Analyst(self._replay.tools_of(unit.call)).remembered(unit)
        ):
            return known.inputs
        return inputs_of(unit, self._replay, deadline)


def inputs_of(unit: Unit, replay: Replay, deadline: Deadline) -> list[str]:
    listing = str(replay.new_path(".d"))
    words = [*unit.option_words(), "-w", *depfile.request(listing), "-E", *unit.source_words()]
    try:
        replay.run(unit.call, [[unit.compiler.path, *words, "-o", os.devnull]], deadline)
    except Rejected as rejection:
        raise SmartccError(f"{unit.path} {rejection}; make sure that it builds.") from None
    inputs = depfile.read(listing) or [unit.source.value]
    if streams := [each for each in inputs if is_pipe(each, unit.call.folder)]:
        raise SmartccError(f"{unit.path} includes {streams[0]}, a stream, so it stays stock.")
    return inputs


def _paths(unit: Unit, inputs: list[str]) -> list[str]:
    return [os.path.join(unit.call.folder, each) for each in inputs]
