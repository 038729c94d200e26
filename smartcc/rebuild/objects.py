"""Compiling a project's units in scratch, and reusing the objects that already exist."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from smartcc.analysis import definitions, guards
from smartcc.analysis.guards import Guards
from smartcc.analysis.unit_analysis import AnalysisFailed, Analyst
from smartcc.driver.choosing import profiles, treating
from smartcc.errors import SmartccError
from smartcc.link import own_lto
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.cores import Cores
from smartcc.measure.processes import Limits
from smartcc.rebuild.cache import Cache, Key
from smartcc.rebuild.costs import Costs
from smartcc.rebuild.project import Project
from smartcc.rebuild.replay import BUILD_FAILED, Replay
from smartcc.rebuild.sources import Sources
from smartcc.store import decisions
from smartcc.store.journal import Journal
from smartcc.toolchain import diagnostics, digests, knobs, steps
from smartcc.toolchain.naming import is_for_tests
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit

_SLOWEST_COMPILE = 12  # times the unit's usual time; a slower one would burden every build
_SECONDS_OF_DOUBT = 120
_KEPT_BYTES = 64 << 20


@dataclass(frozen=True)
class Variant:
    """A special kind of compile, such as one with counters.

    ``flags`` returns the options to add to the recipe's, given the unit and a path for its notes.
    """

    name: str = ""
    flags: Callable[[Unit, str], list[str]] = field(default=lambda unit, notes: [], compare=False)
    counts: bool = False  # for a profile, which fits only code with the same guards


PLAIN, NO_LTO = Variant(), Variant("no lto", lambda unit, notes: ["-fno-lto", "-g0"])


@dataclass(frozen=True)
class Order:
    """A request for one object file."""

    unit: Unit
    recipe: Recipe = STOCK
    profile: str = ""
    variant: Variant = PLAIN


@dataclass(frozen=True)
class Object:
    """A compiled object.

    ``functions`` is the listing that keeps gcc's counts usable when the source moves to another
    path. ``notes`` is gcc's .gcno file, with the flow graph that the counts refer to.
    """

    content: bytes
    functions: bytes = b""
    notes: bytes = b""


class Objects:
    """Compiles and caches objects. Any number of threads may use it at once."""

    def __init__(
        self,
        project: Project,
        replay: Replay,
        cache: Cache,
        cores: Cores,
        sources: Sources,
        host: Objects | None = None,
    ) -> None:
        self._host, self._hosts = host, project.hosts
        self._replay, self._cache, self._cores, self._sources = replay, cache, cores, sources
        self.costs, self._journal = Costs(project, replay.home), Journal(replay.home)
        self._root, self._cpu = project.root, decisions.this_cpu()
        self._recent: dict[Order, Object] = {}  # the one used longest ago comes first
        self._bytes, self._lock = 0, threading.Lock()
        self._locks: dict[Order, threading.Lock] = {}
        self._guards: dict[Unit, Guards] = {}
        self._beside_cxx = _sources_linked_with_cxx(project)
        # These are taken at once, as the user may build again at any moment.
        self.reused = {u: found for u in project.units if (found := self._users_own(u))}

    def is_at_hand(self, order: Order) -> bool:
        if self._host and order == Order(order.unit):
            return self._host.is_at_hand(Order(self._hosts[order.unit]))
        is_reused = order == Order(order.unit) and order.unit in self.reused
        return is_reused or order in self._recent or self._cache.has(self._key(order))

    def get(self, order: Order, deadline: Deadline, rank: int = 0) -> Object:
        """Return the object for an order, or raise Rejected if it does not compile."""
        is_hosts = self._host and order == Order(order.unit)
        if order == Order(order.unit) and order.unit in self.reused:
            return self.reused[order.unit]
        with self._locks.setdefault(order, threading.Lock()):
            if not (found := self._recent.get(order)):
                if is_hosts:
                    found = self._from_host(self._hosts[order.unit], deadline, rank)
                elif kept := self._cache.get(key := self._key(order)):
                    found = Object(*kept)
                else:
                    with self._cores.take(rank=rank):
                        found = self._compile(order, deadline)
                    self._cache.put(key, (found.content, found.functions, found.notes))
            self._remember(order, found)
        return found

    def guards(self, unit: Unit) -> Guards:
        if unit not in self._guards:
            now = self._sources.as_it_was(unit)
            analyst = Analyst(self._replay.tools_of(now.call))
            if unit in self.reused:
                analyst.stock_objects[now] = lambda: self.reused[unit].content
            try:
                self._guards[unit] = guards.of(now, analyst)
            except AnalysisFailed as error:
                if now is not self._sources.as_it_was(unit):  # a file was saved meanwhile
                    return self.guards(unit)
                raise SmartccError(f"{error}; make sure that it builds, then tune again.") from None
        return self._guards[unit]

    def guard_like(self, unit: Unit, model: Unit) -> None:
        """Give a unit the guards of ``model``, which has the same source, so that counts fit it."""
        self._guards[unit] = self.guards(model)

    def lto_object_unwinds(self, order: Order) -> bool:
        """Whether the LTO object of this order allows for exceptions."""
        unit = self._sources.as_it_was(order.unit)
        return treating.lto_object_unwinds(
            unit, order.profile, Analyst(self._replay.tools_of(unit.call))
        )

    def limits(self, units: list[Unit]) -> Limits:
        """Return the limits for generating these units' code.

        They are generous until a compile has shown how long that takes.
        """
        slack = 5 if all(map(self.costs.is_measured, units)) else _SECONDS_OF_DOUBT
        return Limits(_SLOWEST_COMPILE * self.costs.of(units) + slack)

    def _from_host(self, unit: Unit, deadline: Deadline, rank: int) -> Object:
        assert self._host
        content = self._host.get(Order(unit), deadline, rank).content
        scratch = self._replay.tools_of(unit.call).scratch
        try:
            with self._cores.take(rank=rank):
                return Object(own_lto.machine_code(content, unit.call, scratch))
        except ChildProcessError as error:
            raise Rejected(BUILD_FAILED, f"failed to build ({error})") from None

    def _users_own(self, unit: Unit) -> Object | None:
        """The object in the user's tree, if it is stock and no source has changed since."""
        source = self._sources[unit]
        is_elsewhere = self._root or self._host or unit.command.links
        entry = None if is_elsewhere else self._journal.find(unit.output())
        if not (entry and entry.code and entry.words == unit.command.words and entry.is_stock):
            return None
        if source.is_dated or source.changed >= entry.started:
            return None
        found = Object(Path(entry.output).read_bytes())
        if not self._cache.has(key := self._key(Order(unit))):
            self._cache.put(key, (found.content, b""))
        return found

    def _key(self, order: Order) -> Key:
        unit, source = order.unit, self._sources[order.unit]
        words = Treatment(unit, order.recipe).flags() + order.variant.flags(unit, "")
        words += diagnostics.limits_on_frames(unit.command) if order.recipe else []
        words += ["unwinds"] if order.variant.counts and unit.path in self._beside_cxx else []
        if knobs.DIRECT_CALLS in order.recipe.settings:
            words += self.guards(unit).for_direct_calls
        return (
            *("object", unit.digest(), unit.compiler.label, source.content, order.recipe.text),
            *(digests.of_words(tuple(words)), os.path.basename(os.path.dirname(order.profile))),
            self._replay.epoch if source.is_dated else "",
            self._cpu if order.recipe.is_for_this_processor else "",
        )

    def _compile(self, order: Order, deadline: Deadline) -> Object:
        path = self._replay.new_path(".o")
        notes = path.with_suffix(".gcno")
        unwinds = order.unit.path in self._beside_cxx

        def compile_(unit: Unit) -> None:
            analyst = Analyst(self._replay.tools_of(unit.call))
            if order.unit in self.reused:
                analyst.stock_objects[unit] = lambda: self.reused[order.unit].content
            is_guarded = order.variant.counts or guards.are_needed(order.recipe)
            known = self.guards(order.unit) if is_guarded else None
            counting = None
            if known and order.variant.counts:
                counting = treating.Counting(known, unwinds)
            try:
                treatment = treating.treatment(unit, order.recipe, order.profile, analyst, counting)
            except AnalysisFailed as error:
                raise Rejected(BUILD_FAILED, f"failed to build ({error})") from None
            frames = diagnostics.limits_on_frames(unit.command) if order.recipe else []
            is_limited = frames and not order.variant.name
            quiet = diagnostics.without_errors(unit.command) if is_limited else ["-w"]
            extra = [*quiet, *order.variant.flags(unit, str(notes))]
            commands = steps.object_steps(treatment, str(path), str(path), extra)
            is_experiment = order.recipe.without(knobs.LEVEL, knobs.PGO, knobs.LTO)
            limits = self.limits([order.unit]) if is_experiment else None
            done = self._replay.run(unit.call, commands, deadline, limits)
            if notes.exists():  # this spares the compiles with a profile a run of gcc
                profiles.layout_of(treatment, analyst, (notes.read_bytes(), path.read_bytes()))
            if treatment.preprocessed:
                os.unlink(treatment.preprocessed)
            if diagnostics.breaks_a_limit(done.messages):  # the driver then keeps stock's too
                path.write_bytes(analyst.machine_code(unit, []))
            elif not treatment.has_lto_object:
                self.costs.note(order.unit, done.seconds)
                if known and not order.variant.name:
                    _conform(path, unit, known, analyst)

        unit = self._sources.as_it_was(order.unit)
        try:
            compile_(unit)
        except Rejected:
            if unit is self._sources.as_it_was(order.unit):
                raise
        if unit is not (unit := self._sources.as_it_was(order.unit)):  # a file was saved meanwhile
            compile_(unit)
        noted = notes.read_bytes() if notes.exists() else b""
        found = Object(path.read_bytes(), noted and profile.listing(unit, noted, unwinds), noted)
        for each in (path, notes, Path(f"{path}.bc"), Path(f"{path}.opt.bc")):
            each.unlink(missing_ok=True)
        return found

    def _remember(self, order: Order, found: Object) -> None:
        with self._lock:
            self._bytes += 0 if self._recent.pop(order, None) else len(found.content)
            self._recent[order] = found
            while self._bytes > _KEPT_BYTES:
                self._bytes -= len(self._recent.pop(next(iter(self._recent))).content)


def _sources_linked_with_cxx(project: Project) -> set[str]:
    """Return the C sources that are linked with C++ code.

    Test programs are ignored, so that a recording and the tests count the same control flow.
    """
    shipped = (k for k in project.links if not is_for_tests(os.path.basename(k.path)))
    mixed = (link for link in shipped if any(unit.is_cxx for unit in link.units))
    return {unit.path for link in mixed for unit in link.units if not unit.is_cxx}


def _conform(path: Path, unit: Unit, known: Guards, analyst: Analyst) -> None:
    """Give an object stock's symbols as the driver does, or else replace it with stock's object."""
    if symbols := known.stock_symbols:
        try:
            path.write_bytes(definitions.conformed(path.read_bytes(), symbols, unit))
        except definitions.LinksOtherwise:
            path.write_bytes(analyst.machine_code(unit, []))
