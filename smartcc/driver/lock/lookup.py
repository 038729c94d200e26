"""Looking a unit or a link up in a project's smartcc.lock."""

from __future__ import annotations

import os

from smartcc.driver.lock import macros
from smartcc.store.decisions import CheckedRecipe, LinkDecision
from smartcc.store.file_store import Memo, stamp
from smartcc.toolchain import options, paths, unity
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import UNIMPORTANT_ROLES, Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PROFILES = "smartcc.profiles"
UNITY = "{unity}"  # separates a generated unity file's options from its other members
_HARDENING = (
    *("-fstack-protector", "-fstack-clash-protection", "-fcf-protection"),
    *("-D_FORTIFY_SOURCE", "-U_FORTIFY_SOURCE"),
)


class Locked(CheckedRecipe):
    """A unit's entry in the lock in folder ``root``. ``processor`` records what native meant."""

    def __init__(self, entry: dict[str, Any], root: str) -> None:
        self.family: str = entry["compiler"].partition(" ")[0]
        self.processor: dict[str, Any] | None = entry.get("processor")
        name = entry.get("profile")
        second_compiler = Recipe.parse(entry["recipe"], self.family).second_compiler
        counts = profile.FILE_NAMES[second_compiler.partition(" ")[0] or self.family]
        super().__init__(
            entry["recipe"],
            entry.get("after_edit", ""),
            os.path.join(root, PROFILES, name, counts) if name else "",
            root,
            os.fsencode("\0".join(entry.get("inputs", ()))),
            entry.get("content", ""),
        )


def _origin(unit: Unit) -> str:
    return unity.origin(unit.path, unit.command, unit.call.folder)


def code_options(words: list[str]) -> list[str]:
    return [word for word in words if not options.leaves_code_alone(word)]


def differ_in_hardening(theirs: list[str], ours: list[str]) -> bool:
    """Return whether two lists of options differ in nothing but hardening options.

    Only the last -O option counts, because packagers also repeat the project's own level.
    """

    def rest(words: list[str]) -> tuple[list[str], list[str]]:
        kept = [word for word in code_options(words) if not word.startswith(_HARDENING)]
        levels = [word for word in kept if word.startswith("-O")]
        return [word for word in kept if word not in levels], levels[-1:]

    return rest(theirs) == rest(ours)


def closest(entries: list[dict[str, Any]], given: list[str]) -> dict[str, Any] | None:
    """Return the entry whose options differ least from the given ones."""

    def distance(entry: dict[str, Any]) -> tuple[int, bool, bool]:
        theirs, ours = code_options(entry["options"]), code_options(given)
        return len(set(theirs) ^ set(ours)), theirs != ours, entry["options"] != given

    return min(entries, key=distance, default=None)


def closest_link(entries: list[dict[str, Any]], path: str) -> dict[str, Any] | None:
    """Return the entry whose output shares the most trailing path components with ``path``.

    The entries must be for one compiler. Matching from the end lets another build folder find the
    entry too. Return None if none matches, or if two different entries match equally well.
    """
    close: dict[int, list[dict[str, Any]]] = {}
    for entry in entries:
        if common := paths.shared_ending(entry["output"], path):
            close.setdefault(common, []).append(entry)
    first, *others = close[max(close)] if close else [{}]
    is_clear = all(each | {"output": ""} == first | {"output": ""} for each in others)
    return first if first and is_clear else None


class Lock:
    """A lock file. ``fault`` says why it cannot be used. Answers are cached, as parsing is slow."""

    def __init__(self, path: str, memo: Memo) -> None:
        self.path, self.root, self._memo = path, os.path.dirname(path), memo
        self.profiles, self._stamp = os.path.join(self.root, PROFILES), stamp(path)
        self._names: dict[str, str] = {}
        self.fault: str
        self.links: list[dict[str, Any]]
        self.fault, self.links = memo.recall(("lock", path), self._head, self._stamp)
        self.overrides = {name for each in self.links for name in each.get("overrides", ())}

    def entries(self, unit: Unit) -> list[dict[str, Any]]:
        """Return the entries for the unit's source, with any compiler and options.

        Up to format 3, a generated unity file was listed under its own path.
        """
        source, own = self.source(unit), self.name(unit.path)
        if (found := self.listed(source)) or source == own:
            return found
        return [self.renamed(each, unit) for each in self.listed(own)]

    def renamed(self, entry: dict[str, Any], unit: Unit) -> dict[str, Any]:
        """Convert an old entry, listed under a generated unity file's path, to the current form."""
        given = self.options(unit)
        words = [*entry["options"], *given[given.index(UNITY) :]]
        return entry | {"source": self.source(unit), "options": words}

    def source(self, unit: Unit) -> str:
        """Return the name under which the lock lists the unit's source.

        A generated unity file is listed under its first member, as its own path depends on the
        build.
        """
        return self.name(_origin(unit))

    def units(self) -> list[dict[str, Any]]:
        return [entry for entries in self._whole()["units"].values() for entry in entries]

    def listed(self, source: str) -> list[dict[str, Any]]:
        """Return the entries under this name, with any compiler and options."""
        found: list[dict[str, Any]] = self._memo.recall(
            ("lock", self.path, source), lambda: self._whole()["units"].get(source, []), self._stamp
        )
        return found

    def links_of(self, output: str) -> list[LinkDecision]:
        """Return the decisions for this output, at most one for each compiler label."""
        found = []
        for label in {each["compiler"] for each in self.links}:
            entries = [each for each in self.links if each["compiler"] == label]
            if entry := closest_link(entries, self.name(output)):
                lto_objects = [
                    os.path.realpath(f"{self.root}/{each}") for each in entry.get("twins", ())
                ]
                found.append(LinkDecision(output, label, entry["recipe"], lto_objects or None))
        return found

    def name(self, path: str) -> str:
        if path not in self._names:  # units share most of their headers
            self._names[path] = paths.name_in(self.root, path)
        return self._names[path]

    def real(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.root, self.name(path)))

    def options(self, unit: Unit) -> list[str]:
        """Return the options that affect the code, without secrets or paths of this checkout.

        For a generated unity file, its other members follow the options, as they affect the code
        too.
        """
        places = {unit.call.folder: "{build}", self.root: "{root}"}
        # CMake spells the root as it was given, which may be through a symbolic link.
        origin = _origin(unit)
        if (spelled := origin.removesuffix("/" + self.name(origin))) != origin:
            places[spelled] = "{root}"
        words: list[str] = []
        for argument in unit.command.arguments:
            if argument.role not in UNIMPORTANT_ROLES and argument.name not in options.SEARCH_PATHS:
                words += argument.words
        if found := unity.generated(unit.path, unit.command, unit.call.folder):
            words += [UNITY, *found.members[1:], *filter(None, [found.other_text])]
        for place in sorted(filter(os.path.basename, places), key=len, reverse=True):
            words = [word.replace(place, places[place]) for word in words]
        return macros.without_values(words)

    def _head(self) -> tuple[str, list[dict[str, Any]]]:
        whole = self._whole()
        return whole["fault"], whole["links"]

    def _whole(self) -> dict[str, Any]:
        from smartcc.driver.lock import lock_file

        return self._memo.recall(
            ("whole lock", self.path), lambda: lock_file.index(self.path), self._stamp
        )
