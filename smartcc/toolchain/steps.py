"""From recipes to the commands that build with them. The driver and the tuner both use these."""

from __future__ import annotations

import os

from smartcc.toolchain import depfile, knobs, options, profile
from smartcc.toolchain.command import Argument
from smartcc.toolchain.compiler import CLANG, GCC
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import FILE_ROLES, WRITING_ROLES, Call, Unit

_NO_PASSES = ["-Xclang", "-disable-llvm-passes"]
_IGNORE_UNUSED = "-Qunused-arguments"
FAT_OBJECTS = "-ffat-lto-objects"
# Each function carries these, and -ffast-math on a link would change the whole process's rounding.
_NOT_FOR_LINKS = (knobs.PGO, knobs.NATIVE, knobs.FAST_MATH, knobs.UNSAFE_MATH, "tune")
_FIRST_LLVM_THAT_VERIFIES_FIXPOINTS = 18


class Treatment:
    """A recipe that fits a unit, with the profile and the ``opt`` that it needs, if any.

    A ``fat`` LTO object holds machine code too, so that any archiver and any link can use it.
    ``portable`` maps flags that mean something else on each machine to what they mean for a lock.
    """

    __slots__ = ("fat", "opt", "portable", "profile", "recipe", "unit")

    def __init__(self, unit: Unit, recipe: Recipe, profile: str = "", opt: str = "") -> None:
        self.unit, self.recipe, self.profile, self.opt = unit, recipe, profile, opt
        self.fat = not unit.command.links
        self.portable: dict[str, list[str]] = {}

    def flags(self) -> list[str]:
        """Driver flags. They go before the user's own, so that the user's win."""
        family = self.unit.compiler.family
        flags = knob_flags(family, self.recipe.settings)
        flags = [word for flag in flags for word in self.portable.get(flag, [flag])]
        if family == GCC and self.unit.command.level == "1" and self.level_flags():
            flags.append("-fno-strict-aliasing")  # -O1 does not assume it, so the code may not hold
        if self.profile:
            flags += profile.using_flags(self.unit, self.profile)
        if knobs.LTO in self.recipe.settings:
            flags += [FAT_OBJECTS] * self.fat
            # Without a seed, no two of gcc's LTO objects are the same.
            flags += [f"-frandom-seed={os.path.basename(self.unit.path)}"] * (family == GCC)
        return flags

    def level_flags(self) -> list[str]:
        """The level goes after the user's options, since the last ``-O`` counts."""
        level = self.recipe.settings.get(knobs.LEVEL, self.unit.command.level)
        return [] if level == self.unit.command.level else [f"-O{level}"]

    def around(self, words: list[str]) -> list[str]:
        return [self.unit.compiler.path, *self.flags(), *words, *self.level_flags()]


def knob_flags(family: str, settings: dict[str, str]) -> list[str]:
    table = knobs.KNOBS[family]
    flags = [flag for name, value in settings.items() for flag in table[name].values[value].split()]
    return [flag for flag in flags if flag != knobs.NO_FUSING or knobs.FAST_MATH not in settings]


def link_recipe(recipes: list[Recipe]) -> Recipe:
    """What the link of units with these recipes needs: under LTO, it generates their code."""
    first = next((recipe for recipe in recipes if knobs.LTO in recipe.settings), STOCK)
    return first.without(*_NOT_FOR_LINKS)


def link_flags(family: str, recipe: Recipe) -> list[str]:
    flags = []
    words = iter(knob_flags(family, recipe.settings))
    for word in words:
        flags.append(f"-Wl,-plugin-opt={next(words)}" if word == "-mllvm" else word)
    if level := recipe.settings.get(knobs.LEVEL):
        flags.append(f"-O{level}")
    return flags + [FAT_OBJECTS] * (family == CLANG and bool(recipe))  # lld reads them if told to


def pipeline(passes: tuple[str, ...], level: str) -> str:
    stock = f"default<O{level}>"
    elements = (stock if name == knobs.DEFAULT_PIPELINE else knobs.PASSES[name] for name in passes)
    return f"-passes={','.join(elements)}"


