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
# Code written for -O1 may break the aliasing rules, or hold the loop of the program's own memset.
_AS_AT_LEVEL_1 = ("-fno-strict-aliasing", "-fno-tree-loop-distribute-patterns")
# One module with this flag keeps clang's LTO from inlining what another program may override.
_KEEPING_OVERRIDES = ("-fPIC", "-fsemantic-interposition")
_IGNORE_UNUSED = "-Qunused-arguments"
# A link is not given these knobs. Each function already records them, and -ffast-math on a link
# would change the whole process's rounding.
_NOT_FOR_LINKS = (
    *(knobs.PGO, knobs.NATIVE, knobs.FAST_MATH, knobs.UNSAFE_MATH, "tune"),
    knobs.DIRECT_CALLS,  # a link chooses that for itself
)
_FIRST_LLVM_THAT_VERIFIES_FIXPOINTS = 18
# For clang, a later -O overrides these options, and its bitcode does not record them. Each maps to
# the option that tells the link-time optimiser the same.
_NO_VECTORS = {
    **dict.fromkeys(("-fno-vectorize", "-fno-tree-vectorize"), "-vectorize-loops=false"),
    **dict.fromkeys(("-fno-slp-vectorize", "-fno-tree-slp-vectorize"), "-vectorize-slp=false"),
}


class Treatment:
    """A recipe that fits a unit, with the profile and the ``opt`` that it needs, if any.

    With LTO, a treatment makes the unit's LTO object, which holds no machine code, and
    ``ordinary()`` gives the treatment that makes its ordinary object. Where there is an
    ``lto_treatment``, as for another compiler's recipe or at high effort, that one makes the LTO
    object, and the ordinary object is stock.

    ``portable`` maps each flag whose meaning depends on the machine to the flags that a lock file
    gives in its place. ``added`` holds the flags that this unit needs with the recipe, and
    ``lto_flags`` those that only its LTO object needs. If ``preprocessed`` is set, that file
    is compiled in place of the source.
    """

    def __init__(self, unit: Unit, recipe: Recipe, profile: str = "", opt: str = "") -> None:
        self.unit, self.recipe, self.profile, self.opt = unit, recipe, profile, opt
        self.portable: dict[str, list[str]] = {}
        self.lto_treatment: Treatment | None = None
        self.added: list[str] = []
        self.lto_flags: list[str] = []
        self.preprocessed = ""

    @property
    def writes_only_code(self) -> bool:
        """Whether stock's compile must write the depfile and the side files about the source."""
        command = self.unit.command
        # gcc would name side files after the profile, and also the depfile if there is no -o.
        named = (options.SIDE_FILE,) if command.output else WRITING_ROLES
        is_renamed = self.profile and command.having(*named)
        return bool(self.preprocessed or is_renamed) and not self.lto_treatment

    @property
    def unwinds(self) -> bool:
        return self.unit.has_exceptions() or "-fexceptions" in self.added + self.lto_flags

    def input_words(self) -> list[str]:
        """The options that decide the code, and the file to compile."""
        if not self.preprocessed:
            return [*self.unit.option_words(), *self.unit.source_words()]
        quiet = [_IGNORE_UNUSED] if self.unit.compiler.family == CLANG else []
        # Expanded macros get warnings that the source does not, so warnings are turned off unless
        # the user limits the size of stack frames.
        command = self.unit.command
        has_limit = diagnostics.limits_on_frames(command)
        quiet += diagnostics.without_errors(command) if has_limit else ["-w"]
        return [*self.unit.words_for_preprocessed(), *quiet, self.preprocessed]

    @property
    def has_lto_object(self) -> bool:
        """Whether the treatment makes an LTO object.

        It makes none if the user turned off one of clang's vectorisers, since the link would
        vectorise the code anyway.
        """
        return knobs.LTO in self.recipe.settings and not _vector_bans(self.unit.call)

    def ordinary(self) -> Treatment:
        """Return the treatment that makes the ordinary object, which is this one without LTO."""
        if self.lto_treatment:
            return Treatment(self.unit, STOCK)
        recipe = self.recipe.without(knobs.LTO, *knobs.FOR_LINKS)
        treatment = Treatment(self.unit, recipe, self.profile, self.opt)
        treatment.portable, treatment.added = self.portable, self.added
        treatment.preprocessed = self.preprocessed
        return treatment

    def flags(self) -> list[str]:
        """Return the recipe's compiler flags. They go before the user's, so that the user's win."""
        family = self.unit.compiler.family
        recipe = (
            self.recipe.without(*knobs.FOR_LINKS) if self.has_lto_object else self.ordinary().recipe
        )
        flags = knob_flags(family, recipe.settings)
        flags = [word for flag in flags for word in self.portable.get(flag, [flag])] + self.added
        flags += self.lto_flags if self.has_lto_object else []
        if family == GCC and self.unit.command.level == "1" and self.level_flags():
            flags += _AS_AT_LEVEL_1
        if family == CLANG and knobs.PADDING in recipe.settings and self.profile:
            flags.append("-ffunction-sections")  # padding takes more than linear time in a section
        if self.profile:
            flags += knobs.for_other_inputs(self.unit.compiler)
            flags += profile.using_flags(self.unit, self.profile)
        if family == GCC and self.has_lto_object:  # the seed makes LTO objects reproducible
            flags.append(f"-frandom-seed={os.path.basename(self.unit.path)}")
        return flags

    def level_flags(self) -> list[str]:
        """Return the flags for the level. They go after the user's, as the last ``-O`` wins."""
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
    """Return the recipe for linking units with these recipes. Under LTO it generates their code."""
    first = next((recipe for recipe in recipes if knobs.LTO in recipe.settings), STOCK)
    return first.without(*_NOT_FOR_LINKS)


def link_flags(compiler: Compiler, recipe: Recipe) -> list[str]:
    """Return a link's flags, except the level. They go before the user's, so the user's win."""
    flags = []
    for_profiles = knobs.for_other_inputs(compiler) if recipe.generates_code else []
    words = iter([*knob_flags(compiler.family, recipe.settings), *for_profiles])
    for word in words:
        flags.append(f"-Wl,-plugin-opt={next(words)}" if word == "-mllvm" else word)
    return flags


def link_level_flags(call: Call, recipe: Recipe) -> list[str]:
    """Return the flags that go after the user's options in a link, starting with the level.

    A level that means more than speed is kept. For example, -Ofast adds start-up code of its own.
    """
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
    """Return the commands that compile one unit to ``output``.

    They write no other lasting file unless the ``extra`` options ask for one.
    """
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
    """Return the call's link command, with some inputs replaced and their order kept."""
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
    """Return commands that do what the call does, with each unit's treatment applied.

    They make no LTO objects. The paths of temporary files start with ``scratch``. If a linking call
    takes several steps, they write neither depfiles nor side files.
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
    """Return the options that write depfiles and side files, which ``option_words`` leaves out.

    In a step that makes bitcode, they still name the depfile and its target after the object.
    """
    command = treatment.unit.command
    if treatment.writes_only_code:
        return [w for w in command.words if w.startswith(options.SPLITS_DEBUG_INFORMATION)]
    words = [word for each in command.having(*WRITING_ROLES, options.LINKER) for word in each.words]
    if treatment.recipe.passes and depfile.is_requested(command):
        words += depfile.pinned_to(command, output)
    return words
