"""A compiler call of a build that ``smartcc build`` drives."""

from __future__ import annotations

import os

from smartcc.commands import driven, process
from smartcc.driver.known import KnownStock
from smartcc.driver.request import Request
from smartcc.toolchain import depfile, options, reasons
from smartcc.toolchain.command import Command, is_stream


class DrivenCall:
    """Carries out a call with the folder's plan or as stock, and reports it to the folder."""

    def __init__(self, request: Request, folder: str) -> None:
        self._request, self._folder = request, folder
        self._listing = os.path.join(folder, f"{os.getpid()}.d")

    def run(self) -> int:
        """Return the exit status, which is negative for a signal."""
        request, has_plan = self._request, driven.has_plan(self._folder)
        keeps = driven.keeps_files(self._folder)
        lists_inputs = keeps and not has_plan and self._can_list_inputs()
        if has_plan:
            from smartcc.driver.building import Build

            status = Build(request, KnownStock(request)).run()
        else:
            listing = self._listing_words() if lists_inputs else []
            request.invocation.words = [*request.invocation.words, *listing]
            status = KnownStock(request).run(request.reason or reasons.OFF)
        if status:
            return status
        try:
            driven.note_outputs(self._folder, request.command.outputs())
            files = request.command.outputs() if request.command.links or not has_plan else []
            if keeps and not has_plan:
                files += [*self._named_files(), *(self._headers() if lists_inputs else ())]
            for path in dict.fromkeys(files) if keeps else ():
                driven.keep(self._folder, os.path.join(request.folder, path))
        except (OSError, process.Interrupted):  # the call has succeeded all the same
            pass
        return 0

    def _can_list_inputs(self) -> bool:
        """Whether the call compiles code that can be tuned, which may be read a second time."""
        return bool(self._request.command.sources) and not self._request.command.stock_reason()

    def _listing_words(self) -> list[str]:
        """Return options by which the compile itself lists its headers, if it can take them."""
        command, variables = self._request.command, self._request.invocation.environment
        has_own = command.having(options.DEPENDENCY) or variables.keys() & options.DEPFILE_VARIABLES
        return [] if has_own or command.sources[1:] else depfile.request(self._listing)

    def _headers(self) -> list[str]:
        invocation, command = self._request.invocation, self._request.command
        if os.path.exists(self._listing):
            found = depfile.read(self._listing)
            os.unlink(self._listing)
            return found
        if not command.links and (own := depfile.written_by(command)) and os.path.exists(own):
            return depfile.read(own)
        roles = (options.COMPILE_ONLY, options.OUTPUT, options.INPUT, options.LINKER)
        words = command.words_without(*roles, options.DEPENDENCY, options.SIDE_FILE)
        with open(self._listing, "wb") as listing, open(os.devnull, "wb") as nowhere:
            streams = {1: listing.fileno(), 2: nowhere.fileno()}
            argv = [invocation.compiler, *words, "-M"]
            process.wait(process.start(argv, invocation.environment, streams))
        found = depfile.read(self._listing, all_rules=True)
        os.unlink(self._listing)
        return found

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
