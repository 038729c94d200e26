"""A real compiler, and the tools beside it."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.commands import BenchError, run
from smartcc.store.decisions import this_cpu
from smartcc.toolchain import knobs
from smartcc.toolchain.compiler import CLANG, GCC
from smartcc.toolchain.processor import gains_from_padding


@dataclass(frozen=True)
class Compiler:
    cc: str

    @property
    def name(self) -> str:
        return Path(self.cc).name

    @property
    def cxx(self) -> str:
        name = self.name.replace("gcc", "g++").replace("clang", "clang++")
        return self.cc.removesuffix(self.name) + ("c++" if name == "cc" else name)

    @cached_property
    def version(self) -> str:
        return run([self.cc, "--version"]).splitlines()[0]

    @property
    def is_clang(self) -> bool:
        return "clang" in self.version

    @property
    def family(self) -> str:
        return CLANG if self.is_clang else GCC

    @property
    def expert_flags(self) -> str:
        """What a hand-made build has besides PGO and LTO."""
        padding = knobs.KNOBS[self.family][knobs.PADDING].values["on"]
        return f"-O3 {padding}" if gains_from_padding(this_cpu()) else "-O3"

    def llvm_tool(self, name: str) -> str:
        path = run([self.cc, f"-print-prog-name={name}"]).strip()
        if not shutil.which(path):
            raise BenchError(f"PGO needs the {name} of {self.name}; install its llvm.")
        return path

    def behind_smartcc(self, state: Path) -> dict[str, str]:
        """The variables of a build through smartcc. A new ``state`` has the starter KD alone."""
        real = {"SMARTCC_CC": self.cc, "SMARTCC_CXX": self.cxx}
        return {"CC": "smartcc", "CXX": "smartc++", "SMARTCC_HOME": str(state), **real}
