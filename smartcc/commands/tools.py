"""Questions for the compiler and its tools, asked once and remembered until their files change."""

from __future__ import annotations

import os

from smartcc.commands import process
from smartcc.commands.invocation import WRAPPERS
from smartcc.commands.scratch import Completed, Scratch
from smartcc.store.decisions import this_cpu
from smartcc.store.file_store import Memo, stamp
from smartcc.store.overrides import Overrides
from smartcc.toolchain import compiler as compilers
from smartcc.toolchain import knobs, probes, processor
from smartcc.toolchain.compiler import Compiler
from smartcc.toolchain.recipe import Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from smartcc.toolchain.command import Command
    from smartcc.toolchain.unit import Call

_WIDTHS = ("-m32", "-mx32", "-m64")


class Targeted(Compiler):
    """A compiler with the options that choose its ``target``, for which its facts hold."""

    __slots__ = ("target",)
    target: list[str]


class Tools:
    def __init__(self, memo: Memo, scratch: Scratch) -> None:
        self.memo, self.scratch = memo, scratch
        self.overrides = Overrides(memo.home)

    def identify(self, path: str, file: str, command: Command | None = None) -> Compiler | None:
        """Return the compiler that runs as ``path``, or None if it is neither gcc nor clang.

        Its facts, and the answers to later questions about it, are for the ``command``'s target.
        """
        name = os.path.basename(file)
        real = os.path.realpath(file)
        if os.path.basename(real) in WRAPPERS:  # a symlink that stands for the next of its name
            later = map(os.path.realpath, process.find_all(name, self.scratch.environment))
            real = next((each for each in later if each != real and "smartc" not in each), real)
        # The name matters too: one clang is both the C and the C++ driver.
        identity = f"{real} {'c++' if '++' in name else 'c'} {stamp(real)}"

        key: tuple[str, ...]
        # A failure to identify the compiler is not cached, as a full disk can cut the answer short.
        if not (facts := self.memo.get(key := ("compiler", identity, name))):
            facts, printed = self._ask_facts([path, "-v"])
            if not facts:
                return None
            translator = probes.translator(printed)
            # A shim's answer is never cached, since anything may change which compiler it runs.
            if probes.is_shim(real, facts[0], translator):
                from smartcc.store.shims import Shims

                def earlier(key: tuple[str, ...] = ("compiler facts", identity, name)) -> str:
                    from smartcc.store import migrations

                    return migrations.first_behind_shim(self.memo.home, key)

                identity += Shims(self.memo).note(real, " ".join(facts[:2]), translator, earlier)
            else:
                self.memo.put(key, facts)
        if target := command.target_words() if command else []:
            key = ("target facts", identity, *_target_key(target))
            if not (targeted := self.memo.get(key)) and (
                targeted := self._ask_facts([path, *target])[0]
            ):
                self.memo.put(key, targeted)
            facts = targeted or facts  # if it refuses the target, the compile will say why
        compiler = Targeted(path, real, identity, facts)
        compiler.target = target
        return compiler

    def file_of(self, name: str, folder: str) -> str | None:
        """Return the file that ran as ``name`` in this folder, or None if it is missing."""
        name = os.path.join(folder, name) if "/" in name else name
        return next(process.find_all(name, self.scratch.environment), None)

    def second_compiler(self, label: str, call: Call) -> Call | None:
        """Return the call made with the compiler that has this label, or None if it is missing."""
        from smartcc.toolchain import second_compilers

        for name in filter(
            None, (self.memo.get(("second compiler", label)), *second_compilers.names(label))
        ):
            if (found := self.named_second_compiler(name, call)) and found.compiler.label == label:
                return found
        return None

    def named_second_compiler(self, name: str, call: Call) -> Call | None:
        from smartcc.toolchain import second_compilers

        for file in process.find_all(
            second_compilers.driver_for(name, call.compiler), self.scratch.environment
        ):
            if "smartc" not in os.path.basename(os.path.realpath(file)):
                compiler = self.identify(file, file, call.command)
                return (
                    second_compilers.call_for(compiler, call, self._standard(call))
                    if compiler
                    else None
                )
        return None

    def _standard(self, call: Call) -> list[str]:
        """Return the ``-std=`` option that spells out the default of the call's own compiler.

        A second compiler needs it, because a type's layout may depend on the standard.
        """
        from smartcc.toolchain import second_compilers

        host = call.compiler
        languages = {
            "c++" if u.is_cxx or "++" in os.path.basename(host.path) else "c" for u in call.units()
        }
        if len(languages) != 1 or any(
            w.startswith(("-std=", "--std", "-ansi")) for w in call.command.words
        ):
            return []

        def ask() -> str:
            query = [host.path, "-dM", "-E", "-x", *languages, os.devnull]
            return second_compilers.default_standard(
                self.scratch.run(query).stdout.decode(errors="replace")
            )

        return [self.memo.recall(("default standard", host.identity, *languages), ask)]

    def _ask_facts(self, words: list[str]) -> tuple[Any, bytes]:
        result = self.scratch.run([*words, *compilers.IDENTITY_QUERY])
        if result.status < 0 or result.status == process.CANNOT_RUN:
            raise ChildProcessError(f"{words[0]} did not answer")
        macros = "" if result.status else result.stdout.decode(errors="replace")
        return compilers.read_identity(macros), result.stderr

    def llvm_tool(self, compiler: Compiler, name: str) -> str:
        """Return the path of the LLVM tool that has clang's major version, or "" if none does."""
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

    def is_for_this_machine(self, compiler: Compiler) -> bool:
        """Whether the compiler makes code for this machine's architecture."""
        return self.machine(compiler) == os.uname().machine

    def machine(self, compiler: Compiler) -> str:
        """Return the architecture that the compiler makes code for, such as x86_64."""
        target = target_of(compiler)

        def ask() -> bytes:
            return self.scratch.run([compiler.path, *target, "-dumpmachine"]).stdout

        triple = self.memo.recall(("machine", compiler.identity, *target), ask)
        return os.fsdecode(triple.strip().partition(b"-")[0])

    def processor(self, compiler: Compiler) -> dict[str, Any]:
        # The unit's own choice of instructions says nothing of what this processor has.
        target = [
            word for word in target_of(compiler) if not word.startswith("-m") or word in _WIDTHS
        ]

        def ask() -> dict[str, Any]:
            printed = self.scratch.run([compiler.path, *target, *processor.QUERY]).stderr
            return processor.read(compiler.family, printed.decode(errors="replace"))

        return self.memo.recall(("processor", compiler.identity, this_cpu(), *target), ask)

    def accepted_settings(self, compiler: Compiler, settings: dict[str, str]) -> dict[str, str]:
        """Return the settings that the compiler accepts for its target without any new message."""
        target = target_of(compiler)
        plain: list[Completed] = []

        def probe(words: list[str]) -> Completed:
            source = self.scratch.path("probe")
            with open(source, "wb") as file:
                file.write(probes.SOURCE)
            return self.scratch.run(probes.settings_probe(compiler, words, target), source)

        def works(words: list[str]) -> bool:
            if (result := probe(words)).status or not result.stderr:
                return result.status == 0
            plain[:] = plain or [probe([])]
            return result.stderr == plain[0].stderr

        words = [f"{name}={value}" for name, value in settings.items()]
        key = ("settings", compiler.identity, *words, *_target_key(target))
        if (accepted := self.memo.get(key)) is None:
            accepted = probes.accepted(words, works)
            # A full disk makes a compiler refuse everything.
            if accepted == words or probe([]).status == 0:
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


def target_of(compiler: Compiler) -> list[str]:
    return compiler.target if isinstance(compiler, Targeted) else []


def _target_key(target: list[str]) -> list[str]:
    """Return a memo key for the target, with the processor's model if it uses ``native``.

    Machines may share a state folder, and ``native`` means something else on each.
    """
    return [*target, this_cpu()] if any(word.endswith("=native") for word in target) else target
