"""A project's plan for one compiler and processor, which is stored whole or not at all.

Programs that share a unit or a library are in one plan.
"""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass, field, replace
from sqlite3 import Connection
from typing import Any

from smartcc.store import decisions
from smartcc.store.decisions import Decision, LinkDecision
from smartcc.store.home import Home


@dataclass(frozen=True)
class Use:
    """How a program uses a unit. The program's result depends on the unit only if it ``matters``.

    ``output`` is the object, or the link that compiles it, if known. ``content`` is the digest of
    the code that was timed, and ``counts`` the profile that this program alone gave it.
    """

    output: str
    matters: bool
    content: str
    counts: str


@dataclass
class Result:
    """The result of tuning one program.

    ``speedup`` holds the estimate and the two ends of its interval, and ``compiler`` is a label.
    ``outputs`` are the paths of the program's links and archives, and ``units`` is keyed by digest.

    If the program was tuned as part of a whole project, ``learned_from`` lists the kinds of run
    that were used, and the timing ``method`` is empty unless its speed was measured.
    """

    program: str
    speedup: tuple[float, float, float]
    method: str
    objective: str
    finished: float  # seconds since 1970
    compiler: str
    outputs: list[str]
    units: dict[str, Use]
    learned_from: list[str] = field(default_factory=list)

    @property
    def is_measured(self) -> bool:
        return bool(self.method) or not self.learned_from

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Result:
        units = {digest: Use(**use) for digest, use in fields["units"].items()}
        return replace(cls(**fields), speedup=tuple(fields["speedup"]), units=units)


@dataclass(eq=False)
class StoredPlan:
    """A plan as the KD holds it. ``units`` is keyed by digest, and ``links`` by output path."""

    cpu: str
    results: list[Result]
    units: dict[str, Decision] = field(default_factory=dict)
    links: dict[str, LinkDecision] = field(default_factory=dict)
    number: int | None = None

    def units_of(self, result: Result) -> list[tuple[Decision, Use]]:
        return [(each, result.units[d]) for d, each in self.units.items() if d in result.units]

    def is_stale(self, result: Result, home: Home) -> bool:
        """Whether a program's confirmed speed-up no longer describes what a build gives."""
        return any(
            unit.content != use.content or unit.is_stale() or not unit.still_applies(home)
            for unit, use in self.units_of(result)
            if use.matters
        )

    @property
    def profiles(self) -> set[str]:
        own = (use.counts for result in self.results for use in result.units.values())
        return {*own, *(each.profile for each in self.units.values())} - {""}

    def meets(self, other: StoredPlan) -> bool:
        """Whether the two plans share a unit or a link on the same processor.

        A unit's digest covers its compiler, so plans for different compilers share none.
        """
        ours, theirs = ({(k.output, k.compiler) for k in p.links.values()} for p in (self, other))
        units = {digest for result in other.results for digest in result.units}
        is_shared = units & self.units.keys() or ours & theirs
        return self.cpu == other.cpu and bool(is_shared)

    def remove(self, gone: list[Result]) -> None:
        """Remove these results, along with the units, recipes and links that only they needed."""
        self.results = [each for each in self.results if each not in gone]
        uses = [pair for result in self.results for pair in result.units.items()]
        self.units = {digest: self.units[digest] for digest, _ in uses if digest in self.units}
        for digest in self.units.keys() - {digest for digest, use in uses if use.matters}:
            unit = self.units[digest]
            unit.recipe = unit.after_edit = unit.profile = ""
        outputs = {path for each in self.results for path in (each.program, *each.outputs)}
        self.links = {path: link for path, link in self.links.items() if path in outputs}
        treated = {os.path.realpath(each.source) for each in self.units.values() if each.recipe}
        for link in self.links.values():
            link.lto_objects = [source for source in link.lto_objects or () if source in treated]


def load(connection: Connection) -> list[StoredPlan]:
    return [
        StoredPlan(
            cpu,
            list(map(Result.from_json, json.loads(results))),
            {each.unit: each for each in decisions.of_plan(connection, number)},
            {each.output: each for each in decisions.links(connection, "plan = ?", number)},
            number,
        )
        for number, cpu, results in connection.execute("SELECT id, cpu, results FROM plans")
    ]


def results(connection: Connection) -> list[tuple[StoredPlan, Result]]:
    pairs = ((plan, result) for plan in load(connection) for result in plan.results)
    return sorted(pairs, key=lambda pair: (pair[1].program, -pair[1].finished))


