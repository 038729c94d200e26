"""Taking each choice out of the winner, to measure it and to drop it if it adds nothing."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass, field

from smartcc.measure import statistics
from smartcc.measure.clock import Deadline
from smartcc.measure.statistics import Estimate
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.scope import Scope
from smartcc.rebuild.trials.loop import Trials
from smartcc.rebuild.trials.trial import Trial
from smartcc.toolchain import knobs
from smartcc.tune.in_time import each_in_time, in_time
from smartcc.tune.search.changes import try_change

_SAMPLES, _FINAL_SAMPLES = 5, 8
_NEGLIGIBLE = 0.004
_GREATER = (knobs.PGO, knobs.NATIVE, knobs.LEVEL)
_LOW_NOISE = 0.02  # above this, a few samples cannot show that a choice is needless
_Needless = list[tuple[float, list[str], Trial]]


@dataclass(frozen=True)
class Pruned:
    """A winner after pruning.

    ``contributions`` says how much better it was than itself without each choice that was kept.
    """

    trial: Trial
    contributions: dict[str, Estimate] = field(default_factory=dict)


@dataclass(frozen=True)
class Room:
    """The limits of pruning: at most this many ``trials``, each of ``work`` core-seconds."""

    trials: float
    work: float
    deadline: Deadline


def prune(
    trials: Trials,
    scope: Scope,
    winner: Trial,
    room: Room,
    kept: Collection[str] = (),
) -> Pruned:
    """Measure each choice of the winner, and drop those that add nothing.

    The ``kept`` choices are measured but not dropped. Choices that there is no room to measure
    stay.
    """
    meter, cores = trials.board.meter, trials.cores
    most, work, deadline = room.trials, room.work, room.deadline
    to_sample = meter.score.sample_seconds
    until = deadline.sooner(min(deadline.left / 3, work + _FINAL_SAMPLES * to_sample))
    affordable = until.left / max(work / cores, _SAMPLES * to_sample)
    if work > until.left * min(cores, len(scope.hot)):
        affordable = 0
    names = _choices(scope, winner.plan)
    at_hand = [name for name in names if scope.without(winner.plan, [name]) in trials.done]
    groups = [[name] for name in at_hand]
    groups += _groups(
        [each for each in names if each not in at_hand], int(min(most - 1, affordable))
    )
    contributions: dict[str, Estimate] = {}
    needless: _Needless = []
    plans = [scope.without(winner.plan, group) for group in groups]
    for trial, group in zip(each_in_time(trials.run(plans, until, 0)), groups, strict=False):
        loss = 0.0
        if trial.binary is not winner.binary:
            change = try_change(meter, trial.binary, winner.binary, _SAMPLES, until)
            if len(change.samples) < _SAMPLES:
                continue
            is_sure = meter.score.noise <= _LOW_NOISE and set(kept).isdisjoint(group)
            loss = -change.gain if is_sure else math.inf
            if len(group) == 1:
                contributions[group[0]] = statistics.estimate([s[::-1] for s in change.samples])
        # The level stays, as the vetted part that outlasts an edit is found by it.
        if loss < _NEGLIGIBLE and group != [knobs.LEVEL]:
            needless.append((loss, group, trial))
    plain, dropped = _drop(trials, scope, winner, needless, deadline)
    return Pruned(plain, {n: each for n, each in contributions.items() if n not in dropped})


def _drop(
    trials: Trials, scope: Scope, winner: Trial, needless: _Needless, deadline: Deadline
) -> tuple[Trial, list[str]]:
    """Drop all needless groups at once if that is as good, or else the one that hurt most.

    Returns the resulting trial, and the names of the dropped choices.
    """
    baseline = trials.board.baseline
    names = [name for _, group, _ in needless for name in group]
    if needless[1:] and (
        plain := in_time(trials.one, scope.without(winner.plan, names), deadline, 0)
    ):
        if plain.binary is winner.binary:
            return plain, names
        if plain.binary is not baseline:
            change = try_change(
                trials.board.meter, plain.binary, winner.binary, _FINAL_SAMPLES, deadline
            )
            if len(change.samples) == _FINAL_SAMPLES and change.gain > -_NEGLIGIBLE:
                return plain, names
    harmless = [each for each in needless if each[0] <= 0 and each[2].binary is not baseline]
    _, names, best = min(harmless, key=lambda each: each[0], default=(0.0, [], winner))
    return best, names


def _choices(scope: Scope, plan: Plan) -> list[str]:
    recipes = [*map(plan.recipe, scope.hot), plan.link_choices]
    return list({name: None for recipe in recipes for name in recipe.as_json()})


def _groups(names: list[str], count: int) -> list[list[str]]:
    """Return at most ``count`` groups of choices to take out.

    Each choice is its own group if there is room. Otherwise the lesser ones are grouped together.
    """
    greater = [[name] for name in _GREATER if name in names]
    lesser = [name for name in names if name not in _GREATER]
    bunches = min(max(count - len(greater), 2), len(lesser))
    return [*(lesser[at::bunches] for at in range(bunches)), *greater][: max(count, 0)]
