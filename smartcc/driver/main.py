"""The entry point when smartcc is called as a compiler."""

from __future__ import annotations

import gc
import sys

from smartcc.commands import process
from smartcc.commands.invocation import Invocation
from smartcc.driver import outer_cache, records
from smartcc.driver.request import Request
from smartcc.errors import SmartccError
from smartcc.store.home import BUILD_VARIABLE
from smartcc.toolchain import reasons

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # most calls end before any garbage collection


def main(name: str, words: list[str]) -> NoReturn:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    environment = process.caller_environment()
    if (status := outer_cache.decline(words, environment)) is not None:
        process.end(status)
    try:
        invocation = Invocation(name, words, environment, outer_cache.take_over(environment))
    except SmartccError as error:
        sys.exit(f"smartcc: {error}")
    build = None
    try:
        request = Request(invocation)
        if request.faults:
            print(request.warnings(), end="", file=sys.stderr, flush=True)
        build = _link_under_test(request) or _driven(request) or _build_or_record(request)
    except Exception:  # such as a working folder that is gone: the compiler may still manage
        build = None
    if build:
        process.end(build())
    try:
        process.become(invocation.stock, invocation.environment)
    except OSError as error:
        sys.exit(
            f"smartcc: cannot run {invocation.stock[0]}: {error.strerror}; check the compiler."
        )


def _link_under_test(request: Request) -> Callable[[], int] | None:
    invocation, command = request.invocation, request.command
    if "SMARTCC_UNDER_TEST" not in invocation.environment or invocation.nested:
        return None
    from smartcc.commands import under_test

    return under_test.link(invocation, command.outputs()[0]) if command.links else None


def _driven(request: Request) -> Callable[[], int] | None:
    if not (request.is_recorded and (folder := request.invocation.environment.get(BUILD_VARIABLE))):
        return None
    from smartcc.driver.driven_call import DrivenCall

    return DrivenCall(request, folder).run


def _build_or_record(request: Request) -> Callable[[], int] | None:
    """Return the function that carries out the call.

    If the real compiler can simply replace this process, record the call and return None.
    """
    is_plain = request.reason and not request.is_awaited
    if request.reason and is_plain and not _links_elsewhere(request):
        records.keep(request, records.Outcome.stock(request, request.reason), None)
        return None
    from smartcc.driver.known import KnownStock

    known = KnownStock(request)
    if reason := request.reason if is_plain else known.reason():
        return lambda: known.run(reason)
    from smartcc.driver.building import Build

    return Build(request, known).run


def _links_elsewhere(request: Request) -> bool:
    """Whether the call links into a temporary folder, from which the build will copy the file.

    Only the digest that is taken after the link can tell later which copy that is.
    """
    if not (request.is_recorded and request.command.links and request.reason == reasons.LINK):
        return False
    temporary = request.invocation.environment.get("TMPDIR") or "/tmp"
    output = request.command.outputs()[0]
    return output.startswith(temporary) and not output.startswith(request.folder + "/")
