"""A project under a folder: the outputs that its users get, and the programs of its tests."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.link.inputs import first_bytes, input_file
from smartcc.measure import tree
from smartcc.measure.suites import finding, make
from smartcc.measure.suites.make import BuildCommand
from smartcc.measure.suites.suite import Suite
from smartcc.rebuild.discovery import Finder
from smartcc.rebuild.project import Archive, Link, Project
from smartcc.rebuild.replay import Replay
from smartcc.store.journal import Entry
from smartcc.toolchain import digests, options, unity
from smartcc.toolchain.naming import is_bundled, is_for_tests
from smartcc.toolchain.unit import Unit

_PROBES = re.compile(r"/(CMakeFiles/(\d[^/]*|CMakeTmp|CMakeScratch|_CMake\w*)|meson-private)/")
_SYSTEM_LIBRARIES = re.compile(r"(/usr)?/lib(32|64)?/")
_SAME_SOURCES = 0.8


class Layout:
    """The links and archives that smartcc has built under a folder.

    ``outputs`` are the links that users get, and ``archives`` are the static libraries for users
    that have further units. ``test_programs`` are the other links that ran and that hold some of
    that code. ``places`` maps each path at which the tests or the user may find a link's file to
    that link. If several compilers were used, only that of the newest link counts, and
    ``other_compilers`` has the rest.
    """

    def __init__(self, folder: str, replay: Replay, programs: Collection[str] = ()) -> None:
        """The ``programs`` are outputs, whatever they are called and wherever they are."""
        self.folder, self._finder, self._programs = folder, Finder(replay), {*programs}
        self._installations = finding.Installations()
        self._entries = self._entries_now()
        found = self._links(self._entries)
        for path in sorted(self._programs - {link.path for link in found}):
            found += self._finder.project(path).links
        if not self._entries and not found:
            raise SmartccError(
                f"smartcc has built nothing under {folder}; build there with CC=smartcc first, or "
                "go to the build folder."
            )
        found = list({link.path: link for link in found}.values())
        labels = [link.call.compiler.label for link in sorted(found, key=self._age)]
        self.other_compilers = set(labels) - set(labels[-1:])
        self._known = [k for k in found if k.call.compiler.label not in self.other_compilers]
        own = Counter(unit for link in self._known for unit in link.units)
        self._has_own_code = not all(self._is_in_dependency(k.path, k.units) for k in self._known)
        wanted = [k for k in self._known if not self._is_bundled(k) and self._is_for_users(k, own)]
        needed = self._libraries_of(wanted)
        self.outputs = [k for k in self._known if k in wanted or k in needed]
        self.places = {link.path: link for link in self.outputs}
        self.test_programs: list[Link] = []
        self.removed_programs: list[str] = []  # test programs that the tests removed after use
        self.archives = self._archives(self._known)

    @property
    def project(self) -> Project:
        return Project([*self.outputs, *self.test_programs], self._finder.left_out_none)

    @property
    def parts(self) -> dict[str, list[Unit]]:
        """The units of each output and archive."""
        return {link.path: link.units for link in self.outputs} | self.archives

    @property
    def units(self) -> list[Unit]:
        return list(dict.fromkeys(unit for each in self.parts.values() for unit in each))

    @property
    def copies(self) -> dict[Unit, Unit]:
        """Map each of the tests' own compiles of a source to the output's unit for that source."""
        units = set(self.units)
        by_source = {source_of(unit): unit for unit in self.units}
        theirs = (unit for link in self.test_programs for unit in link.units if unit not in units)
        return {u: by_source[source_of(u)] for u in theirs if source_of(u) in by_source}

    @property
    def links_to_watch(self) -> list[str]:
        """The paths of links, one of which is made anew whenever the users' code changes."""
        return [link.path for link in self.outputs or self._known]

    @cached_property
    def build(self) -> BuildCommand:
        """The build command that linked the most outputs."""
        paths = set(self.links_to_watch)
        texts = Counter(e.build for e in self._entries.values() if e.output in paths and e.build)
        return BuildCommand.parse(max(texts, key=texts.__getitem__, default=""))

    def suites(self) -> list[Suite]:
        libraries = (link.path for link in self.outputs if link.is_library)
        has_extension = any(b"\0PyInit_" in Path(each).read_bytes() for each in libraries)
        folders = {entry.folder for entry in self._entries.values()}
        objects = {unit.output() for link in self._known for unit in link.units}
        return finding.suites(self.folder, folders, objects, self.build, has_extension)

    def require_units(self) -> None:
        if self.units:
            return
        if self._known:
            raise SmartccError(
                f"all that was linked under {self.folder} belongs to tests; name a program and its "
                "workload, as in: smartcc tune -- ./app input.txt"
            )
        advice = self._finder.advice
        if self._finder.left_out_none:
            advice += "; if the build removes its files, as Cargo and pip do, use `smartcc build`"
        raise SmartccError(f"nothing under {self.folder} can be tuned: {advice}.")

    def is_installed(self, link: Link) -> bool | None:
        """Whether the build system installs a link's file, or None if it does not say."""
        return self._is_installed(link.path, link.call.folder, _direct_units(link) or link.units)

    def add_tests(self, loaded: Collection[str]) -> None:
        """Add the test programs, after the tests have run and have ``loaded`` these files.

        A program that they link, run and remove counts too, if its sources are still there.
        """
        self._finder.look_again()
        now = self._entries_now()
        new = {path: e for path, e in now.items() if e.started != self._started(path)}
        others = self._links({p: e for p, e in new.items() if p not in self.places})
        removed = filter(None, (self._finder.removed_link_of(new[p]) for p in loaded if p in new))
        ours = {source_of(unit) for link in self._known for unit in link.units}
        for link in (each for each in removed if each.path not in self.places):
            if link.units and all(os.path.isfile(unit.path) for unit in link.units):
                others.append(link)
            if not ours.isdisjoint(map(source_of, link.units)):
                self.removed_programs.append(link.path)
        links = {link.path: link for link in (*self._known, *others)}
        for path, link in self._copies_among(loaded, links.values()).items():
            meant = (k for k in (link, *self.outputs) if k in self.outputs and _stands_for(link, k))
            self.places[path] = next(meant, link)
        ran = [k for k in dict.fromkeys(self.places.values()) if k not in self.outputs]
        self.archives = self._archives(ran)
        sources = set(map(source_of, self.units))
        self.test_programs = [k for k in ran if not sources.isdisjoint(map(source_of, k.units))]
        self.keep(self.outputs + self.test_programs)

    def add_copies(self) -> None:
        self.places |= self.copies_in_the_folder()

    def copies_in_the_folder(self) -> dict[str, Link]:
        """The outputs' files, and those that the build has copied under other names."""
        paths = (os.path.join(self.folder, name) for name in tree.snapshot(self.folder, ()))
        return self._copies_among([p for p in paths if os.access(p, os.X_OK)], self.outputs)

    def keep(self, links: Collection[Link]) -> None:
        self.test_programs = [link for link in self.test_programs if link in links]
        self.places = {path: link for path, link in self.places.items() if link in links}

    def _entries_now(self) -> dict[str, Entry]:
        entries = self._finder.entries_under(self.folder)
        return {each.output: each for each in entries if not _PROBES.search(each.output)}

    def _links(self, entries: dict[str, Entry]) -> list[Link]:
        return [link for link in map(self._finder.link_of, entries.values()) if link and link.units]

    def _started(self, path: str) -> float:
        return entry.started if (entry := self._entries.get(path)) else 0.0

    def _age(self, link: Link) -> float:
        return self._started(link.path)

    def _is_for_users(self, link: Link, counts: Counter[Unit]) -> bool:
        """Whether users get this link. ``counts`` has the number of links that each unit is in."""
        if link.path in self._programs or link.path not in self._entries:
            return True
        if (listed := self.is_installed(link)) is not None:
            return listed
        if self._is_by_tests(link) and any(
            _stands_for(link, other)
            and (not self._is_by_tests(other) or self._age(other) < self._age(link))
            for other in self._known
        ):
            return False
        own = [unit for unit in _direct_units(link) if counts[unit] == 1]
        return not self._is_for_tests(link.path, own)

    def _is_installed(self, path: str, built_in: str, units: Sequence[Unit]) -> bool | None:
        return self._installations.include(path, built_in, [*map(source_of, units)])

    def _is_bundled(self, link: Link) -> bool:
        """Whether it belongs to a dependency, in a tree that has code of its own too."""
        if not self._has_own_code or link.path in self._programs:
            return False
        return self._is_in_dependency(link.path, _direct_units(link))

    def _is_in_dependency(self, path: str, units: Sequence[Unit]) -> bool:
        places = ((source_of(unit), unit.output()) for unit in units)
        bundled = [any(is_bundled(self._relative(each)) for each in pair) for pair in places]
        return all(bundled) if bundled else is_bundled(self._relative(path))

    def _libraries_of(self, links: Sequence[Link]) -> list[Link]:
        """The dependencies' shared libraries that these need, which therefore reach users too."""
        bundled = {k.path: k for k in self._known if k.is_library and self._is_bundled(k)}
        found = list(links)
        for link in found if bundled else ():
            inputs = (input_file(link.call, each) for each in link.call.command.arguments)
            found += [bundled.pop(path) for path in inputs if path in bundled]
        return found[len(links) :]

    def _relative(self, path: str) -> str:
        return os.path.relpath(path, os.path.commonpath([path, self.folder]))

    def _is_by_tests(self, link: Link) -> bool:
        entry = self._entries.get(link.path)
        goals = BuildCommand.parse(entry.build).goals if entry else ()
        return any(goal.startswith(make.GOALS) for goal in goals)

    def _is_for_tests(self, path: str, own: Sequence[Unit]) -> bool:
        def is_named_so(path: str) -> bool:
            return is_for_tests(self._relative(path))

        return is_named_so(path) or (bool(own) and all(is_named_so(unit.path) for unit in own))

    def _archives(self, links: Iterable[Link]) -> dict[str, list[Unit]]:
        linked, found = {unit for link in self.outputs for unit in link.units}, {}
        for link in links:
            for argument, part in link.parts.items():
                if isinstance(part, Archive) and (path := input_file(link.call, argument)):
                    units = list(dict.fromkeys(part.units.values()))
                    if self._has_own_code and self._is_in_dependency(path, units):
                        continue
                    listed = self._is_installed(path, link.call.folder, units)
                    is_wanted = not self._is_for_tests(path, units) if listed is None else listed
                    if is_wanted and not linked.issuperset(units):
                        found[path] = units
        return found

    def _copies_among(self, paths: Collection[str], links: Collection[Link]) -> dict[str, Link]:
        """The paths that hold the file of one of these links, or a copy of it."""
        by_path = {link.path: link for link in links}
        found = {path: by_path[path] for path in paths if path in by_path}
        unknown = (p for p in paths if p not in found and not self._is_system_library(p))
        if others := [p for p in unknown if first_bytes(p).startswith(b"\x7fELF")]:
            by_code = {digests.of_code(k.path): k for k in links if os.path.isfile(k.path)}
            found |= {path: k for path in others if (k := by_code.get(digests.of_code(path)))}
        return found

    def _is_system_library(self, path: str) -> bool:
        return bool(_SYSTEM_LIBRARIES.match(path)) and not Path(path).is_relative_to(self.folder)


@cache
def source_of(unit: Unit) -> str:
    """Return the project's source that a unit compiles.

    For a test that includes one source file, in order to reach its static functions, that is it.
    """

    def is_a_test(path: str) -> bool:
        return is_for_tests("/".join(Path(path).parts[-2:]))

    if is_a_test(unit.path):
        included = unity.included_files(unit.path, unit.command, unit.call.folder)
        sources = [p for p in included if p.endswith(options.SOURCE_SUFFIXES) and not is_a_test(p)]
        if len(sources) == 1:
            return os.path.realpath(sources[0])
    return os.path.realpath(unit.path)


def _direct_units(link: Link) -> list[Unit]:
    """Return the units that a link names itself, without those that come from archives."""
    return [part for part in link.parts.values() if isinstance(part, Unit)]


def _stands_for(link: Link, output: Link) -> bool:
    """Whether a link is this output, or the tests' own build of it with other options."""
    names = (os.path.basename(each.path).removeprefix("lt-") for each in (link, output))
    if len(set(names)) > 1:
        return False
    ours, theirs = ({*map(source_of, each.units)} for each in (link, output))
    return len(ours & theirs) >= _SAME_SOURCES * len(ours | theirs)
