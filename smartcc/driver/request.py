"""A call as far as it can be understood from its arguments and the settings alone."""

from __future__ import annotations

import os

from smartcc.driver.invocation import Invocation
from smartcc.toolchain import options, reasons
from smartcc.toolchain.command import Argument, Command

_MODE_REASONS = {"frozen": reasons.NOT_LOCKED, "off": reasons.OFF}


class Request:
    """``reason`` is None where something may get a recipe; ``excluded`` says why units may not.

    ``tuned_link`` is what tuning stored for the file that this call links, if anything.
    """

    def __init__(self, invocation: Invocation) -> None:
        self.invocation, self.folder = invocation, os.getcwd()
        self.excluded: dict[Argument, str] = {}
        self.faults: dict[str, None] = {}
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
        self.tuned_link = self._tuned_link() if self.reason in (None, reasons.LINK) else None
        if self.tuned_link:
            self.reason = None
        if self.is_recorded:  # the user's file may name the compiler, so it matters to any build
            self.faults |= dict.fromkeys(invocation.settings.user.faults)

    def _settings_reason(self) -> str | None:
        settings = self.invocation.settings
        for source in self.command.sources:
            path = os.path.normpath(os.path.join(self.folder, source.value))
            project = settings.project(os.path.dirname(path), self.folder)
            if faults := settings.faults(project):
                self.faults |= dict.fromkeys(faults)
                self.excluded[source] = reasons.BAD_SETTINGS
            elif reason := _MODE_REASONS.get(settings.look_up("mode", project)[0]):
                self.excluded[source] = reason
            elif settings.leaves_stock(project, path):
                self.excluded[source] = reasons.EXCLUDED
        if len(self.excluded) == len(self.command.sources):
            return next(iter(self.excluded.values()))
        if any(name in settings.environment for name in options.DEPFILE_VARIABLES):
            return reasons.SIDE_FILES
        return None

    def _tuned_link(self) -> dict[str, str] | None:
        if not self.command.links or self.command.decides_lto:
            return None
        from smartcc.kd.links import Links

        settings = self.invocation.settings
        if not (found := Links(settings.home).find(self.command.outputs()[0])):
            return None
        project = settings.project(self.folder)
        is_on = settings.look_up("mode", project)[0] == "auto" and not settings.faults(project)
        return found if is_on else None

    def warnings(self) -> str:
        return "".join(f"smartcc: {fault}; building stock.\n" for fault in self.faults)

    @property
    def source(self) -> str | None:
        return self.command.sources[0].value if self.command.sources else None
