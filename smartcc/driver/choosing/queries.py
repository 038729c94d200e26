"""Looks a unit up in the KD: its tuned recipe, or the recipes that the model expects to gain."""

from __future__ import annotations

import os

from smartcc.analysis.unit_analysis import Analysis
from smartcc.store import decisions, models, reading
from smartcc.store.decisions import Decision
from smartcc.store.file_store import Memo, stamp
from smartcc.store.home import Home
from smartcc.toolchain import digests
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.unit import Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from sqlite3 import Connection
    from typing import Any, TypeVar

    T = TypeVar("T")


class Queries:
    def __init__(self, home: Home) -> None:
        self.home, self._memo = home, Memo(home)
        self._state = reading.state(home)
        self._has_kd = os.path.lexists(home.database)  # without a KD, SQLite is never imported
        self._decisions: dict[Unit, Decision | None] = {}
        self._names: set[str] | None = None
        self._models: dict[str, dict[str, Any] | None] = {}

    def decision(self, unit: Unit) -> Decision | None:
        """Return the unit's decision, or that of the same code in another folder or with other
        options.

        An edit cancels a decision to stay stock, because it may have made the unit hot.
        """
        if unit not in self._decisions:
            self._decisions[unit] = self._decision(unit)
        return self._decisions[unit]

    def has_other_options(self, unit: Unit) -> bool:
        found = self.decision(unit)
        return bool(found and found.source == unit.path and found.unit != unit.digest())

    def _decision(self, unit: Unit) -> Decision | None:
        if not self._has_name_of(unit):
            return None
        rows = self._memo.recall(
            ("decisions", unit.digest()),
            lambda: self._ask(lambda kd: [vars(each) for each in _decisions(kd, unit)]),
            self._state,
        )
        found = (Decision(**row) for row in rows if row["cpu"] == decisions.this_cpu())
        lasting = (d for d in found if (d.source == unit.path and d.recipe) or not d.is_stale())
        return next(lasting, None)

    def namesakes(self, unit: Unit) -> list[Decision]:
        """Return the decisions for files with the unit's name and compiler version, newest first.

        They may come from any machine.
        """
        if not self._has_name_of(unit):
            return []
        name, label = os.path.basename(unit.path), unit.compiler.label

        def rows(kd: Connection) -> list[dict[str, Any]]:
            found = (each for each in decisions.of_version(kd, name, label) if each.content)
            return [vars(each) for each in found if each.for_other_options]

        found = self._memo.recall(("namesakes", name, label), lambda: self._ask(rows), self._state)
        return [Decision(**row) for row in found]

    def portable_namesakes(self, unit: Unit) -> list[Decision]:
        """Like ``namesakes``, for any compiler. Each one's ``profile`` is its portable profile."""
        if not self._has_name_of(unit):
            return []
        name = os.path.basename(unit.path)

        def rows(kd: Connection) -> list[dict[str, Any]]:
            found = (each for each in decisions.with_profiles(kd, name) if each.content)
            return [
                vars(each) | {"profile": profile.portable_beside(each.profile)} for each in found
            ]

        found = self._memo.recall(
            ("portable namesakes", name), lambda: self._ask(rows), self._state
        )
        return [Decision(**row) for row in found if os.path.exists(self.home.path(row["profile"]))]

    def _has_name_of(self, unit: Unit) -> bool:
        """Return whether the KD has a decision for any file with this unit's name.

        The names are cached together, so a write to the KD costs one query rather than one per
        unit.
        """
        if self._names is None and self._has_kd:
            self._names = self._memo.recall(
                ("tuned names",), lambda: self._ask(decisions.file_names), self._state
            )
        return os.path.basename(unit.path) in (self._names or ())

    def worthwhile(
        self, unit: Unit, analysis: Analysis, is_free: bool = False
    ) -> list[tuple[str, float]]:
        """Return the vetted recipes that should beat stock, best first, with expected speed-ups.

        Pass ``is_free`` if the unit is compiled a second time anyway, so that a recipe costs
        nothing.
        """
        cpu = decisions.this_cpu()

        def predict() -> list[tuple[str, float]]:
            from smartcc.learn import prediction

            ranked = self.ranked(unit, analysis)
            size = 0 if is_free else analysis.features["unit"][0]
            calls_out = analysis.features["calls_out"]
            level, is_dense = str(unit.command.level), analysis.features["has_dense_loops"]
            return prediction.worthwhile(ranked, level, cpu, size, calls_out, is_dense)

        state = self._model_state(unit), analysis.content, cpu, is_free
        return self._memo.recall(("prediction", *unit.key()), predict, state)

    def ranked(self, unit: Unit, analysis: Analysis) -> list[dict[str, Any]]:
        from smartcc.learn import prediction

        family = unit.compiler.family
        if family not in self._models:
            self._models[family] = self._memo.recall(
                ("model", family), lambda: self._load_model(family), self._model_state(unit)
            )
        model = self._models[family]
        has_code = analysis.features["hot_function"] is not None
        return prediction.rank(model, analysis.features) if model and has_code else []

    def _load_model(self, family: str) -> dict[str, Any] | None:
        if not self._has_kd:
            return models.load_starter(family)
        return self._ask(lambda kd: models.load(kd, family))

    def _model_state(self, unit: Unit) -> tuple[str, ...]:
        family, own = unit.compiler.family, ""
        if self._has_kd:
            own = self._memo.recall(
                ("own model", family),
                lambda: self._ask(lambda kd: models.digest(kd, family)),
                self._state,
            )
        return own, stamp(models.starter_path(family))

    def _ask(self, question: Callable[[Connection], T]) -> T:
        return reading.ask(self.home, question)


class BulkQueries(Queries):
    """Queries about many units in one command. The KD stays open, and no answer is stored."""

    def __init__(self, home: Home, connection: Connection) -> None:
        super().__init__(home)
        self._memo, self._connection = _ReadOnlyMemo(home), connection
        self._state = (
            "open",
            "",
        )  # no stored answer holds, as this may be another KD than the home's

    def _ask(self, question: Callable[[Connection], T]) -> T:
        return question(self._connection)


class _ReadOnlyMemo(Memo):
    def put(self, key: tuple[str, ...], value: Any) -> None:
        return


def _decisions(connection: Connection, unit: Unit) -> list[Decision]:
    for digest in dict.fromkeys((unit.digest(), unit.plain_digest())):
        if own := decisions.of_unit(connection, digest):
            for each in own:
                each.unit = unit.digest()
            return own
    named = decisions.of_file_name(connection, os.path.basename(unit.path))
    here = unit.path, unit.call.folder, unit.compiler.file
    with_other_options = [
        each
        for each in named
        if each.for_other_options and (each.source, each.folder, each.compiler) == here
        if unit.compiler.identity.endswith(f" {each.compiler_stamp}")
    ]
    return with_other_options or [
        moved
        for each in named
        # All of a program's units must agree on the instruction set, and some may be edited here.
        if each.recipe and not each.is_native and each.source != unit.path
        if (moved := _moved(each, unit))
    ]


def _moved(decision: Decision, unit: Unit) -> Decision | None:
    """Return the decision with its paths adjusted, if only the project's location differs."""
    there, here = (
        os.path.commonpath([folder, os.path.dirname(source)])
        for folder, source in ((decision.folder, decision.source), (unit.call.folder, unit.path))
    )
    if digests.of_words(tuple(word.replace(here, there) for word in unit.key())) != decision.unit:
        return None
    decision.folder = unit.call.folder
    decision.inputs = decision.inputs.replace(os.fsencode(there + "/"), os.fsencode(here + "/"))
    return decision
