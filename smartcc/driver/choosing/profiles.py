"""Reduces a stored profile to the counts that fit a unit's code and can be trusted.

A function whose counts are left out is compiled as if there were no profile.
"""

from __future__ import annotations

import os

from smartcc.analysis.unit_analysis import AnalysisFailed, Analyst
from smartcc.commands.tools import Tools
from smartcc.driver.choosing import portable, profile_flags
from smartcc.errors import complaint
from smartcc.store.file_store import stamp, write_whole
from smartcc.toolchain import digests, files, knobs
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.steps import Treatment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import Any

    from smartcc.toolchain.pgo.layout import Layout

    # Each function's highest count, the functions that ran too little, and a function that returns
    # the profile's content without the given functions.
    _Counts = tuple[dict[str, int], set[str], Callable[[Collection[str]], bytes]]

# Spare counters allow for edits, which smartcc cannot see in a build that uses `smartcc flags`.
_SPARE_SITES = 64


def usable(treatment: Treatment, path: str, analyst: Analyst) -> tuple[str, list[str]]:
    """Return the path of the reduced profile, and the flags that the unit needs with it.

    The treatment must have no profile yet. May raise AnalysisFailed.
    """
    memo, early = analyst.tools.memo, early_part(treatment)
    # The tuner, the KD and a lock hold one profile at different paths, and share the answer.
    digest = memo.recall(
        ("profile's digest", path), lambda: digests.of_bytes(files.content(path)), stamp(path)
    )
    key = ("usable profile", *path.split(os.sep)[-2:], *_key(early))
    basis = analyst.analyse(early.unit).content, digest
    found, is_busy, known_basis = memo.get(key) or ("", False, None)
    if known_basis != basis or not os.path.exists(found):
        found, is_busy = _work_out(early, path, analyst)
        memo.put(key, (found, is_busy, basis))
    was_measured = "unroll" in treatment.recipe.settings  # only a search chooses that
    return found, profile_flags.flags(early.unit, analyst.tools, is_busy or was_measured)


def listed(path: str) -> dict[str, Any] | None:
    """Return the ``spelling`` and ``functions`` that were recorded with gcc's profile, if any."""
    import json

    if not os.path.isfile(listing := os.path.join(os.path.dirname(path), profile.FUNCTIONS)):
        return None
    with open(listing, "rb") as file:
        return dict(json.load(file))


def layout_of(treatment: Treatment, analyst: Analyst, counting: tuple[bytes, ...] = ()) -> Layout:
    """Return the layout of the counters that gcc now expects.

    The treatment must have no profile. ``counting`` may hold the notes and the content of the
    unit's instrumented object, which save a compile both now and in later calls.
    """
    from smartcc.toolchain.pgo import layout

    tools, early = analyst.tools, early_part(treatment)

    content = analyst.analyse(early.unit).content
    if counting:
        tools.memo.put(("notes", *_key(early)), (counting[0], content))

    def work_out() -> Layout:
        if counting and not profile.splits_debug_information(early.unit):
            return layout.of_object(*counting)
        write_whole(dump := tools.scratch.path("counters.dump"), b"")  # no code, no dump
        notes = notes_of(early, tools, more=[f"-fdump-ipa-profile={dump}"])
        return layout.of_dump(notes, files.content(dump).decode(errors="replace"))

    key = ("layout of counters", *_key(early))
    return tools.memo.recall(key, work_out, content)


def noted(early: Treatment, analyst: Analyst) -> bytes:
    """Return gcc's notes file for the unit, which a compile with counters has often left."""
    notes, content = analyst.tools.memo.get(("notes", *_key(early))) or (b"", None)
    is_current = content == analyst.analyse(early.unit).content
    return notes if is_current else notes_of(early, analyst.tools)


def notes_of(
    treatment: Treatment, tools: Tools, naming: list[str] | None = None, more: Collection[str] = ()
) -> bytes:
    """Return gcc's notes file for the unit as it is now. The treatment must have no profile."""
    unit, notes = treatment.unit, tools.scratch.path(profile.NOTES)
    words = [*treatment.input_words(), *profile.noting_flags(unit, notes, naming), *more]
    if (result := tools.scratch.run(treatment.around(words))).status:
        raise AnalysisFailed(f"{unit.source.value} does not compile{complaint(result.stderr)}")
    return files.content(notes)


def early_part(treatment: Treatment) -> Treatment:
    """Keep only the choices that decide which counters exist, so recipes share cached answers."""
    early, table = treatment.ordinary(), knobs.KNOBS[treatment.unit.compiler.family]
    early.recipe = early.recipe.only(*(name for name in early.recipe.settings if table[name].early))
    return early


