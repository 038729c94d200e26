"""Which units of a real program a gain belongs to: those that its timed input runs."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from smartcc.errors import SmartccError
from smartcc.measure.clock import Deadline
from smartcc.rebuild.trials import profiler
from smartcc.rebuild.trials.bench import Bench
from smartcc.store.programs import STATIC_FEATURES, Program
from smartcc.toolchain.unit import Unit
from smartcc.tune.strategies.survey import Survey

_SECONDS_TO_SAMPLE = 20.0
_NEARLY_AS_HOT = 0.5


def units_that_ran(
    name: str, bench: Bench, known: Sequence[Program], deadline: Deadline
) -> tuple[list[Unit], Survey]:
    """Return the units that ran, and the survey of the first, whose features stand for the program.

    The first is normally the hottest unit.

    Sampling is noisy, and measurements go with their features. So a unit that is nearly as hot
    leads instead if an earlier record of the program is of that unit.
    """
    builder = bench.builder
    if len(units := builder.project.units) == 1:
        return units, Survey.of(units, builder)
    if not (shares := profiler.shares(bench, _SECONDS_TO_SAMPLE, deadline)):
        raise SmartccError(
            f"sampling shows no unit of {name} running; give it a first input on which "
            "it spends a tenth of a second in its own code."
        )
    earlier = [each for each in known if each.name == name]
    rivals = [unit for unit in shares if shares[unit] >= _NEARLY_AS_HOT * max(shares.values())]
    surveys = [Survey.of([unit], builder) for unit in (rivals if earlier else rivals[:1])]
    recorded = (each for old in earlier for each in surveys if old.has_code_of(_as_stored(each)))
    survey = next(recorded, surveys[0])
    return list(dict.fromkeys([survey.hottest, *shares])), survey


def _as_stored(survey: Survey) -> Any:
    return json.loads(json.dumps({name: survey.features[name] for name in STATIC_FEATURES}))
