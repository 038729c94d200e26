"""A call as far as it can be understood from its arguments and variables alone."""

from __future__ import annotations

import os

from smartcc.driver.invocation import Invocation
from smartcc.toolchain import options, reasons, response
from smartcc.toolchain.command import Command

_MODES = {"auto": None, "frozen": reasons.NOT_LOCKED, "off": reasons.OFF}


class Request:
    """``reason`` is None where the call's units may get recipes."""

    def __init__(self, invocation: Invocation) -> None:
        self.invocation, self.folder = invocation, os.getcwd()
        words = response.expand(invocation.words)
        self.command = Command(words or [])
        self.complaint = ""
        unrecorded: str | None
        if invocation.nested:
            unrecorded = reasons.NESTED
        elif words is None:
            unrecorded = reasons.RESPONSE_FILE
        else:
            unrecorded = self.command.unrecorded_reason(self.folder)
        self.is_recorded = unrecorded is None
        self.reason = unrecorded or self.command.stock_reason() or self._variables_reason()

    def _variables_reason(self) -> str | None:
        environment = self.invocation.environment
        mode = environment.get("SMARTCC_MODE", "").strip().lower() or "auto"
        if mode not in _MODES:
            self.complaint = f"SMARTCC_MODE is '{mode}', not auto, frozen or off; building stock."
            return reasons.OFF
        if _MODES[mode] is None and any(name in environment for name in options.DEPFILE_VARIABLES):
            return reasons.SIDE_FILES
        return _MODES[mode]

    @property
    def source(self) -> str | None:
        return self.command.sources[0].value if self.command.sources else None
