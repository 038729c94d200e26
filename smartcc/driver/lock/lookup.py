"""Looking a unit or a link up in a project's smartcc.lock."""

from __future__ import annotations

import os

from smartcc.driver.choosing import portable
from smartcc.driver.lock import macros
from smartcc.store.decisions import CheckedRecipe, LinkDecision
from smartcc.store.file_store import Memo, stamp
from smartcc.toolchain import knobs, options, paths, unity
from smartcc.toolchain.command import Command
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import UNIMPORTANT_ROLES, Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from smartcc.commands.tools import Tools
    from smartcc.store.journal import Entry
    from smartcc.toolchain.compiler import Compiler

PROFILES = "smartcc.profiles"
UNITY = "{unity}"  # separates a generated unity file's options from its other members
_PORTABLE = f"{knobs.PGO}={knobs.PORTABLE}"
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
        path = os.path.join(root, PROFILES, name, counts) if name else ""
        if _PORTABLE in entry["recipe"]:
            path = os.path.join(root, PROFILES, profile.PORTABLE)
        super().__init__(
            entry["recipe"],
            entry.get("after_edit", ""),
            path,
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


def _for_any_python(path: str) -> str:
    """Return an extension module's path without the Python version and platform in its name."""
    start, tag, rest = path.rpartition(".cpython-")
    return start + tag if tag and rest.endswith(".so") and "/" not in rest else path


class Lock:
    """A lock file. ``fault`` says why it cannot be used. Answers are cached, as parsing is slow.

    ``portable_profile`` is the path of its counts by line, or empty if it has none.
    """

    def __init__(self, path: str, memo: Memo) -> None:
        self.path, self.root, self._memo = path, os.path.dirname(path), memo
        self.profiles, self._stamp = os.path.join(self.root, PROFILES), stamp(path)
        self._names: dict[str, str] = {}
        self.fault: str
        self.links: list[dict[str, Any]]
        counts = os.path.join(self.profiles, profile.PORTABLE)
        self.portable_profile = counts if os.path.isfile(counts) else ""
        basis = self._stamp, self.portable_profile, stamp(counts)
        self.fault, self.links, self._tuned_with = memo.recall(("lock", path), self._head, basis)
        self.overrides = {name for each in self.links for name in each.get("overrides", ())}

    def entries(self, unit: Unit) -> list[dict[str, Any]]:
        """Return the entries for the unit's source, with any compiler and options.

        Up to format 3, a generated unity file was listed under its own path.
        """
        source, own = self.source(unit), self.name(unit.path)
        if (found := self.listed(source)) or source == own:
            return found
        return [self.renamed(each, unit) for each in self.listed(own)]

    def portable_entry(self, unit: Unit, tools: Tools) -> dict[str, Any] | None:
        """Return the entry whose safe part the unit gets, if its compiler has none of its own.

        A cross compiler may have the version of the one that was tuned with, but is another.
        """
        if not self.portable_profile:
            return None
        entries, compiler = self.entries(unit), unit.compiler
        has_own = any(each["compiler"] == compiler.label for each in entries)
        if has_own and not self._is_cross(compiler, tools):
            return None
        tuned = [each for each in entries if each["compiler"] in self._tuned_with]
        return closest(tuned or entries, self.options(unit))

    def portable_link(self, output: str, compiler: Compiler, tools: Tools) -> LinkDecision | None:
        """Return the safe part of another compiler's link, if this one was not tuned with."""
        if self._was_tuned_with(compiler, tools) or not self.portable_profile:
            return None
        held = (each for each in self.links_of(output) if each.compiler in self._tuned_with)
        if found := min(held, key=lambda each: each.compiler, default=None):
            is_cross = not tools.is_for_this_machine(compiler)
            found.recipe = portable.recipe_for(found.recipe, is_cross).text
        return found

    def expected_of(self, entry: Entry, recipes: list[str], tools: Tools) -> list[str]:
        """Return the recipes of which an earlier call must have got one, given the locked ones.

        A compiler that was not tuned with, or that is gone, needs only their portable part.
        """
        if not self.portable_profile:
            return recipes
        file = tools.file_of(entry.compiler, entry.folder)
        compiler = tools.identify(file, file, Command(entry.words)) if file else None
        if compiler and self._was_tuned_with(compiler, tools):
            return recipes
        return [*recipes, *(portable.recipe_for(each, is_cross=True).text for each in recipes)]

    def _was_tuned_with(self, compiler: Compiler, tools: Tools) -> bool:
        return compiler.label in self._tuned_with and tools.is_for_this_machine(compiler)

    def _is_cross(self, compiler: Compiler, tools: Tools) -> bool:
        return compiler.label in self._tuned_with and not tools.is_for_this_machine(compiler)

    def has_outside_headers(self, unit: Unit) -> bool:
        """Whether the unit is given a folder of headers that the lock knows nothing of."""
        given = (a.value for a in unit.command.arguments if a.name in options.SEARCH_PATHS)
        return any(
            all(paths.is_outside(paths.name_in(top, path)) for top in (self.root, unit.call.folder))
            for path in map(unit.call.resolve, given)
        )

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
        found, name = [], self.name(output)
        for label in {each["compiler"] for each in self.links}:
            entries = [each for each in self.links if each["compiler"] == label]
            untagged = [each | {"output": _for_any_python(each["output"])} for each in entries]
            if entry := closest_link(entries, name) or closest_link(
                untagged, _for_any_python(name)
            ):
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

    def _head(self) -> tuple[str, list[dict[str, Any]], set[str]]:
        """Return the fault, the links, and the compilers for which a unit has a profile."""
        whole, counts = self._whole(), self.portable_profile
        if fault := whole["fault"] or (counts and portable.fault(counts, self._memo)):
            return fault, [], set()
        tuned = (each for each in self.units() if f"{knobs.PGO}=" in each["recipe"])
        return "", whole["links"], {each["compiler"] for each in tuned}

    def _whole(self) -> dict[str, Any]:
        from smartcc.driver.lock import lock_file

        return self._memo.recall(
            ("whole lock", self.path), lambda: lock_file.index(self.path), self._stamp
        )
