"""Questions for the compiler and its tools, asked once and remembered until their files change."""

from __future__ import annotations

import os

from smartcc.driver import process
from smartcc.driver.invocation import WRAPPERS
from smartcc.driver.scratch import Scratch
from smartcc.kd.decisions import this_cpu
from smartcc.kd.file_store import Memo, stamp
from smartcc.toolchain import compiler as compilers
from smartcc.toolchain import knobs, probes, processor
from smartcc.toolchain.compiler import Compiler
from smartcc.toolchain.recipe import Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from smartcc.toolchain.command import Command


class Targeted(Compiler):
    """A compiler with the options that choose its ``target``, for which its facts hold."""

    __slots__ = ("target",)
    target: list[str]


class Tools:
    def __init__(self, memo: Memo, scratch: Scratch) -> None:
        self.memo, self.scratch = memo, scratch

    def identify(self, path: str, file: str, command: Command | None = None) -> Compiler | None:
        """The compiler that runs as ``path``, or None if it is neither gcc nor clang.

        Its facts, and the answers to later questions about it, are for the ``command``'s target.
        """
        name = os.path.basename(file)
        real = os.path.realpath(file)
        if os.path.basename(real) in WRAPPERS:  # a symlink that stands for the next of its name
            later = map(os.path.realpath, process.find_all(name, self.scratch.environment))
            real = next((each for each in later if each != real and "smartc" not in each), real)
        # The name matters too: one clang is both the C and the C++ driver.
        identity = f"{real} {'c++' if '++' in name else 'c'} {stamp(real)}"

        # That it is neither is not remembered, as a full disk can cut the answer short.
        if not (facts := self.memo.get(key := ("compiler facts", identity, name))):
            result = self.scratch.run([path, *compilers.IDENTITY_QUERY])
            if result.status < 0 or result.status == process.CANNOT_RUN:
                raise ChildProcessError(f"{path} did not answer")
            if result.status or not (
                facts := compilers.read_identity(result.stdout.decode(errors="replace"))
            ):
                return None
            self.memo.put(key, facts)
        compiler = Targeted(path, real, identity, facts)
        compiler.target = command.target_words() if command else []
        return compiler

    def llvm_tool(self, compiler: Compiler, name: str) -> str:
        """The path of ``opt`` or another tool with clang's major version; empty if none is here."""
        if compiler.family != compilers.CLANG:
            return ""
        for candidate in compiler.tool_candidates(name):
            path = next(process.find_all(candidate, self.scratch.environment), None)
            if path and self._major(path, name) == compiler.major:
                return path
        return ""

    def _major(self, path: str, name: str) -> str:
        query = [path, "--version"] if name == "opt" else [path, "merge", "--version"]
        return self.memo.recall(
            ("llvm", path, stamp(path)),
            lambda: compilers.llvm_major(self.scratch.run(query).stdout.decode(errors="replace")),
        )

    def processor(self, compiler: Compiler) -> dict[str, Any]:
        def ask() -> dict[str, Any]:
            printed = self.scratch.run([compiler.path, *processor.QUERY]).stderr
            return processor.read(compiler.family, printed.decode(errors="replace"))

        return self.memo.recall(("processor", compiler.identity, this_cpu()), ask)

    def accepted_settings(self, compiler: Compiler, settings: dict[str, str]) -> dict[str, str]:
        def works(words: list[str]) -> bool:
            source = self.scratch.path("probe")
            with open(source, "wb") as file:
                file.write(probes.SOURCE)
            result = self.scratch.run(probes.settings_probe(compiler, words), source)
            return result.status == 0 and not result.stderr

        words = [f"{name}={value}" for name, value in settings.items()]
        key = ("settings", compiler.identity, *words)
        if (accepted := self.memo.get(key)) is None:
            accepted = probes.accepted(words, works)
            if accepted == words or works([]):  # a full disk makes a compiler refuse everything
                self.memo.put(key, accepted)
        return Recipe.parse(" ".join(accepted), compiler.family).settings

    def accepted_passes(self, opt: str, passes: list[str]) -> list[str]:
        def works(names: list[str]) -> bool:
            return self.scratch.run(probes.passes_probe(opt, names)).status == 0

        key = ("passes", opt, stamp(opt), *passes)
        return self.memo.recall(key, lambda: probes.accepted(passes, works))

    def supports(self, compiler: Compiler, recipe: Recipe) -> bool:
        """Whether this compiler and its tools take all of a recipe."""
        settings = {name: value for name, value in recipe.settings.items() if name != knobs.LEVEL}
        if settings and self.accepted_settings(compiler, settings) != settings:
            return False
        if not recipe.passes:
            return True
        opt, passes = self.llvm_tool(compiler, "opt"), sorted(set(recipe.passes))
        return bool(opt) and self.accepted_passes(opt, passes) == passes
