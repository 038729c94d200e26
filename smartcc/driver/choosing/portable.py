"""The portable profile as a unit gets it, and the part of a recipe that any compiler may have."""

from __future__ import annotations

import os

from smartcc.store.file_store import Memo, stamp
from smartcc.toolchain import files, knobs
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.recipe import STOCK, Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from smartcc.analysis.unit_analysis import Analyst
    from smartcc.toolchain.pgo.line_counts import LineCounts
    from smartcc.toolchain.pgo.line_matching import Samples
    from smartcc.toolchain.pgo.outlines import SourceFunction
    from smartcc.toolchain.unit import Unit

_FOR_ANY_TARGET = (f"{knobs.LEVEL}=3", f"{knobs.LTO}=on", f"{knobs.DIRECT_CALLS}=on")
_FOR_THIS_TARGET = (
    *(f"{knobs.PADDING}=on", f"{knobs.FAST_PATHS}=on"),
    f"{knobs.MALLOC}={knobs.SMALL_BLOCKS}",
)


def recipe_for(text: str, is_cross: bool) -> Recipe:
    """Return the part of another compiler's recipe that is safe on untested code.

    Its profile becomes the portable one. A recipe that optimises for size has no such part.
    """
    given = dict(word.partition("=")[::2] for word in text.split())
    if given.get(knobs.LEVEL, "3") not in knobs.SPEED_LEVELS:
        return STOCK
    safe = _FOR_ANY_TARGET if is_cross else (*_FOR_ANY_TARGET, *_FOR_THIS_TARGET)
    kept = {name: value for name, value in given.items() if f"{name}={value}" in safe}
    return Recipe(kept | ({knobs.PGO: knobs.PORTABLE} if knobs.PGO in given else {}))


def suits(unit: Unit) -> bool:
    """clang cannot link it with its own kind of profile, and the user's LTO might bring both."""
    return unit.compiler.family == GCC or not unit.command.asks_for_lto


def fault(path: str, memo: Memo) -> str:
    """Return why the profile cannot be read, with its path and the line, or "" if it can."""
    return _split(path, memo)[0]


def _split(path: str, memo: Memo) -> tuple[str, int, dict[str, bytes]]:
    """Return any fault, the least hot count, and the profile of each file by itself.

    A unit then parses only the files that it has.
    """

    def work_out() -> tuple[str, int, dict[str, bytes]]:
        from itertools import groupby

        from smartcc.toolchain.pgo import line_counts

        try:
            whole = line_counts.read(path)
        except OSError as error:
            return f"{path}: {error.strerror}", 0, {}
        except ValueError as error:
            return str(error), 0, {}
        groups = groupby(whole.functions, lambda each: each.file)
        texts = {name: line_counts.LineCounts(group, whole.hot).text() for name, group in groups}
        return "", whole.hot, texts

    return memo.recall(("portable profile", path), work_out, stamp(path))


def of_files(path: str, names: Iterable[str], memo: Memo) -> LineCounts:
    """Return the part of a profile that is about these files. May raise AnalysisFailed."""
    from smartcc.analysis.unit_analysis import AnalysisFailed
    from smartcc.toolchain.pgo import line_counts

    cause, hot, texts = _split(path, memo)
    if cause:
        raise AnalysisFailed(cause)
    wanted = texts.keys() & map(os.path.basename, names)
    parts = (line_counts.parse(texts[name], path) for name in wanted)
    return line_counts.LineCounts((each for part in parts for each in part.functions), hot)


def samples(unit: Unit, path: str, analyst: Analyst, for_gcc: bool) -> tuple[Samples, int]:
    """Return the counts that fit the unit's functions, and the least hot count.

    gcc finds no counts for code that it must inline early, and would take that for cold. So a
    function with much of it gets none. May raise AnalysisFailed.
    """
    from smartcc.toolchain.pgo import line_matching

    listed = outline(unit, analyst, inlines=for_gcc)
    functions = [each for each in listed if not each.has_foreign_code]
    stored = of_files(path, {each.file for each in functions}, analyst.tools.memo)
    texts = line_matching.texts_in(unit.call.folder)
    return line_matching.samples(functions, stored, texts), stored.hot


def changed(unit: Unit, path: str, analyst: Analyst) -> list[str]:
    """Return the unit's functions whose counts no longer fit them. May raise AnalysisFailed."""
    listed = outline(unit, analyst, inlines=False)
    stored = of_files(path, {each.file for each in listed}, analyst.tools.memo).functions
    counted = {(each.file, each.name) for each in stored}
    names = {
        each.symbol for each in listed if (os.path.basename(each.file), each.symbol) in counted
    }
    return sorted(names - samples(unit, path, analyst, for_gcc=False)[0].keys())


def outline(unit: Unit, analyst: Analyst, inlines: bool) -> list[SourceFunction]:
    """Return the unit's functions as its compiler sees them. May raise AnalysisFailed."""
    from smartcc.analysis.unit_analysis import AnalysisFailed
    from smartcc.errors import complaint
    from smartcc.toolchain.pgo import outlines

    family, scratch = unit.compiler.family, analyst.tools.scratch

    def work_out() -> list[dict[str, object]]:
        path = scratch.path(f"{os.urandom(4).hex()}.outline")
        words = [*outlines.with_real_paths(unit.option_words()), *unit.source_words()]
        done = scratch.run(
            [unit.compiler.path, *words, *outlines.listing_flags(family, path, inlines)]
        )
        if done.status:
            raise AnalysisFailed(f"{unit.source.value} does not compile{complaint(done.stderr)}")
        content = files.content(path)
        os.unlink(path)
        return list(map(vars, outlines.listed(family, content)))

    key = ("outline", str(inlines and family == GCC), *unit.key())  # clang has one listing
    found = analyst.tools.memo.recall(key, work_out, analyst.analyse(unit).content)
    return [outlines.SourceFunction(**each) for each in found]  # type: ignore[arg-type]
