"""The first run of the project's build command, which is stock, and the way back to it."""

from __future__ import annotations

import os
from collections import defaultdict
from functools import cached_property

from smartcc.commands import driven
from smartcc.errors import SmartccError
from smartcc.store.journal import Entry, Journal
from smartcc.toolchain import paths
from smartcc.toolchain.command import Command
from smartcc.tune.driving import built_files, compilers, debian
from smartcc.tune.driving.built_files import BuiltFiles
from smartcc.tune.driving.command import CommandFailed, ProjectCommand
from smartcc.tune.driving.removed_files import RemovedFiles
from smartcc.tune.job import Job
from smartcc.tune.runs.users_build import UsersBuild


class StockBuild:
    """Making one builds the project, or raises CommandFailed.

    ``written`` has the compiled files and packages that the ``first`` run left, and ``removed`` the
    files that it did not leave. The build ``is_in_place`` until a later run may have changed it.
    If the command's own tests can be run without the rest, ``test_command`` does that.
    """

    def __init__(self, job: Job, command: ProjectCommand, files: BuiltFiles) -> None:
        self.job, self.command, self.files, self.folder = job, command, files, job.workload.folder
        self._journal, self.is_in_place = Journal(job.replay.home), True
        self.before = files.listing()
        self._build()
        unseen = set(filter(built_files.is_object, self.written)).difference(self.first.outputs)
        if attached := compilers.attach_to_cmake(unseen, job.workload.environment):
            names = ", ".join(map(os.path.relpath, attached))
            job.progress.say(f"smartcc is now CMake's compiler and linker launcher in {names}")
            with files.out_of_date(self.written):
                self._build()
        self.removed = RemovedFiles(self.first.folder)
        self._probes = self._find_probes()
        self._saved = UsersBuild(self.written, job.replay)
        self._saved.save()
        self.is_for_debian = debian.is_built_by(command.words)
        rule = job.replay.new_path()
        self.test_command = debian.test_command(command.log, rule) if self.is_for_debian else None

    @cached_property
    def packages(self) -> list[str]:
        return [path for path in self.written if path.endswith(built_files.PACKAGES)]

    @property
    def variables(self) -> dict[str, str]:
        """The variables by which later compiler calls are stock, and add to the ``outputs``."""
        return {driven.VARIABLE: self.first.folder}

    def outputs(self) -> set[str]:
        """The files that compiler calls have made so far, also those of the tests."""
        return set(self.first.outputs) - self._probes

    def inputs_outside(self) -> list[str]:
        """The files outside the tree, other than the system's, that the compiler has read."""
        outside = (p for p in self.removed.kept() if not p.startswith(self.folder + os.sep))
        return [*set(outside).difference(self.first.outputs)]

    @property
    def was_in_a_temporary_folder(self) -> bool:
        """Whether the folders of all compiler calls were gone when the first run ended."""
        return {each.folder for each in self._entries(self.outputs())} <= set(self.removed.paths)

    def require_calls(self) -> None:
        """Raise a SmartccError with the cause, unless the build has compiled through smartcc."""
        if any(Command(each.words).sources for each in self._entries(self.outputs())):
            return
        if self.written:
            raise SmartccError(
                "the build did not call its compiler through smartcc; it may name the compiler by "
                "a full path, or clear the environment. Have it use `smartcc` and `smartc++`."
            )
        raise SmartccError(
            "the build compiled nothing, although its objects were marked out of date; give a "
            "command that builds from clean."
        )

    def put_back(self) -> None:
        """Put the files of the first run back in their places."""
        self._saved.restore()

    def build_again(self) -> None:
        """Make sure that the results are stock, wherever the command puts them."""
        if self.is_in_place:
            return
        self.put_back()
        try:
            with self.files.out_of_date([p for p in self.written if not built_files.is_object(p)]):
                self.command.require_stock("building as stock again")
        except CommandFailed:
            self.put_back()
            self.job.progress.say(
                f"`{self.command.text}` failed this time, so the files of its first run were put "
                "back; any that it copied out of this folder may not be stock"
            )
        self.is_in_place = True

    def _build(self) -> None:
        before = self.files.listing()
        self.first = self.command.require_stock("building as stock", keeps_files=True)
        self.written = self.files.written_since(before)

    def _entries(self, paths: set[str]) -> list[Entry]:
        return list(filter(None, map(self._journal.find, paths)))

    def _find_probes(self) -> set[str]:
        """Return the outputs of the tests that a script of the project's makes of the compiler.

        Such a program has one source, which the script wrote and removed.
        """
        removed, ours = set(self.removed.paths), set(map(os.path.basename, self.before))
        sources: dict[str, set[str]] = defaultdict(set)
        commands = {e.output: (e, Command(e.words)) for e in self._entries({*self.first.outputs})}
        for path, (entry, command) in commands.items():
            sources[path] = {paths.identity(each.value, entry.folder) for each in command.sources}
        probes = set()
        for path, (entry, command) in commands.items():
            if command.links and not command.makes_library:
                inputs = {paths.identity(word, entry.folder) for word in entry.words}
                own = sources[path].union(*(sources[each] for each in inputs & sources.keys()))
                is_written = all(s in removed and os.path.basename(s) not in ours for s in own)
                if len(own) == 1 and is_written and not any(w.endswith(".a") for w in entry.words):
                    probes.add(path)
        return probes
