"""What the first run of a driven build compiled, so that its later runs need not compile it."""

from __future__ import annotations

import os

from smartcc.commands import driven
from smartcc.commands.scratch import Completed
from smartcc.driver.request import Request
from smartcc.store.file_store import Memo, write_whole
from smartcc.store.home import Home
from smartcc.toolchain import depfile, digests, files, options, paths

_UNLISTED_INPUTS = (b"incbin", b"#embed", b".include")


class StockCompiles:
    """The entry for one call. It lasts for one ``smartcc build``, in which the system's own headers
    and compilers are taken not to change.
    """

    def __init__(self, request: Request, folder: str) -> None:
        invocation, self._command = request.invocation, request.command
        self._store = Memo(Home(folder), driven.COMPILES)
        given = (invocation.environment.get(name, "") for name in options.COMPILE_VARIABLES)
        self._key = (invocation.file, request.folder, *given, *request.command.words)

    def add(self, done: Completed, seconds: float, inputs: list[str]) -> None:
        """Note the compile that has just succeeded, if all that it read and wrote is known."""
        command, own = self._command, depfile.written_by(self._command)
        has_unknown_files = command.having(options.SIDE_FILE) or (
            command.having(options.DEPENDENCY) and not own
        )
        is_precompiled = any("pch" in word for word in command.words)
        if command.links or command.sources[1:] or has_unknown_files or is_precompiled:
            return
        inputs = [each for each in inputs if not paths.is_of_the_system(each)]
        try:
            texts = map(files.content, inputs)
            if not any(mark in text for text in texts for mark in _UNLISTED_INPUTS):
                made = {p: files.content(p) for p in filter(None, (*command.outputs(), own))}
                content = digests.of_files("", inputs)
                self._store.put(
                    self._key, (inputs, content, made, done.stdout, done.stderr, seconds)
                )
        except OSError:  # a later run then compiles it again
            return

    def repeat(self) -> tuple[Completed, float] | None:
        """If the call has run on these very inputs, write its files.

        Return the messages and the CPU time that it had then.
        """
        if not (kept := self._store.get(self._key)):
            return None
        inputs, content, made, stdout, stderr, seconds = kept
        if digests.of_files("", inputs) != content or any(map(os.path.islink, made)):
            return None
        try:
            for path, text in made.items():
                write_whole(path, text)
        except OSError:  # the compiler will say what is wrong
            return None
        return Completed(0, stdout, stderr), seconds