def _key(early: Treatment) -> list[str]:
    unit, text = early.unit, "rewritten" if early.preprocessed else "as it is"
    return [*unit.key(), profile.spelling(unit), profile.base_name(unit), *early.around([text])]


def _work_out(early: Treatment, path: str, analyst: Analyst) -> tuple[str, bool]:
    """Write the reduced profile. Return its path, and whether its counts can guide unrolling."""
    from smartcc.driver.choosing import misleading
    from smartcc.toolchain.recipe import Recipe

    unit, tools = early.unit, analyst.tools
    reader, kind = _for_gcc if unit.compiler.family == GCC else _for_clang, "on"
    parent, name = path.split(os.sep)[-2:]
    if profile.is_portable(path):
        from smartcc.toolchain.pgo import sample_profiles

        reader, kind = _for_any, knobs.PORTABLE
        name = sample_profiles.file_name(unit.compiler.family, unit.compiler.major)
    busiest, brief, content_without = reader(early, path, analyst)

    def path_without(names: Collection[str]) -> str:
        content = content_without(brief.union(names))
        folder = tools.memo.folder_for(("profile", digests.of_bytes(content).hex()))
        # Keep the name of the profile's folder, because that identifies the profile.
        if not stamp(written := os.path.join(folder, parent, name)):
            os.makedirs(os.path.dirname(written), exist_ok=True)
            write_whole(written, content)
        if not stamp(sought := profile.sought_at(unit, written)):
            os.makedirs(os.path.dirname(sought), exist_ok=True)
            write_whole(sought, content)
        return written

    guided = early.ordinary()
    guided.recipe = Recipe(early.recipe.settings | {knobs.PGO: kind})
    is_busy = max(busiest.values(), default=0) >= profile.BUSY_COUNT
    guided.added = early.added + profile_flags.flags(unit, tools, is_busy)
    ran = {name for name, count in busiest.items() if count}
    misled = misleading.functions(guided, ran, ran - brief, path_without, analyst)
    return path_without(misled), is_busy


def _brief(busiest: dict[str, int], of_program: int) -> set[str]:
    """Return the functions that ran too little for their counts to be used."""
    return {name for name, count in busiest.items() if profile.is_brief(count, of_program)}


def _for_any(early: Treatment, path: str, analyst: Analyst) -> _Counts:
    """A portable profile has no brief functions."""
    from smartcc.toolchain.pgo import sample_profiles

    family, major = early.unit.compiler.family, early.unit.compiler.major
    samples, hot = portable.samples(early.unit, path, analyst, for_gcc=family == GCC)

    def content_without(names: Collection[str]) -> bytes:
        kept = {name: counts for name, counts in samples.items() if name not in names}
        return sample_profiles.content(kept, hot, family, major)

    busiest = {name: max(row.runs for row in rows.values()) for name, rows in samples.items()}
    return busiest, set(), content_without


def _for_gcc(early: Treatment, path: str, analyst: Analyst) -> _Counts:
    from smartcc.toolchain.pgo import gcda, layout

    expected, counts = layout_of(early, analyst), files.content(path)
    ids = {name: number for name, (number, _, _) in expected.items()}
    if (then := listed(path)) and then["functions"] != ids:
        counts = gcda.relocated(counts, then["functions"], ids)
    counts = layout.fitted(counts, expected, _SPARE_SITES)
    by_id = gcda.busiest(counts)
    busiest = {name: by_id[number] for name, number in ids.items() if number in by_id}
    return (
        busiest,
        _brief(busiest, gcda.busiest_of_program(counts)),
        lambda names: gcda.without(counts, {ids[name] for name in names}),
    )


def _for_clang(early: Treatment, path: str, analyst: Analyst) -> _Counts:
    """clang's profile covers the whole program, so units that omit the same counts share a file."""
    from smartcc.toolchain.pgo import profdata

    counts, prefix = files.content(path), f"{os.path.basename(early.unit.path)}:"
    busiest = profdata.busiest(counts)
    stored_names = {name.removeprefix(prefix): name for name in sorted(busiest, key=len)}
    brief = _brief(busiest, max(busiest.values(), default=0))
    return (
        {name: busiest[stored] for name, stored in stored_names.items()},
        {name for name, stored in stored_names.items() if stored in brief},
        lambda names: profdata.without(counts, brief.union(stored_names[n] for n in names)),
    )
