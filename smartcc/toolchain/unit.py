"""A compiler call in its surroundings, and the translation units in it."""

from __future__ import annotations

import os

from smartcc.toolchain import diagnostics, digests, knobs, options, paths
from smartcc.toolchain.command import Argument, Command
from smartcc.toolchain.compiler import CLANG, GCC, Compiler
from smartcc.toolchain.recipe import STOCK, Recipe

# Roles that say what to read and write, rather than how to compile.
FILE_ROLES = (options.COMPILE_ONLY, options.OUTPUT, options.LANGUAGE, options.SOURCE, options.INPUT)
WRITING_ROLES = (options.DEPENDENCY, options.SIDE_FILE)
UNIMPORTANT_ROLES = (*FILE_ROLES, *WRITING_ROLES, options.LINKER, options.WARNING)

_LOOSE_FLOATS = (
    *("-ffast-math", "-funsafe-math-optimizations", "-fassociative-math", "-freciprocal-math"),
    *("-ffinite-math-only", "-fno-signed-zeros", "-ffp-model=fast", "-ffp-contract=fast"),
    *("-fapprox-func", "-fveclib", "-m32", "-mfpmath=387", "-mfpmath=both", "-fopenmp"),
    *("-ffp-model=aggressive", "-fno-honor-", "-fcx-limited-range", "-fcx-fortran-rules"),
    *("-mrecip", "-mveclibabi", "-m16", "-mno-sse2", "-mfpmath=sse,387", "-mfpmath=sse+387"),
    *("-ffp-eval-method=", "-fdenormal-fp-math", "-mdaz-ftz", "-ftree-parallelize-loops"),
)
_FAST_MATH = ("-ffast-math", "-funsafe-math-optimizations", "-ffp-model=fast", "-fapprox-func")
_READ_BY_THE_PARSER = ("-std", "--std", "-ansi", "-fmacro-prefix-map")
_MAY_FUSE = ("-march=", "-mcpu=", "-mfma", "-mavx512", "-mavx10", "-mamx-avx512", "-mxop")
_BASELINE_TARGETS = ("-march=x86-64", "-march=x86-64-v2", "-march=nocona", "-march=core2")


class Call:
    """One call of a compiler: enough to run it again later, from anywhere."""

    def __init__(
        self, compiler: Compiler, command: Command, folder: str, variables: dict[str, str]
    ) -> None:
        self.compiler, self.command, self.folder = compiler, command, folder
        self.variables = variables

    def units(self) -> list[Unit]:
        return [Unit(self, source) for source in self.command.sources]

    def resolve(self, path: str) -> str:
        return paths.identity(path, self.folder)


