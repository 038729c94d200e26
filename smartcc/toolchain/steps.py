"""From recipes to the commands that build with them. The driver and the tuner both use these."""

from __future__ import annotations

import os

from smartcc.toolchain import depfile, diagnostics, knobs, options
from smartcc.toolchain.command import Argument
from smartcc.toolchain.compiler import CLANG, GCC, Compiler
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import FILE_ROLES, WRITING_ROLES, Call, Unit

_NO_PASSES = ["-Xclang", "-disable-llvm-passes"]
# The code may break the aliasing rules, or hold the loop of the program's own memset.
_AS_AT_LEVEL_1 = ("-fno-strict-aliasing", "-fno-tree-loop-distribute-patterns")
# One module with this flag keeps clang's LTO from inlining what another program may override.
_KEEPING_OVERRIDES = ("-fPIC", "-fsemantic-interposition")
_IGNORE_UNUSED = "-Qunused-arguments"
# Each function carries these, and -ffast-math on a link would change the whole process's rounding.
_NOT_FOR_LINKS = (
    *(knobs.PGO, knobs.NATIVE, knobs.FAST_MATH, knobs.UNSAFE_MATH, "tune"),
    knobs.DIRECT_CALLS,  # a link chooses that for itself
)
_FIRST_LLVM_THAT_VERIFIES_FIXPOINTS = 18
# For clang, a later -O overrides these, and its bitcode does not record them. Each is given with
# the option that tells the link-time optimiser.
_NO_VECTORS = {
    **dict.fromkeys(("-fno-vectorize", "-fno-tree-vectorize"), "-vectorize-loops=false"),
    **dict.fromkeys(("-fno-slp-vectorize", "-fno-tree-slp-vectorize"), "-vectorize-slp=false"),
}


class Treatment:
    """A recipe that fits a unit, with the profile and the ``opt`` that it needs, if any.

    With LTO it makes the unit's LTO object, which holds no machine code; ``ordinary`` makes the
    object. ``portable`` maps flags that mean something else on each machine to what they mean for a
    lock. Where a ``second_compiler`` makes the LTO object, as for another compiler's recipe, the
    object is stock. ``added`` flags are those that this very unit needs with the recipe, and
    ``for_lto_object`` those that only its LTO object needs. A ``preprocessed`` file takes the place
    of its source.
    """

    def __init__(self, unit: Unit, recipe: Recipe, profile: str = "", opt: str = "") -> None:
        self.unit, self.recipe, self.profile, self.opt = unit, recipe, profile, opt
        self.portable: dict[str, list[str]] = {}
        self.second_compiler: Treatment | None = None
        self.added: list[str] = []
        self.for_lto_object: list[str] = []
        self.preprocessed = ""

    @property
    def writes_only_code(self) -> bool:
        """Whether stock must write the unit's depfile, and the side files about its source."""
        command = self.unit.command
        # gcc would name these files after the profile: a depfile only where there is no -o.
        named = (options.SIDE_FILE,) if command.output else WRITING_ROLES
        is_renamed = self.profile and command.having(*named)
        return bool(self.preprocessed or is_renamed) and not self.second_compiler

    @property
    def unwinds(self) -> bool:
        return self.unit.has_exceptions() or "-fexceptions" in self.added + self.for_lto_object

    def input_words(self) -> list[str]:
        """The options that decide the code, and the file to compile."""
        if not self.preprocessed:
            return [*self.unit.option_words(), *self.unit.source_words()]
        quiet = [_IGNORE_UNUSED] if self.unit.compiler.family == CLANG else []
        # Expanded macros get warnings that the source does not. Only a frame's size must be heard.
        command = self.unit.command
        has_limit = diagnostics.limits_on_frames(command)
        quiet += diagnostics.without_errors(command) if has_limit else ["-w"]
        return [*self.unit.words_for_preprocessed(), *quiet, self.preprocessed]

    @property
    def has_lto_object(self) -> bool:
        """Not where the link would vectorise what the user told clang not to."""
        return knobs.LTO in self.recipe.settings and not _vector_bans(self.unit.call)

    def ordinary(self) -> Treatment:
        """The same without LTO."""
        if self.second_compiler:
            return Treatment(self.unit, STOCK)
        recipe = self.recipe.without(knobs.LTO, *knobs.FOR_LINKS)
        treatment = Treatment(self.unit, recipe, self.profile, self.opt)
        treatment.portable, treatment.added = self.portable, self.added
        treatment.preprocessed = self.preprocessed
        return treatment

    def flags(self) -> list[str]:
        """Driver flags. They go before the user's own, so that the user's win."""
        family = self.unit.compiler.family
        recipe = (
            self.recipe.without(*knobs.FOR_LINKS) if self.has_lto_object else self.ordinary().recipe
        )
        flags = knob_flags(family, recipe.settings)
        flags = [word for flag in flags for word in self.portable.get(flag, [flag])] + self.added
        flags += self.for_lto_object if self.has_lto_object else []
        if family == GCC and self.unit.command.level == "1" and self.level_flags():
            flags += _AS_AT_LEVEL_1
        if family == CLANG and knobs.PADDING in recipe.settings and self.profile:
            flags.append("-ffunction-sections")  # padding takes more than linear time in a section
        if self.profile:
            flags += knobs.for_other_inputs(self.unit.compiler)
            flags += profile.using_flags(self.unit, self.profile)
        if family == GCC and self.has_lto_object:  # without a seed, no two LTO objects are the same
            flags.append(f"-frandom-seed={os.path.basename(self.unit.path)}")
        return flags

    def level_flags(self) -> list[str]:
        """The level goes after the user's options, since the last ``-O`` counts."""
        level = self.recipe.settings.get(knobs.LEVEL, self.unit.command.level)
        return (
            []
            if level == self.unit.command.level
            else [f"-O{level}", *_vector_bans(self.unit.call)]
        )

    def around(self, words: list[str]) -> list[str]:
        return [self.unit.compiler.path, *self.flags(), *words, *self.level_flags()]


