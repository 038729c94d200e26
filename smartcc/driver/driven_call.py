"""A compiler call of a build that ``smartcc build`` drives."""

from __future__ import annotations

import os

from smartcc.commands import driven, process
from smartcc.commands.scratch import Scratch
from smartcc.driver import records
from smartcc.driver.request import Request
from smartcc.driver.stock_compiles import StockCompiles
from smartcc.toolchain import depfile, mirroring, options, reasons
from smartcc.toolchain.command import Command, is_stream


class DrivenCall:
    """Carries out a call with the folder's plan or as stock, and reports it to the folder."""

    def __init__(self, request: Request, folder: str) -> None:
        self._request, self._folder = request, folder
        self._compiles = StockCompiles(request, folder)
        self._scratch = Scratch(request.invocation.environment)
        self._has_plan, self._keeps = driven.has_plan(folder), driven.keeps_files(folder)

    def run(self) -> int:
        """Return the exit status, which is negative for a signal."""
        process.catch_signals()
        try:
            if not (status := self._with_plan() if self._has_plan else self._as_stock()):
                driven.note_outputs(self._folder, self._request.command.outputs())
        except process.Interrupted as interruption:
            return -interruption.signal
        finally:
            self._scratch.close()
        return status

    def _with_plan(self) -> int:
        from smartcc.driver.building import Build
        from smartcc.driver.known import KnownStock

        request = self._request
        build = Build(request, KnownStock(request))
        if earlier := self._compiles.repeat():
            earlier[0].show()
            build.take_earlier(*earlier)
        status = build.run()
        if request.command.links and not status:
            self._keep(request.command.outputs())
        return status

    def _as_stock(self) -> int:
        request, command = self._request, self._request.command
        # Only code that can be tuned needs its headers, and only that may be read a second time.
        lists_headers = self._keeps and command.sources and not command.stock_reason()
        listing = self._listing_words() if lists_headers else []
        argv = [*request.invocation.stock, *listing]
        earlier = self._compiles.repeat()
        done, seconds = earlier or (self._scratch.run_as_user(argv, {}), process.children_seconds())
        done.show()
        reason = reasons.COMPILE_ERROR if done.status else request.reason or reasons.OFF
        outcome = records.Outcome.stock(request, reason)
        outcome.seconds = seconds
        records.keep(request, outcome, done.status)
        if self._keeps and not (done.status or earlier):
            headers = self._headers() if lists_headers else []
            self._keep([*command.outputs(), *self._named_files(), *headers])
            if headers:
                self._compiles.add(done, seconds, headers)
        return done.status

    def _keep(self, paths: list[str]) -> None:
        root = driven.kept_root(self._folder)
        for path in dict.fromkeys(paths):
            try:
                mirroring.copy(root, os.path.join(self._request.folder, path), renews=True)
            except OSError:  # the call has succeeded, and the file may never be missed
                continue

    def _listing_words(self) -> list[str]:
        """Return options by which the compile itself lists its headers, if it can take them."""
        command, variables = self._request.command, self._request.invocation.environment
        has_own = command.having(options.DEPENDENCY) or variables.keys() & options.DEPFILE_VARIABLES
        return [] if has_own or command.sources[1:] else depfile.request(self._scratch.path("d"))

    def _headers(self) -> list[str]:
        invocation, command = self._request.invocation, self._request.command
        own = None if command.links else depfile.written_by(command)
        if found := depfile.read(listing := self._scratch.path("d")) or depfile.read(own or ""):
            return found
        roles = (options.COMPILE_ONLY, options.OUTPUT, options.INPUT, options.LINKER)
        words = command.words_without(*roles, options.DEPENDENCY, options.SIDE_FILE)
        with open(listing, "wb") as file:
            file.write(self._scratch.run([invocation.compiler, *words, "-M"]).stdout)
        return depfile.read(listing, all_rules=True)

    def _named_files(self) -> list[str]:
        """The working folder, and each file or folder that an argument may name."""
        command, found = self._request.command, ["."]
        for argument in command.arguments:
            if argument.role not in (options.OUTPUT, options.DEPENDENCY, options.SIDE_FILE):
                found += (argument.value, *argument.words[-1].replace("=", ",").split(","))
        if command.links:
            found += _libraries(command, self._request.folder)
        return [path for path in found if path and path[0] != "-" and not is_stream(path)]


def _libraries(link: Command, folder: str) -> list[str]:
    """Return a link's input files, with the other names by which the loader may know a library."""
    from smartcc.link import inputs

    found = [path for each in link.arguments if (path := inputs.file_of(link, folder, each))]
    for path in [each for each in found if ".so" in each and os.path.isfile(each)]:
        place, name = os.path.split(path)
        stem = name.partition(".so")[0] + ".so"
        found += (os.path.join(place, each) for each in os.listdir(place) if each.startswith(stem))
    return found
