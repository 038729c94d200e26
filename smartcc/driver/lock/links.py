"""What a lock file should hold for a project's links."""

from __future__ import annotations

import os
from dataclasses import dataclass

from smartcc.driver.lock.lock_file import Entry, key_of
from smartcc.driver.lock.lookup import closest_link
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe


@dataclass(frozen=True)
class BuiltLink:
    """A link that the project's build ran.

    ``output`` is its path in the project, and ``sources`` are the sources of its own objects.
    ``choices`` holds its recipe, and perhaps its LTO objects, if they are newer than the lock's.
    """

    output: str
    compiler: str
    sources: frozenset[str]
    choices: Entry | None


def entries(had: list[Entry], built: list[BuiltLink], units: list[Entry]) -> list[Entry]:
    """Return the link entries that the lock should hold.

    An output is listed by its file name alone, unless it must be told apart from another of that
    name.
    """
    groups: dict[tuple[str, str], list[BuiltLink]] = {}
    for link in built:
        groups.setdefault((os.path.basename(link.output), link.compiler), []).append(link)
    kept = {key_of(entry): entry for entry in had}
    for (name, compiler), group in groups.items():
        if any(link.choices for link in group):
            old = [
                e for e in had if (os.path.basename(e["output"]), e["compiler"]) == (name, compiler)
            ]
            new = _of_one_name(old, group, _with_lto(units, compiler))
            kept = {key: e for key, e in kept.items() if e not in old} | {key_of(e): e for e in new}
    found = [_restricted(entry, _with_lto(units, entry["compiler"])) for entry in kept.values()]
    named = {os.path.basename(entry["output"]) for entry in found if entry["recipe"]}
    return [entry for entry in found if os.path.basename(entry["output"]) in named]


def _of_one_name(old: list[Entry], group: list[BuiltLink], with_lto: set[str]) -> list[Entry]:
    """Return the entries for outputs that share a file name.

    Links of the same sources in different build folders count as the same program.
    """
    same = {link.sources: link.choices for link in group if link.choices}
    found, elsewhere = [], list(old)
    for link in (each for each in group if each.choices or each.sources):
        had = closest_link(old, link.output)
        elsewhere = [entry for entry in elsewhere if entry is not had]
        choices = link.choices or same.get(link.sources) or had or {"recipe": ""}
        found.append(
            _restricted(choices | {"output": link.output, "compiler": link.compiler}, with_lto)
        )
    short = [entry | {"output": os.path.basename(entry["output"])} for entry in found]
    return short[:1] if not elsewhere and all(e == short[0] for e in short) else elsewhere + found


def _with_lto(units: list[Entry], compiler: str) -> set[str]:
    ours = (entry for entry in units if entry["compiler"] == compiler)
    return {entry["source"] for entry in ours if f"{knobs.LTO}=" in entry["recipe"]}


def _restricted(entry: Entry, with_lto: set[str]) -> Entry:
    """Restrict a link's entry to the LTO objects that the locked units still provide.

    The entry lists them, under the key ``twins``, unless it takes them all.
    """
    lto_objects, rest = with_lto.intersection(entry.get("twins", with_lto)), dict(entry)
    rest.pop("twins", None)
    if f"{knobs.LTO}=" not in entry["recipe"] or lto_objects == with_lto != set():
        return rest
    recipe = Recipe.parse(entry["recipe"], entry["compiler"].partition(" ")[0])
    return rest | (
        {"twins": sorted(lto_objects)} if lto_objects else {"recipe": recipe.standalone.text}
    )