def _vector_bans(call: Call) -> list[str]:
    """The user's options that keep one of clang's vectorisers off."""
    if call.compiler.family != CLANG:
        return []
    bans: dict[str, str] = {}
    for argument in call.command.arguments:
        word = argument.words[0]
        if argument.role == options.LEVEL and argument.value not in ("", "0", "1", "g"):
            bans.clear()
        elif word in _NO_VECTORS:
            bans[_NO_VECTORS[word]] = word
        elif (opposite := word.replace("-f", "-fno-", 1)) in _NO_VECTORS:
            bans.pop(_NO_VECTORS[opposite], None)
    return list(bans.values())


def knob_flags(family: str, settings: dict[str, str]) -> list[str]:
    table = knobs.KNOBS[family]
    flags = [flag for name, value in settings.items() for flag in table[name].values[value].split()]
    needless = (knobs.NO_FUSING, *knobs.WITHOUT_FMA) if knobs.FAST_MATH in settings else ()
    return [flag for flag in flags if flag not in needless]


def link_recipe(recipes: list[Recipe]) -> Recipe:
    """What the link of units with these recipes needs: under LTO, it generates their code."""
    first = next((recipe for recipe in recipes if knobs.LTO in recipe.settings), STOCK)
    return first.without(*_NOT_FOR_LINKS)


def link_flags(compiler: Compiler, recipe: Recipe) -> list[str]:
    """All but the level. They go before the user's options, so that the user's win."""
    flags = []
    for_profiles = knobs.for_other_inputs(compiler) if recipe.generates_code else []
    words = iter([*knob_flags(compiler.family, recipe.settings), *for_profiles])
    for word in words:
        flags.append(f"-Wl,-plugin-opt={next(words)}" if word == "-mllvm" else word)
    return flags


def link_level_flags(call: Call, recipe: Recipe) -> list[str]:
    """A link keeps a level that means more than speed: -Ofast brings start-up code of its own."""
    level, command = recipe.settings.get(knobs.LEVEL), call.command
    may_change = command.level in ("1", *knobs.SPEED_LEVELS) or not command.having(options.LEVEL)
    flags = [f"-O{level}"] if level and may_change else []
    for word in _vector_bans(call) if recipe else ():
        flags += [word, f"-Wl,-plugin-opt={_NO_VECTORS[word]}"]
    may_be_overridden = command.makes_library and knobs.DIRECT_CALLS not in recipe.settings
    if knobs.LTO in recipe.settings and may_be_overridden and call.compiler.family == CLANG:
        is_cxx = any(word.startswith("-std=") and "++" in word for word in command.words)
        flags += [*_KEEPING_OVERRIDES, "-x", "c++" if is_cxx else "c", os.devnull, "-x", "none"]
    return flags


