"""One program under one compiler: its inputs, its build folders and its stock build."""

from __future__ import annotations

import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from contest.catalogue import Program
from contest.commands import BenchError, run
from contest.work import Work
from smartcc.kd.decisions import this_cpu
from smartcc.toolchain import knobs
from smartcc.toolchain.compiler import CLANG, GCC
from smartcc.toolchain.processor import gains_from_padding

SOURCES = Path(__file__).resolve().parent.parent / "programs"
JOBS = 2  # compilers at once, for every contender
PYTHON_INCLUDE = Path(sysconfig.get_path("include"))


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

    def merge_profiles(self, parts: list[Path], profile: Path) -> Path:
        run([self.llvm_tool("llvm-profdata"), "merge", "-o", str(profile), *map(str, parts)])
        return profile


SMARTCC = ("smartcc", "smartc++")


@dataclass
class Arena:
    program: Program
    compiler: Compiler
    level: int
    work: Work
    scratch: Path

    @property
    def base_flags(self) -> str:
        return f"-O{self.level}"

    @property
    def tuning_command(self) -> list[str]:
        return self.program.command(self.program.tuning, self._inputs)

    @property
    def timing_command(self) -> list[str]:
        return self.program.command(self.program.timing, self._inputs)

    @cached_property
    def stock(self) -> Path:
        return self.build(self.checkout(), self.base_flags)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def fresh_smartcc(self) -> dict[str, str]:
        """The variables of a smartcc that starts from the starter KD alone."""
        return {
            "SMARTCC_CC": self.compiler.cc,
            "SMARTCC_CXX": self.compiler.cxx,
            "SMARTCC_HOME": str(self.new_folder()),
        }

    def checkout(self) -> Path:
        """A new folder with the sources."""
        folder = shutil.copytree(SOURCES, self.new_folder(), dirs_exist_ok=True)
        if self.program.extension:
            (folder / "sdist").symlink_to(self.work.sdist(self.program.name, self.program.version))
        return folder

    def profiled_checkout(self) -> Path:
        """The same, with a profile of the tuning input where ``-fprofile-use`` finds it."""
        folder, compiler = self.checkout(), self.compiler
        self.build(folder, "-O3 -flto -fprofile-generate").unlink()
        run(self.tuning_command, folder)
        counts = list(folder.rglob("*.profraw" if compiler.is_clang else "*.gcda"))
        if not counts:
            raise BenchError("the instrumented build wrote no profile.")
        if compiler.is_clang:
            compiler.merge_profiles(counts, folder / "default.profdata")
        return folder

    def install(self, binary: Path) -> Path:
        """A new folder in which the program's commands run a new copy of ``binary``."""
        folder = self.new_folder()
        shutil.copy(binary, folder / self.program.binary)
        if self.program.extension:
            shutil.copy(SOURCES / self.program.driver, folder)
        return folder

    def make_command(self, drivers: tuple[str, str] | None = None) -> list[str]:
        """A build from scratch, to which the caller adds CFLAGS."""
        cc, cxx = drivers or (self.compiler.cc, self.compiler.cxx)
        variables = f"CC={cc}", f"CXX={cxx}", f"PYTHON_INCLUDE={PYTHON_INCLUDE}"
        return ["make", "-B", *variables, self.program.binary]

    def build(self, folder: Path, flags: str, smartcc: Mapping[str, str] | None = None) -> Path:
        """Build with the compiler itself, or through smartcc if its variables are given."""
        make = self.make_command(SMARTCC if smartcc else None)
        run([*make, f"-j{JOBS}", f"CFLAGS={flags}"], folder, smartcc)
        return self.work.keep(folder / self.program.binary)

    @cached_property
    def _inputs(self) -> Path:
        folder = self.checkout()
        if target := self.program.inputs:
            run(["make", f"CC={self.compiler.cc}", f"PYTHON={sys.executable}", target], folder)
        return folder
