"""An expert's build: ``-O3``, LTO and a profile of the tuning input or of the tests."""

from __future__ import annotations

import re
import shlex
import shutil
from functools import cached_property
from pathlib import Path

from benchmarks.case import Case
from benchmarks.catalogue import TUNING, WHOLE, Project
from benchmarks.commands import BenchError, run, say
from benchmarks.tree import Tree
from benchmarks.work import digest
from smartcc.toolchain.pgo.profile import IN_CONTEXT


class Expert:
    """The build with counters has the flags that are there ``always``, too."""

    def __init__(self, case: Case, tests: str = "", always: str = "") -> None:
        self._case, self._compiler, self._tests = case, case.job.compiler, tests
        self._always, self._common = always, f"{self._compiler.expert_flags} {always}".strip()
        self._profile = case.job.folder / "first.profdata"
        self.profile_flags = (
            f"-fprofile-use={self._profile}"
            if self._compiler.is_clang
            else "-fprofile-use -Wno-error=missing-profile"
            + (" -fprofile-correction" if tests else "")
        )
        lto = "-flto" if self._compiler.is_clang else "-flto=auto"
        self.flags = f"{self._common} {self.profile_flags} {lto}"

    def build(self, extra: str = "") -> Path:
        flags = f"{self.flags} {extra}"
        name = f"hand-{digest(extra + self._tests + self._always)}"
        return self._case.kept(name, lambda to: self.built(flags).products(to))

    def built(self, flags: str) -> Tree:
        """With IN_CONTEXT among the flags, clang trains a second time."""
        say(f"  building with {flags}")
        counts, in_context = self._counts, IN_CONTEXT in flags
        if in_context:
            both = self._profile.with_stem("both")
            self._merge([self._profile, *self._train(flags)], both)
            flags = flags.replace(IN_CONTEXT, "").replace(str(self._profile), str(both))
        tree = self.profiled_tree(flags)
        log = tree.make()
        if self._compiler.is_clang:
            bitcode = (path.read_bytes() for path in tree.folder.rglob("*.o"))
            is_used = any(b"function_entry_count" in each for each in bitcode)
            # Another program's main does not fit, nor in context does any code that programs share.
            misfit = not in_context and re.search(r"hash mismatch\) (?!main )", log)
        else:  # it looks for each file beside the object, and warns if that does not fit
            used = [each.with_suffix(".o").exists() and str(each) not in log for each in counts]
            is_used = any(used) if self._tests else all(used)  # some are the tests' own
            misfit = re.search("profile for function .* not found|coverage-mismatch", log)
        # A whole project may compile one source in several ways, and run only one of them.
        if (misfit and self._case.project.kind != WHOLE) or not is_used:
            raise BenchError("the hand-made build did not use its whole profile.")
        return tree

    def profiled_tree(self, flags: str = "") -> Tree:
        """Not built yet, and with the profile where ``profile_flags`` finds it."""
        counts = self._counts
        tree = self._tree(flags, self._case.project.for_workloads)
        for path, content in counts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return tree

    @cached_property
    def _counts(self) -> dict[Path, bytes]:
        """The files that gcc needs in the tree. clang's profile lies outside it."""
        flags = f"{self._common} -fprofile-generate"
        if self._compiler.is_clang:
            self._merge(self._train(flags), self._profile)
            return {}
        return {path: path.read_bytes() for path in self._train(f"{flags} -fprofile-update=single")}

    def _tree(self, flags: str, project: Project) -> Tree:
        """Always in one place, since profiles name files by their paths."""
        names = {"LTO_AR": "llvm-ar", "AR": "llvm-ar", "RANLIB": "llvm-ranlib", "NM": "llvm-nm"}
        tools = {
            n: self._compiler.llvm_tool(v) for n, v in names.items() if self._compiler.is_clang
        }
        return Tree(self._case.job, project, "hand", flags, **tools)

    def _with_counters(self, flags: str) -> Tree:
        """A job builds it once, however many profiles it takes."""
        tree = self._tree(flags, self._case.project)
        if (saved := self._case.job.folder / f"counters-{digest(flags)}").exists():
            shutil.rmtree(tree.folder)
            shutil.copytree(saved, tree.folder, symlinks=True)
        else:
            tree.make()
            shutil.copytree(tree.folder, saved, symlinks=True)
        return tree

    def _train(self, flags: str) -> list[Path]:
        tree = self._with_counters(flags)
        pattern = "*.profraw" if self._compiler.is_clang else "*.gcda"
        for path in list(tree.folder.rglob(pattern)):  # of the build system's own probes
            path.unlink()
        variables = {"LLVM_PROFILE_FILE": str(tree.folder / "%m.profraw")}
        if self._tests:  # of which some may fail
            tree.shell(f"({self._tests}) || true", **variables)
        else:
            libraries = self._case.project.libraries(tree.folder)
            tree.shell(shlex.join(self._case.command(TUNING)), **variables, **libraries)
        if written := list(tree.folder.rglob(pattern)):
            return written
        raise BenchError("the instrumented build wrote no profile.")

    def _merge(self, parts: list[Path], whole: Path) -> None:
        run([self._compiler.llvm_tool("llvm-profdata"), "merge", f"-o={whole}", *map(str, parts)])
