"""Turning the journal's entries back into calls, for subcommands that run in another folder."""

from __future__ import annotations

import os
import subprocess

from smartcc.commands import process
from smartcc.commands.invocation import CHAIN
from smartcc.commands.scratch import Completed, Scratch
from smartcc.commands.tools import Tools
from smartcc.store.file_store import Memo
from smartcc.store.home import Home
from smartcc.store.journal import Entry
from smartcc.toolchain import options
from smartcc.toolchain.command import Command
from smartcc.toolchain.unit import Call


class Recorded:
    """Makes calls from journal entries. The entries of a command's many outputs share one call."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self._tools: dict[tuple[object, ...], Tools] = {}
        self._calls: dict[tuple[object, ...], Call | None] = {}

    def close(self) -> None:
        for tools in self._tools.values():
            tools.scratch.close()

    def tools(self, place: Call | Entry) -> Tools:
        if (key := (place.folder, *place.variables.items())) not in self._tools:
            scratch = _Elsewhere(environment(place.variables) | {CHAIN: ""}, place.folder)
            self._tools[key] = Tools(Memo(self.home), scratch)
        return self._tools[key]

    def call(self, entry: Entry) -> Call | None:
        """Return the call that made an entry's output.

        Return None if its folder or compiler is gone, or the compiler is neither gcc nor clang.
        """
        if (key := (self.tools(entry), entry.compiler, *entry.words)) not in self._calls:
            self._calls[key] = self._call(entry) if os.path.isdir(entry.folder) else None
        return self._calls[key]

    def _call(self, entry: Entry) -> Call | None:
        tools, name, command = self.tools(entry), entry.compiler, Command(entry.words)
        path = os.path.join(entry.folder, name) if "/" in name else name
        file = next(process.find_all(path, tools.scratch.environment), None)
        compiler = tools.identify(name, file, command) if file else None
        return Call(compiler, command, entry.folder, entry.variables) if compiler else None


def environment(variables: dict[str, str]) -> dict[str, str]:
    """Return this process's environment, with an entry's variables in place of its own."""
    dropped = (*options.REPLAY_VARIABLES, *options.DEPFILE_VARIABLES, "PWD")
    return {name: value for name, value in os.environ.items() if name not in dropped} | variables


class _Elsewhere(Scratch):
    def __init__(self, environment: dict[str, str], folder: str) -> None:
        super().__init__(environment)
        self._working_folder = folder

    def run(self, argv: list[str], stdin: str = os.devnull) -> Completed:
        with open(stdin, "rb") as source:
            try:
                done = subprocess.run(
                    argv,
                    stdin=source,
                    capture_output=True,
                    cwd=self._working_folder,
                    env=self.environment,
                    check=False,
                )
            except OSError as error:
                return Completed(process.CANNOT_RUN, b"", str(error).encode())
        return Completed(done.returncode, done.stdout, done.stderr)
