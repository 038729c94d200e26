"""What a tune without a search adds to the KD's measurements. A search adds its own trials."""

from __future__ import annotations

import os
from dataclasses import replace

from smartcc.measure.harness import SOLO
from smartcc.rebuild.trials.trial import OK
from smartcc.store import programs
from smartcc.store.programs import Measurement, Program
from smartcc.tune import storing, time_shares
from smartcc.tune.finding import Found
from smartcc.tune.job import Job
from smartcc.tune.profiling import Profiled
from smartcc.tune.safe_plan import Accepted
from smartcc.tune.search import schedule
from smartcc.tune.strategies import learning
from smartcc.tune.strategies.survey import Survey


def teach(job: Job, found: Found, profiled: Profiled, accepted: Accepted) -> None:
    """Store what was timed beside stock, under the name of the output with the hottest unit.

    Nothing is stored if another program's recipes have a part in the gain.
    """
    candidate, scope = accepted.candidate, profiled.scope
    timing = next((each for each in accepted.timings if each.overall.is_informative), None)
    if not (timing and scope.hot) or scope.shared.recipes:
        return
    survey = Survey.of(scope.hot, candidate.builder)
    outputs = storing.outputs_with_results(found, scope, candidate.plan)
    if not (name := next((each.path for each in outputs if survey.hottest in each.units), "")):
        return
    timed = {each.choice: each.samples for each in profiled.recommended if each.samples}
    timed[candidate.plan.describing(survey.hottest)] = timing.samples
    measured = [Measurement(r.text, OK, SOLO, samples) for r, samples in timed.items() if r]
    survey = survey.with_times(time_shares.as_features(profiled.times))
    programs.store(job.connection, _as_known(job, survey.with_measurements(name, measured)))
    if len(measured) > 1 and schedule.has_taken_long(job):
        learning.retrain(job.connection, survey.family)


def _as_known(job: Job, record: Program) -> Program:
    """Give the record the name that its code had in a folder which is gone, if there is one.

    A project that is built in a new temporary folder each time then counts only once.
    """
    for earlier in programs.load(job.connection, record.family):
        is_gone = os.path.isabs(earlier.name) and not os.path.exists(earlier.name)
        if is_gone and earlier.has_code_of(record.features):
            return replace(record, name=earlier.name)
    return record
