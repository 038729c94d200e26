"""What smartcc is compared with: stock and an expert's build, kept in the work folder."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from contest.arena import Compiler
from contest.commands import BenchError
from contest.work import Work

from real.project import TUNING, Order, Project
from real.tree import Tree, bare
from smartcc.kd.decisions import this_cpu
from smartcc.toolchain.pgo.profile import IN_CONTEXT


@dataclass
class Baselines:
    project: Project
    compiler: Compiler
    work: Work

    @property
    def label(self) -> str:
        return f"{self.project.name}-{self.compiler.name}"

    @cached_property
    def _folder(self) -> Path:
        digest = hashlib.sha256(f"{self.compiler.version}\n{this_cpu()}".encode()).hexdigest()
        return self.work.folder / "baselines" / f"{self.label}-{digest[:8]}"

    def build_stock(self) -> None:
        record = self._folder / "stock.json"
        record.unlink(missing_ok=True)
        record.write_text(json.dumps(round(self._build_plain(self._folder / "stock"), 2)))

    def _build_plain(self, folder: Path, extra: str = "") -> float:
        """Returns the seconds that it took."""
        variables = bare(self.compiler)
        tree = Tree(self.project, self.work, self._folder / "tree", EXTRA=extra, **variables)
        seconds = tree.make()
        tree.keep(folder)
        shutil.rmtree(tree.folder)
        return seconds

    @property
    def stock(self) -> Path:
        if not (self._folder / "stock.json").exists():
            self.build_stock()
        return self._folder / "stock"

    @property
    def at_o3(self) -> Path:
        if not (folder := self._folder / "O3").exists():
            self._build_plain(draft := folder.with_suffix(".draft"), "-O3")
            draft.rename(folder)
        return folder

    @property
    def clean_build_seconds(self) -> float:
        return float(json.loads(self.stock.with_suffix(".json").read_text()))

    def inputs(self, mode: str) -> Path:
        folder = self.work.folder / "inputs" / self.project.name / mode
        if not folder.exists():
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            self.project.generate(Order(mode, draft, self.project.source(self.work), self.stock))
            draft.rename(folder)
        return folder

    def script(self, mode: str) -> str:
        return self.project.script(mode, self.inputs(mode))

    @cached_property
    def hand_made(self) -> Path:
        """Built again if the tuning workload is not the one that it was trained on."""
        folder, record = self._folder / "hand", self._folder / "hand.trained"
        digest = hashlib.sha256(self.script(TUNING).encode())
        for path in sorted(filter(Path.is_file, self.inputs(TUNING).rglob("*"))):
            digest.update(path.read_bytes())
        if not (record.exists() and record.read_text() == digest.hexdigest()):
            record.unlink(missing_ok=True)
            self.build_by_hand(folder)
            record.write_text(digest.hexdigest())
        return folder

    def _tree(self, flags: str) -> Tree:
        """Always in one place, since profiles name files by their paths."""
        variables = bare(self.compiler)
        if self.compiler.is_clang:
            variables["LTO_AR"] = self.compiler.llvm_tool("llvm-ar")
        extra = f"{self.compiler.expert_flags} {flags}"
        return Tree(self.project, self.work, self._folder / "tree", EXTRA=extra, **variables)

    def build_by_hand(self, folder: Path, extra: str = "") -> Path:
        """With IN_CONTEXT among the ``extra`` flags, clang trains a second time."""
        tree = self._with_clang(extra) if self.compiler.is_clang else self._with_gcc(extra)
        tree.keep(folder)
        shutil.rmtree(tree.folder)
        return folder

    def _train(self, flags: str, pattern: str) -> list[Path]:
        tree = self._tree(flags)
        tree.make()
        for path in list(tree.folder.rglob(pattern)):  # of the build system's own probes
            path.unlink()
        tree.shell(self.script(TUNING), LLVM_PROFILE_FILE=str(tree.folder / "%m.profraw"))
        if counts := list(tree.folder.rglob(pattern)):
            return counts
        raise BenchError("the instrumented build wrote no profile.")

    @cached_property
    def _gcc_counts(self) -> dict[Path, bytes]:
        written = self._train("-fprofile-generate -fprofile-update=single", "*.gcda")
        return {path: path.read_bytes() for path in written}

    @cached_property
    def _clang_profile(self) -> Path:
        written = self._train("-fprofile-generate", "*.profraw")
        return self.compiler.merge_profiles(written, self._folder / "hand.profdata")

    def _with_gcc(self, extra: str) -> Tree:
        counts = self._gcc_counts
        tree = self._tree(f"-fprofile-use -Wno-error=missing-profile -flto=auto {extra}")
        for path, content in counts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        tree.make()
        for path in counts:  # gcc looks for it beside the object, and warns if it does not fit
            if not path.with_suffix(".o").exists() or str(path) in tree.log:
                raise BenchError(f"the hand-made build did not use {path}.")
        if re.search("profile for function .* not found|coverage-mismatch", tree.log):
            raise BenchError("the hand-made build's profile does not fit its code.")
        return tree

    def _with_clang(self, extra: str) -> Tree:
        profile = self._clang_profile
        if in_context := IN_CONTEXT in extra:
            later = self._train(f"-fprofile-use={profile} -flto {extra}", "*.profraw")
            profile = self.compiler.merge_profiles(
                [profile, *later], self._folder / "in-context.profdata"
            )
            extra = extra.replace(IN_CONTEXT, "")
        tree = self._tree(f"-fprofile-use={profile} -flto {extra}")
        tree.make()
        bitcode = (path.read_bytes() for path in tree.folder.rglob("*.o"))
        if not any(b"function_entry_count" in each for each in bitcode):
            raise BenchError("the hand-made build did not use its profile.")
        # Another program's main does not fit, nor in context does any code that programs share.
        if not in_context and re.search(r"hash mismatch\) (?!main )", tree.log):
            raise BenchError("the hand-made build's profile does not fit its code.")
        return tree