class Unit:
    """One source file with the command that compiles it.

    If the unit is a copy, such as one for a second compiler, ``original`` is the user's own unit.
    """

    def __init__(self, call: Call, source: Argument) -> None:
        self.call, self.source = call, source
        self.compiler, self.command = call.compiler, call.command
        self.path = os.path.normpath(os.path.join(call.folder, source.value))
        self.original = self

    @property
    def is_cxx(self) -> bool:
        language, path = self.source.name, self.source.value
        return language.startswith("c++") if language else not path.endswith((".c", ".i"))

    def output(self) -> str:
        """Return the file that the user's own command makes from this unit."""
        call, source = self.original.call, self.original.source
        command = call.command
        return call.resolve(command.outputs()[0] if command.links else command.object_of(source))

    def source_words(self) -> list[str]:
        return [*(("-x", self.source.name) if self.source.name else ()), self.source.value]

    def option_words(self) -> list[str]:
        """Return the options that decide the code, without any that write a file."""
        return self.command.words_without(*FILE_ROLES, *WRITING_ROLES, options.LINKER)

    def words_for_preprocessed(self) -> list[str]:
        """Return the options for compiling a preprocessed text, which has all its headers."""
        words, is_operand = list[str](), False
        for each in self.command.arguments:
            if each.role in (*FILE_ROLES, *WRITING_ROLES, options.LINKER):
                continue
            if each.role == options.PREPROCESSOR and not each.name.startswith(_READ_BY_THE_PARSER):
                continue
            # CMake gives clang a precompiled header as `-Xclang -include-pch -Xclang FILE`.
            is_header = each.name == "-Xclang" and each.value in ("-include", "-include-pch")
            if not (is_header or is_operand or each.name == "-include-pch"):
                words += each.words
            is_operand = is_header
        return words

    def may_be_rewritten(self) -> bool:
        """Whether compiling a preprocessed copy leaves no trace of the copy in any output."""
        is_recorded = self.compiler.family == CLANG and any(
            word.startswith(("-frecord-", "-grecord-")) for word in self.command.words
        )
        return not (is_recorded or self.command.describes_its_code)

    def key(self) -> tuple[str, ...]:
        """Return what identifies the unit. Outputs, warnings and linker options are left out."""
        return (
            self.compiler.identity,
            self.call.folder,
            *(self.call.variables.get(name, "") for name in options.COMPILE_VARIABLES),
            *self.command.words_without(*UNIMPORTANT_ROLES),
            *self.source_words(),
        )

    def digest(self) -> str:
        """Return a digest of the key, which is how the knowledge database (KD) stores it."""
        return digests.of_words(self.key())

    def plain_digest(self) -> str:
        """Return the unit's digest without the options, such as -g, that leave the code alone."""
        return digests.of_words(tuple(w for w in self.key() if not options.leaves_code_alone(w)))

    def survives_split(self) -> bool:
        """Whether clang can be split around ``opt`` without losing or doubling an option."""
        risky = self.command.having(options.OTHER, options.SIDE_FILE)
        return self.compiler.family == CLANG and not risky and self.command.level != "fast"

    def floats_depend_on_optimisation(self) -> bool:
        """Whether the options alone let any floating-point arithmetic round differently."""
        words = self.option_words()
        if self.command.level == "fast" or any(word.startswith(_LOOSE_FLOATS) for word in words):
            return True
        return self.may_fuse() and not self.forbids_fusing()

    def may_fuse(self) -> bool:
        """Whether gcc has fused multiply-add, or the default target rounds in a way of its own."""
        is_gcc = self.compiler.family == GCC
        return self.fuses_at_run_time() if is_gcc else not self.compiler.rounds_exactly

    def forbids_fusing(self) -> bool:
        chosen = [word for word in self.option_words() if word.startswith("-ffp-contract=")]
        return chosen[-1:] == [knobs.NO_FUSING]

    def has_fast_math(self) -> bool:
        """Whether the user has let the compiler change results as it likes."""
        given = (word for word in self.option_words() if word.startswith(_FAST_MATH))
        return self.command.level == "fast" or any(given)

    def fuses_at_run_time(self) -> bool:
        given = (word for word in self.option_words() if word not in _BASELINE_TARGETS)
        return not self.compiler.rounds_exactly or any(w.startswith(_MAY_FUSE) for w in given)

    def has_exceptions(self) -> bool:
        """Whether the compiler allows for an exception that passes through the unit's code."""
        given = [w for w in self.command.words if w in ("-fexceptions", "-fno-exceptions")]
        return given[-1] == "-fexceptions" if given else self.is_cxx

    def may_be_interposed(self) -> bool:
        """Whether the code may go into a library whose functions a program overrides."""
        words = self.option_words()
        is_pic = any(word in ("-fPIC", "-fpic") for word in words)
        return is_pic and not any(word.endswith("semantic-interposition") for word in words)

    def ruled_out(self) -> dict[str, str]:
        """Map each whole-program knob that the unit cannot take to the option that forbids it."""
        limits = diagnostics.limits_on_frames(self.command)
        found = {knobs.LTO: limits[0]} if limits else {}  # nothing would check the link's frames
        for each in self.command.having(options.SIDE_FILE):
            if not each.words[0].startswith(options.SEPARABLE_SIDE_FILES):
                # The side file would describe code that the link discards, and gcc names a profile
                # after it.
                found |= dict.fromkeys((knobs.PGO, knobs.LTO), each.words[0])
        return found

    def fit(self, recipe: Recipe) -> Recipe:
        """Return the safe part of the recipe that undoes none of the user's options, or stock."""
        given = self.command.having(options.OTHER, options.CODE)
        words = (word.partition("/")[0] for each in given for word in each.words)
        chosen = [word.removeprefix("--param=").removeprefix("-mllvm=") for word in words]
        table = knobs.KNOBS[self.compiler.family]
        settings = {
            name: value
            for name, value in recipe.safe_for(self.compiler).settings.items()
            if not any(map(table[name].is_decided_by, chosen))
        }
        if self.command.level == "fast":
            settings.pop(knobs.LEVEL, None)
        for name in self.ruled_out():
            settings.pop(name, None)
        fitted = Recipe(settings, recipe.passes if self.survives_split() else ())
        return STOCK if fitted.text == f"{knobs.LEVEL}={self.command.level}" else fitted
