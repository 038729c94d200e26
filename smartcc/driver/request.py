"""What can be known about a call from its arguments and the settings alone."""

from __future__ import annotations

import os
import time

from smartcc.commands.invocation import Invocation
from smartcc.store import counters
from smartcc.store.home import BUILD_VARIABLE
from smartcc.store.settings.keys import FROZEN_MODES, LOCK_FILE
from smartcc.store.settings.lookup import nearest
from smartcc.toolchain import options, reasons, unity
from smartcc.toolchain.command import Argument, Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from smartcc.driver.lock.lookup import Lock
    from smartcc.store.decisions import LinkDecision
    from smartcc.store.file_store import Memo

_LOCK_NEAR, _RECOGNISED = "lock near", "recognised"
# These words of ``allow`` give a link a choice with no run. Importing the knobs would cost time.
_DIRECT_CALLS, _MALLOC = "direct-calls", "malloc"


class Request:
    """One compiler call, with the settings and locks that apply to it.

    ``reason`` says why the whole call stays stock, and is None if any part may get a recipe.
    ``excluded`` gives the reason for each source that may not. A source in ``frozen`` gets the
    recipe in its lock, or none. ``high_effort`` and ``direct_calls`` hold the sources whose
    settings ask for high effort and allow direct calls.

    ``links`` holds the decisions for the file that this call links. A lock's decisions are keyed by
    the compiler's label, and tuned ones by its identity. ``lock_of_link`` is the lock if it holds
    any. ``namesakes`` holds the recipes of outputs with the same name that were tuned elsewhere,
    keyed by label. ``bundles`` is true if the link names an object of recognised code.
    ``allowed_for_link`` holds the words of ``allow`` if they may give the link a choice, and is
    otherwise empty.

    ``may_link_direct_calls`` is true if the call links a library whose objects may have them.
    ``is_driven`` is true inside ``smartcc build``, where a call gets its plan and nothing else.

    ``frozen_overrides`` holds the lock's overridden functions if the call is frozen, and is
    otherwise None.

    A source in ``strict`` is frozen too, and the call fails unless it gets what its lock holds.
    ``is_strict_link`` says the same of the link, and ``is_strict`` of any part of the call.
    """

    def __init__(self, invocation: Invocation) -> None:
        self.started = time.time()
        self.invocation, self.folder = invocation, os.getcwd()
        self.excluded: dict[Argument, str] = {}
        self.faults: dict[str, None] = {}
        self.locks: dict[Argument, Lock] = {}
        self.frozen: set[Argument] = set()
        self.high_effort: set[Argument] = set()
        self.direct_calls: set[Argument] = set()
        self.is_high_effort_link = self.bundles = self.may_link_direct_calls = False
        self.allowed_for_link: frozenset[str] = frozenset()
        self.is_driven = BUILD_VARIABLE in invocation.environment
        self.lto_may_wait = False
        self.frozen_overrides: set[str] | None = None
        self.namesakes: dict[str, str] = {}
        self.lock_of_link: Lock | None = None
        words: list[str] | None = invocation.words
        if any(word.startswith("@") for word in invocation.words):
            from smartcc.toolchain import response

            words = response.expand(invocation.words)
        self.command = Command(words or [])
        unrecorded: str | None
        if invocation.nested:
            unrecorded = reasons.NESTED
        elif words is None:
            unrecorded = reasons.RESPONSE_FILE
        else:
            unrecorded = self.command.unrecorded_reason(self.folder)
        self.is_recorded = unrecorded is None
        self.reason = unrecorded or self.command.stock_reason() or self._settings_reason()
        self.links = self._links() if self.reason in (None, reasons.LINK) else {}
        has_code = self.namesakes or self.bundles or self.may_link_direct_calls
        if self.links or has_code or self.is_high_effort_link or self.allowed_for_link:
            self.reason = None
        if self.is_recorded:  # the user's file may name the compiler, so it matters to any build
            self.faults |= dict.fromkeys(invocation.settings.user.faults)
        sources = self.command.sources if self.is_recorded else []
        self.strict = {s for s in sources if self._is_strict_in(os.path.dirname(self.origin(s)))}
        self.is_strict_link = self.is_recorded and self.command.links and self._is_link_strict()
        self.is_strict = bool(self.strict) or self.is_strict_link
        if unrecorded == reasons.RESPONSE_FILE and self._is_strict_in(self.folder):
            self.is_strict = not Command(invocation.words).unrecorded_reason(self.folder)

    def origin(self, source: Argument) -> str:
        """Return the source's path, or for a generated unity file that of its first member."""
        path = os.path.normpath(os.path.join(self.folder, source.value))
        return unity.origin(path, self.command, self.folder)

    def _is_strict_in(self, place: str) -> bool:
        settings = self.invocation.settings
        return bool(settings.look_up("mode", settings.project(place, self.folder))[0] == "strict")

    def _is_link_strict(self) -> bool:
        settings, lock = self.invocation.settings, self.link_lock()
        project = settings.project(self.folder, *[lock.root] if lock else [])
        return bool(settings.look_up("mode", project)[0] == "strict")

    def _settings_reason(self) -> str | None:
        settings = self.invocation.settings
        for source in self.command.sources:
            if reason := self._reason_of(source):
                self.excluded[source] = reason
        if len(self.excluded) == len(self.command.sources):
            return next(iter(self.excluded.values()))
        if any(name in settings.environment for name in options.DEPFILE_VARIABLES):
            return reasons.SIDE_FILES
        return None

    def _reason_of(self, source: Argument) -> str | None:
        settings = self.invocation.settings
        path = os.path.normpath(os.path.join(self.folder, source.value))
        place = os.path.dirname(self.origin(source))
        project = settings.project(place, self.folder)
        if faults := settings.faults(project):
            self.faults |= dict.fromkeys(faults)
            return reasons.BAD_SETTINGS
        if (mode := settings.look_up("mode", project)[0]) == "off":
            return reasons.OFF
        if settings.leaves_stock(project, path, self.command, self.folder):
            return reasons.EXCLUDED
        if mode in FROZEN_MODES:
            self.frozen.add(source)
        if settings.is_high_effort(project):
            self.high_effort.add(source)
        if _DIRECT_CALLS in settings.allowed(project):
            self.direct_calls.add(source)
        if not (lock := self.lock_near(place, self.folder)):
            return reasons.NOT_LOCKED if mode in FROZEN_MODES else None
        if lock.fault:
            self.faults[lock.fault] = None
            return reasons.BAD_LOCK
        if self._memo().get((_LOCK_NEAR, self.folder)) != lock.path:
            # Remember the lock for links in this build folder, which may be outside the project.
            # A link has no source file from which to find it.
            self._memo().put((_LOCK_NEAR, self.folder), lock.path)
        self.locks[source] = lock
        self._take_overrides(lock, mode, os.path.dirname(os.path.realpath(path)))
        return None

    def _links(self) -> dict[str, LinkDecision]:
        if not self.command.links:
            return {}
        from smartcc.store import reading

        settings, output = self.invocation.settings, self.command.outputs()[0]
        lock = self.link_lock()
        project = settings.project(self.folder, *[lock.root] if lock else [])
        if (mode := settings.look_up("mode", project)[0]) == "off" or settings.faults(project):
            return {}
        self.is_high_effort_link = settings.is_high_effort(project)
        self.lto_may_wait = settings.look_up("lto_after_edit", project)[0] == "wait"
        if mode == "auto" and not self.is_driven:
            allowed = settings.allowed(project)
            if (_DIRECT_CALLS if self.command.makes_library else _MALLOC) in allowed:
                self.allowed_for_link = allowed
        if self.command.makes_library:
            self.may_link_direct_calls = bool(lock or self.allowed_for_link)
        links = lock.links_of(os.path.join(self.folder, output)) if lock else []
        self.lock_of_link = lock if links else None
        self._take_overrides(lock, mode, os.path.realpath(output))
        try:
            if mode == "auto":
                links += reading.links_of(settings.home, output)
                if self.is_driven and not links:
                    links += reading.moved_links(settings.home, output)
                self.namesakes = {} if lock else reading.links_named_like(settings.home, output)
                self.bundles = not lock and self._bundles()
        except Exception:  # if the KD cannot be read, the link's units got no recipes either
            pass
        return {each.compiler: each for each in links}

    def _take_overrides(self, lock: Lock | None, mode: str, owner: str) -> None:
        """Take the overridden functions from the lock.

        They are also stored, so that ``tune`` and ``flags`` honour them on this machine.
        """
        names = lock.overrides if lock else set()
        if mode in FROZEN_MODES:
            self.frozen_overrides = names | (self.frozen_overrides or set())
        if names:
            from smartcc.store.overrides import Overrides

            Overrides(self.invocation.settings.home).add(owner, names)

    @property
    def links_a_test(self) -> bool:
        from smartcc.toolchain.naming import is_for_tests

        return is_for_tests(os.path.relpath(self.command.outputs()[0]))

    def _bundles(self) -> bool:
        """Return whether the link names an object of recognised code.

        An archive does not count, because it may go into dozens of programs and each would take
        LTO.
        """
        if not counters.has(home := self.invocation.settings.home, _RECOGNISED):
            return False
        from smartcc.store.journal import Journal

        inputs = (each.value for each in self.command.having(options.INPUT))
        entries = (Journal(home).find(path) for path in inputs if path.endswith(".o"))
        return any(each and each.origin == _RECOGNISED for each in entries)

    def lock_near(self, *folders: str) -> Lock | None:
        return self._lock(nearest(LOCK_FILE, *folders))

    def link_lock(self) -> Lock | None:
        return next(iter(self.locks.values()), None) or self._lock(
            nearest(LOCK_FILE, self.folder) or self._memo().get((_LOCK_NEAR, self.folder)) or ""
        )

    def _lock(self, path: str) -> Lock | None:
        if self.is_driven or not os.path.isfile(path):
            return None
        from smartcc.driver.lock.lookup import Lock

        folder, name = os.path.split(path)
        return Lock(os.path.join(os.path.realpath(folder), name), self._memo())

    def _memo(self) -> Memo:
        from smartcc.store.file_store import Memo

        return Memo(self.invocation.settings.home)

    def warnings(self) -> str:
        """Return a line for each fault. A strict call has none, because it fails with the fault."""
        faults = () if self.is_strict else self.faults
        return "".join(f"smartcc: {fault}; building stock.\n" for fault in faults)

    @property
    def is_awaited(self) -> bool:
        """Whether smartcc must wait for a stock call to end, so as to examine its output.

        An LTO link is too slow to repeat later for that purpose. While overrides are being watched,
        any link may override a function. A strict call may have to fail.
        """
        if self.is_strict:
            return True
        if not (self.is_recorded and self.reason != reasons.OFF and self.command.links):
            return False
        from smartcc.store import overrides

        return self.command.asks_for_lto or overrides.are_watched(self.invocation.settings.home)

    @property
    def source(self) -> str | None:
        return self.command.sources[0].value if self.command.sources else None