def add(connection: Connection, new: StoredPlan, common_profile: str = "") -> None:
    """Store new results in place of their programs' earlier ones, merging plans that overlap.

    clang links units only if they share one profile, so every unit that has a profile gets
    ``common_profile``.
    """
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        joined = StoredPlan(new.cpu, [])
        for plan in load(connection):
            if gone := [each for each in plan.results if is_replaced(plan, each, new)]:
                plan.remove(gone)
            if is_joined := plan.meets(new):
                joined.results += plan.results
                joined.units |= plan.units
                joined.links |= plan.links
                plan.results = []
            if gone or is_joined:
                write(connection, plan)
        for unit in joined.units.values():
            if common_profile and unit.profile and not unit.has_second_compiler:
                unit.profile = common_profile
        joined.results += new.results
        joined.units |= new.units
        joined.links |= new.links
        write(connection, joined)


def is_replaced(plan: StoredPlan, result: Result, new: StoredPlan) -> bool:
    """Whether ``new`` has the result's program, for its processor and its compiler or an update."""
    if plan.cpu != new.cpu or all(each.program != result.program for each in new.results):
        return False
    now = {each.compiler: each.compiler_stamp for each in new.units.values()}
    then = {(unit.compiler, unit.compiler_stamp) for unit, _ in plan.units_of(result)}
    # Two compilers behind one shim differ only in the mark that follows its stamp.
    return plan.meets(new) or any(
        file in now and (stamp == now[file] or stamp.split()[:1] != now[file].split()[:1])
        for file, stamp in then
    )


def forget(connection: Connection, program: str, units: set[str] | None = None) -> bool:
    """Remove a program's results, and return whether it had any.

    With ``units``, only results for this processor that have one of those units are removed.
    """
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        found = [
            (plan, result)
            for plan, result in results(connection)
            if result.program == program
            if units is None or (plan.cpu == decisions.this_cpu() and units & result.units.keys())
        ]
        for plan, result in found:
            plan.remove([result])
            write(connection, plan)
    return bool(found)


def write(connection: Connection, plan: StoredPlan) -> None:
    """Write a plan within the caller's transaction. A plan without results is deleted."""
    for rows in ("plans WHERE id", "decisions WHERE plan", "links WHERE plan"):
        connection.execute(f"DELETE FROM {rows} = ?", (plan.number,))
    if not plan.results:
        return
    row = plan.number, plan.cpu, json.dumps(list(map(asdict, plan.results)))
    number = connection.execute("INSERT INTO plans VALUES (?, ?, ?)", row).lastrowid
    names = decisions.COLUMNS.split(", ")
    connection.executemany(
        f"INSERT INTO decisions (plan, {decisions.COLUMNS}) VALUES (?{', ?' * len(names)})",
        ([number, *(getattr(unit, name) for name in names)] for unit in plan.units.values()),
    )
    connection.executemany(
        "INSERT INTO links VALUES (?, ?, ?, ?, ?, ?)",
        (
            (
                number,
                k.output,
                plan.cpu,
                k.compiler,
                k.recipe,
                os.fsencode("\0".join(k.lto_objects or ())),
            )
            for k in plan.links.values()
        ),
    )


def as_json(plan: StoredPlan) -> dict[str, Any]:
    return {
        "cpu": plan.cpu,
        "results": list(map(asdict, plan.results)),
        "units": [
            vars(each) | {"inputs": os.fsdecode(each.inputs)} for each in plan.units.values()
        ],
        "links": list(map(_link_as_json, plan.links.values())),
    }


def from_json(cpu: str, results: list[Any], units: list[Any], links: list[Any]) -> StoredPlan:
    decided = (Decision(**row | {"inputs": os.fsencode(row["inputs"])}) for row in units)
    return StoredPlan(
        cpu,
        list(map(Result.from_json, results)),
        {each.unit: each for each in decided},
        {row["output"]: _link_from_json(**row) for row in links},
    )


def _link_as_json(link: LinkDecision) -> dict[str, Any]:
    """Stored formats have the key "twins" for the sources of a link's LTO objects."""
    fields = dict(vars(link))
    fields["twins"] = fields.pop("lto_objects")
    return fields


def _link_from_json(**fields: Any) -> LinkDecision:
    return LinkDecision(lto_objects=fields.pop("twins", None), **fields)