def object_steps(
    treatment: Treatment, output: str, scratch: str, extra: list[str]
) -> list[list[str]]:
    """Compile one unit to ``output``. Only the ``extra`` options write any other lasting file."""
    unit, recipe = treatment.unit, treatment.recipe
    # A linking command's options are handed to steps that have no use for some of them.
    quiet = [_IGNORE_UNUSED] if unit.compiler.family == CLANG and unit.command.links else []
    front = [*unit.option_words(), *quiet, *extra, "-c", *unit.source_words()]
    if not recipe.passes:
        return [treatment.around([*front, "-o", output])]
    raw, optimised = f"{scratch}.bc", f"{scratch}.opt.bc"
    flags = treatment.flags()
    tuning = [flags[index + 1] for index, flag in enumerate(flags) if flag == "-mllvm"]
    level = recipe.settings.get(knobs.LEVEL) or str(unit.command.level)
    if "-fno-unroll-loops" in flags:
        tuning.append("-disable-loop-unrolling")
    passes = pipeline(recipe.passes, level)
    if int(unit.compiler.major) >= _FIRST_LLVM_THAT_VERIFIES_FIXPOINTS:
        passes = passes.replace("(instcombine)", "(instcombine<no-verify-fixpoint>)")
    unread = (*FILE_ROLES, *WRITING_ROLES, options.LINKER, options.PREPROCESSOR)
    back = [*unit.command.words_without(*unread), _IGNORE_UNUSED, *_NO_PASSES]
    return [
        treatment.around([*front, *_NO_PASSES, "-emit-llvm", "-o", raw]),
        [treatment.opt, passes, *tuning, raw, "-o", optimised],
        treatment.around([*back, "-c", "-x", "ir", optimised, "-o", output]),
    ]


def link_step(
    call: Call, replaced: dict[Argument, str], output: str, recipe: Recipe = STOCK
) -> list[str]:
    """The call's link, with some inputs replaced by other files and their order kept."""
    words = [call.compiler.path]
    for argument in call.command.arguments:
        if argument in replaced:
            words.append(replaced[argument])
        elif argument.role in (options.SOURCE, options.INPUT) and argument.name:
            words += ["-x", argument.name, argument.value, "-x", "none"]
        elif argument.role not in (options.OUTPUT, options.LANGUAGE, *WRITING_ROLES):
            words += argument.words
    quiet = [_IGNORE_UNUSED] if call.compiler.family == CLANG else []
    return [*words, *link_flags(call.compiler.family, recipe), *quiet, "-o", output]


def is_single_step(treatments: list[Treatment], link: Recipe) -> bool:
    """Whether the user's command with added flags does the whole job."""
    if link:
        return False
    first = treatments[0]
    command = first.unit.command
    if first.recipe.passes or any(each.recipe != first.recipe for each in treatments):
        return False
    if command.links and command.asks_for_lto:
        return False  # the flags would reach the link-time optimiser too
    is_own = first.profile or first.recipe.only(knobs.LTO, knobs.FAST_MATH, knobs.UNSAFE_MATH)
    return not is_own or not (command.links or len(treatments) > 1)


def call_steps(
    call: Call, treatments: list[Treatment], link: Recipe, scratch: str
) -> list[list[str]]:
    """Do what the call does, with each unit treated. Passing files start with ``scratch``.

    Where a linking call takes several steps, they write neither depfiles nor side files.
    """
    command = call.command
    if is_single_step(treatments, link):
        return [treatments[0].around(command.words)]
    steps = []
    objects = {}
    for index, treatment in enumerate(treatments):
        source, stem = treatment.unit.source, f"{scratch}{index}"
        objects[source] = f"{stem}.o" if command.links else command.object_of(source)
        extra = [] if command.links else _writing_options(treatment, objects[source])
        steps += object_steps(treatment, objects[source], stem, extra)
    if command.links:
        # Stock's link compiles nothing, so it has no warnings of the compiler's to give.
        steps.append(link_step(call, objects, command.outputs()[0], link) + ["-w"] * bool(link))
    return steps


def _writing_options(treatment: Treatment, output: str) -> list[str]:
    """What ``option_words`` leaves out, still naming the object in a step that makes bitcode."""
    command = treatment.unit.command
    words = [word for each in command.having(*WRITING_ROLES, options.LINKER) for word in each.words]
    if treatment.recipe.passes and depfile.is_requested(command):
        words += depfile.pinned_to(command, output)
    return words