def pipeline(passes: tuple[str, ...], level: str, major: int = 0) -> str:
    stock = f"default<O{level}>"
    elements = (stock if name == knobs.DEFAULT_PIPELINE else knobs.PASSES[name] for name in passes)
    text = ",".join(elements)
    if major >= _FIRST_LLVM_THAT_VERIFIES_FIXPOINTS:
        text = text.replace("(instcombine)", "(instcombine<no-verify-fixpoint>)")
    return f"-passes={text}"


def object_steps(
    treatment: Treatment, output: str, scratch: str, extra: list[str]
) -> list[list[str]]:
    """Compile one unit to ``output``. Only the ``extra`` options write any other lasting file."""
    unit, recipe = treatment.unit, treatment.recipe
    # A linking command's options are handed to steps that have no use for some of them.
    quiet = [_IGNORE_UNUSED] if unit.compiler.family == CLANG and unit.command.links else []
    front = [*treatment.input_words(), *quiet, *extra, "-c"]
    if not recipe.passes:
        return [treatment.around([*front, "-o", output])]
    raw, optimised = f"{scratch}.bc", f"{scratch}.opt.bc"
    flags = treatment.flags()
    tuning = [flags[index + 1] for index, flag in enumerate(flags) if flag == "-mllvm"]
    level = recipe.settings.get(knobs.LEVEL) or str(unit.command.level)
    passes = pipeline(recipe.passes, level, int(unit.compiler.major))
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
    words = [call.compiler.path, *link_flags(call.compiler, recipe)]
    for argument in call.command.arguments:
        if argument in replaced:
            words.append(replaced[argument])
        elif argument.role in (options.SOURCE, options.INPUT) and argument.name:
            words += ["-x", argument.name, argument.value, "-x", "none"]
        elif argument.role not in (options.OUTPUT, options.LANGUAGE, *WRITING_ROLES):
            words += argument.words
    quiet = [_IGNORE_UNUSED] if call.compiler.family == CLANG else []
    return [*words, *link_level_flags(call, recipe), *quiet, "-o", output]


def is_single_step(treatments: list[Treatment], link: Recipe) -> bool:
    """Whether the user's command with added flags makes the ordinary objects and links them."""
    if link:
        return False
    first = treatments[0].ordinary()
    command = first.unit.command
    kinds = {(each.recipe, *each.added) for each in map(Treatment.ordinary, treatments)}
    if first.recipe.passes or len(kinds) > 1 or any(each.writes_only_code for each in treatments):
        return False
    if command.links and command.asks_for_lto:
        return False  # the flags would reach the link-time optimiser too
    if command.links and (command.makes_library or any(each.unit.is_cxx for each in treatments)):
        return False  # its objects' symbols are compared with stock's before the link
    is_own = first.profile or first.recipe.only(knobs.FAST_MATH, knobs.UNSAFE_MATH)
    return not is_own or not (command.links or len(treatments) > 1)


def call_steps(
    call: Call, treatments: list[Treatment], link: Recipe, scratch: str
) -> list[list[str]]:
    """Do what the call does, with each unit treated but no LTO objects. Passing files start
    ``scratch``.

    Where a linking call takes several steps, they write neither depfiles nor side files.
    """
    command = call.command
    if is_single_step(treatments, link):
        return [treatments[0].ordinary().around(command.words)]
    steps = []
    objects = object_paths(call, scratch)
    for index, treatment in enumerate(treatments):
        output = objects[treatment.unit.source]
        extra = [] if command.links else _writing_options(treatment, output)
        steps += object_steps(treatment.ordinary(), output, f"{scratch}{index}", extra)
    if command.links:
        recipe = STOCK if knobs.LTO in link.settings else link
        steps.append(link_step(call, objects, command.outputs()[0], recipe))
    return steps


def object_paths(call: Call, scratch: str) -> dict[Argument, str]:
    """Where ``call_steps`` leaves the object of each source, if it compiles them apart."""
    command = call.command
    return {
        source: f"{scratch}{index}.o" if command.links else command.object_of(source)
        for index, source in enumerate(command.sources)
    }


def _writing_options(treatment: Treatment, output: str) -> list[str]:
    """What ``option_words`` leaves out, still naming the object in a step that makes bitcode."""
    command = treatment.unit.command
    if treatment.writes_only_code:
        return [w for w in command.words if w.startswith(options.SPLITS_DEBUG_INFORMATION)]
    words = [word for each in command.having(*WRITING_ROLES, options.LINKER) for word in each.words]
    if treatment.recipe.passes and depfile.is_requested(command):
        words += depfile.pinned_to(command, output)
    return words
