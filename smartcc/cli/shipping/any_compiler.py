"""The portable profile as plain options, for each compiler but the one that was tuned with.

Nothing can work out a unit's guards for a compiler that is not there. So a unit gets these options
only if it needs no guards but those that every unit gets.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from smartcc.analysis import guards, rules
from smartcc.analysis.unit_analysis import Analyst
from smartcc.driver.choosing import portable
from smartcc.toolchain import digests, knobs, lto_options, steps
from smartcc.toolchain.compiler import CLANG, GCC, SUPPORTED, Compiler
from smartcc.toolchain.pgo import profile, sample_profiles
from smartcc.toolchain.pgo.line_matching import Samples
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Call, Unit

FAT, FIRST_CLANG_WITH_FAT_OBJECTS = "-ffat-lto-objects", 18
_NEEDING_GUARDS = ("uses_floats", "has_assembly", "fortified", "defines_of_libc", "boundaries")
_RECIPE = Recipe({knobs.LEVEL: "3", knobs.LTO: "on", knobs.PGO: knobs.PORTABLE})


@dataclass(frozen=True)
class ForVersion:
    """The options for one major version of a compiler. ``lto`` is empty if it gets no LTO."""

    unit: list[str]
    lto: list[str]
    link: list[str]


@dataclass
class AnyCompiler:
    """``units`` has the sources that get the profile with each family of compilers.

    Those in ``with_lto`` also get LTO, in the links of the outputs in ``links``. ``left_out`` has
    the sources that get nothing from any other compiler.
    """

    units: dict[str, list[str]] = field(default_factory=lambda: {GCC: [], CLANG: []})
    with_lto: list[str] = field(default_factory=list)
    links: dict[str, list[str]] = field(default_factory=lambda: {GCC: [], CLANG: []})
    left_out: list[str] = field(default_factory=list)
    _samples: dict[str, list[Samples]] = field(default_factory=lambda: {GCC: [], CLANG: []})
    _hot: list[int] = field(default_factory=list)
    _stock: list[bytes] = field(default_factory=list)
    _languages: set[bool] = field(default_factory=set)

    def add_unit(
        self, name: str, unit: Unit, recipe: Recipe, counts: str, analyst: Analyst
    ) -> None:
        """Add a unit with the recipe that it ships with. May raise AnalysisFailed."""
        features, known = analyst.analyse(unit).features, guards.of(unit, analyst)
        if any(features[each] for each in _NEEDING_GUARDS) or known.no_recipe:
            self.left_out.append(name)
            return
        # clang would inline functions that a program may override.
        is_overridable = unit.may_be_interposed() and knobs.DIRECT_CALLS not in recipe.settings
        for family in [GCC] if is_overridable else [GCC, CLANG]:
            samples, hot = portable.samples(unit, counts, analyst, for_gcc=family == GCC)
            self.units[family].append(name)
            self._samples[family].append(samples)
            self._hot.append(hot)
        self._stock.append(analyst.machine_code(unit, []))
        self._languages.add(unit.is_cxx)
        if knobs.LTO in recipe.settings and not lto_options.lost_with_any(unit):
            self.with_lto.append(name)

    def add_link(self, name: str, call: Call) -> None:
        """Add a link that has LTO. Without its guards, C cannot share LTO with C++."""
        if self.with_lto and len(self._languages) == 1:
            for family in [GCC] if call.command.makes_library else [GCC, CLANG]:
                self.links[family].append(name)

    def options(self, folder: str) -> tuple[dict[str, ForVersion], dict[str, bytes]]:
        """Return the options by family and major version, and their files by path in ``folder``."""
        found, files = {}, dict[str, bytes]()
        for family in (each for each in SUPPORTED if self.units[each]):
            samples, paths = _merged(self._samples[family]), dict[str, str]()
            for major in map(str, SUPPORTED[family]):
                if (name := sample_profiles.file_name(family, major)) not in paths:
                    content = sample_profiles.content(samples, min(self._hot), family, major)
                    paths[name] = f"{digests.of_bytes(content).hex()}/{name}"
                    files[paths[name]] = content
                compiler = Compiler("", "", "", (family, major, True))
                found[f"{family}-{major}"] = self._for(compiler, f"{folder}/{paths[name]}")
        return found, files

    def _for(self, compiler: Compiler, path: str) -> ForVersion:
        family = compiler.family
        flags = steps.knob_flags(family, _RECIPE.only(knobs.PGO).settings)
        flags += rules.small_frames(compiler, lambda: self._stock)
        flags += [rules.NO_CALLOC[family], *(knobs.AS_BELOW_LEVEL_3 if family == GCC else ())]
        flags += [*knobs.for_other_inputs(compiler), *profile.sample_flags(family, path)]
        if not (self.links[family] and has_fat_objects(compiler)):
            return ForVersion(flags, [], [])
        lto = [*steps.knob_flags(family, _RECIPE.only(knobs.LTO).settings), FAT]
        link = steps.link_flags(compiler, _RECIPE.only(knobs.LTO))
        return ForVersion(flags, lto, [*link, FAT, "-O3"])


def has_fat_objects(compiler: Compiler) -> bool:
    """Return whether the compiler can make fat LTO objects.

    Those also hold machine code, which archivers and untuned links need.
    """
    return compiler.family == GCC or int(compiler.major) >= FIRST_CLANG_WITH_FAT_OBJECTS


def _merged(units: list[Samples]) -> Samples:
    """One file serves all units, so it lacks each name that stands for different functions."""
    rows = {(name, tuple(sorted(each[name].items()))) for each in units for name in each}
    uses = Counter(name for name, _ in rows)
    return {name: dict(counts) for name, counts in rows if uses[name] == 1}
