"""Taking each choice out of the winner, to measure it and to drop it if it adds nothing."""

from __future__ import annotations

import contextlib
import math
from dataclasses import dataclass, field

from smartcc.measure import statistics
from smartcc.measure.clock import OutOfTime
from smartcc.measure.statistics import Estimate
from smartcc.rebuild.builder import Builder, Candidate
from smartcc.toolchain import knobs
from smartcc.trials.loop import Trial, Trials

_SAMPLES, _FINAL_SAMPLES = 5, 8
_NEGLIGIBLE = 0.004
_GREATER = (knobs.PGO, knobs.NATIVE, knobs.LEVEL)
_LOW_NOISE = 0.02  # above this, a few samples cannot show that a choice is needless


@dataclass
class Pruned:
    """``contributions``: how much better the winner was than itself without each kept choice."""

    trial: Trial
    contributions: dict[str, Estimate] = field(default_factory=dict)


def prune(trials: Trials, winner: Trial, most: float) -> Pruned:
    """Uses at most ``most`` trials and the clock's time. Choices that it does not reach stay."""
    builder, clock = trials.builder, trials.builder.replay.clock
    to_build, to_sample = builder.seconds_to_build, trials.timer.sample_seconds
    to_finish = min(clock.left / 3, to_build + _FINAL_SAMPLES * to_sample)
    clock.reserve += to_finish
    affordable = clock.left / max(to_build / builder.cores.count, _SAMPLES * to_sample)
    if to_build > clock.left * min(builder.cores.count, len(builder.scope.searched)):
        affordable = 0
    names = _choices(builder, winner.candidate)
    at_hand = [name for name in names if _without(builder, winner.candidate, [name]) in trials.done]
    groups = [[name] for name in at_hand]
    groups += _groups(
        [each for each in names if each not in at_hand], int(min(most - 1, affordable))
    )
    contributions: dict[str, Estimate] = {}
    needless: list[tuple[float, list[str], Trial]] = []
    candidates = [_without(builder, winner.candidate, group) for group in groups]
    with contextlib.suppress(OutOfTime), contextlib.closing(trials.run(candidates, 0)) as built:
        for group, trial in zip(groups, built, strict=True):
            loss = 0.0
            if trial.binary is not winner.binary:
                if not (samples := trials.duel(trial.binary, winner.binary, _SAMPLES)):
                    continue
                loss = -statistics.gain(samples) if trials.timer.noise <= _LOW_NOISE else math.inf
                if len(group) == 1:
                    contributions[group[0]] = statistics.estimate([pair[::-1] for pair in samples])
            # The level stays, as the vetted part that outlasts an edit is found by it.
            if loss < _NEGLIGIBLE and group != [knobs.LEVEL]:
                needless.append((loss, group, trial))
    clock.reserve -= to_finish
    plain, dropped = _drop(trials, winner, needless)
    return Pruned(
        plain, {name: each for name, each in contributions.items() if name not in dropped}
    )


def _drop(
    trials: Trials, winner: Trial, needless: list[tuple[float, list[str], Trial]]
) -> tuple[Trial, list[str]]:
    """All needless groups at once if that is as good, else the one whose absence did best."""
    if len(needless) > 1:
        names = [name for _, group, _ in needless for name in group]
        with contextlib.suppress(OutOfTime):
            (plain,) = trials.run([_without(trials.builder, winner.candidate, names)], 0)
            if plain.binary is not trials.stock and _is_as_good(trials, plain, winner):
                return plain, names
    harmless = [each for each in needless if each[0] <= 0 and each[2].binary is not trials.stock]
    _, names, plain = min(harmless, key=lambda each: each[0], default=(0.0, [], winner))
    return plain, names


def _choices(builder: Builder, candidate: Candidate) -> list[str]:
    recipes = dict(zip(builder.project.units, candidate, strict=True))
    return list({name: None for unit in builder.scope.searched for name in recipes[unit].as_json()})


def _groups(names: list[str], count: int) -> list[list[str]]:
    """At most ``count`` sets of choices to take out: one each, or the lesser ones in bunches."""
    greater = [[name] for name in _GREATER if name in names]
    lesser = [name for name in names if name not in _GREATER]
    bunches = min(max(count - len(greater), 2), len(lesser))
    return [*(lesser[at::bunches] for at in range(bunches)), *greater][: max(count, 0)]


def _without(builder: Builder, candidate: Candidate, names: list[str]) -> Candidate:
    return builder.within_scope(recipe.without(*names) for recipe in candidate)


def _is_as_good(trials: Trials, plain: Trial, winner: Trial) -> bool:
    if plain.binary is winner.binary:
        return True
    samples = trials.duel(plain.binary, winner.binary, _FINAL_SAMPLES)
    return bool(samples) and statistics.gain(samples) > -_NEGLIGIBLE
