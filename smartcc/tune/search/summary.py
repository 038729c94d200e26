"""The part of a report that describes a search."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import astuple
from typing import Any

from smartcc.measure import statistics
from smartcc.measure.harness import SOLO
from smartcc.measure.statistics import Estimate
from smartcc.rebuild.trials.trial import OK, Trial
from smartcc.toolchain import knobs
from smartcc.tune.search.allocator import Allocator
from smartcc.tune.search.stages import Searched

TOGETHER = "together"
_UNMOVED = 0.01


def as_json(searched: Searched, estimate: Estimate | None) -> dict[str, Any]:
    progress, workers = searched.job.progress, searched.entrant.tournament.workers
    chosen, failed = allocator(searched), rejected(searched)
    is_in_turn, cold = searched.confirmed and searched.confirmed.in_turn, after_a_pause(searched)
    return {
        **({"timing": SOLO} if is_in_turn else {}),
        "cold": cold and {"speedup": cold[0], "pairs": cold[1]},
        "trials": progress.trials,
        "stand_ins": 0,  # every trial is a full build
        "rejected": len(failed),
        "rejections": {str(each.plan.fullest): each.binary.outcome for each in failed},
        "remote_trials": sum(t.plan in workers.tried for t in _tried(searched)) if workers else 0,
        "seconds": round(progress.clock.spent, 2),
        "libraries": chosen.libraries if chosen else [],
        "memory": chosen and {"stock": chosen.stock_memory, "tuned": chosen.memory},
        "contributions": {
            name: {"gain": each.speedup, "interval": [each.low, each.high]}
            for name, each in contributions(searched, estimate).items()
        },
        "hot_units": {u.original.path: round(s, 3) for u, s in searched.focus.shares.items()},
        "proposed": _proposed(searched),
        "history": progress.history,
        "milestones": progress.milestones,
    }


def _proposed(searched: Searched) -> dict[str, Any] | None:
    """Return the network's proposal, with those of its recipes that a search has tried."""
    tournament = searched.entrant.tournament
    log, proposal = tournament.log, next(iter(tournament.proposals), None)
    if not proposal:
        return None
    tried = {r.only(*knobs.LARGE).without(*knobs.STANDALONE) for r in (*log.past, *log.tried)}
    done = [each.text for each in proposal.recipes if each.without(*knobs.STANDALONE) in tried]
    return proposal.as_json() | {"tried": done}


def rejected(searched: Searched) -> list[Trial]:
    return [each for each in _tried(searched) if each.binary.outcome != OK]


def allocator(searched: Searched) -> Allocator | None:
    """Return the chosen allocator, if the winner has it."""
    prepared, winner = searched.entrant.prepared, searched.winner
    has_it = winner and winner.trial.plan.allocator == prepared.scope.allocator
    return prepared.allocator if has_it else None


def after_a_pause(searched: Searched) -> tuple[float, int] | None:
    """Return the winner's speed-up on runs that followed a pause, and the number of their pairs."""
    cold = searched.confirmed.cold if searched.confirmed else []
    return (math.exp(statistics.gain(cold)), len(cold)) if cold else None


def on_memory(searched: Searched) -> Iterator[str]:
    """Yield sentences on how an allocator was timed, or on why the result lacks the chosen one."""
    prepared, winner = searched.entrant.prepared, searched.winner
    if cold := after_a_pause(searched):
        yield f"Timed in turn. After a pause, {cold[1]} of the pairs showed {cold[0]:.2f}x."
    elif searched.confirmed and searched.confirmed.in_turn:
        yield "Timed in turn, but the budget had no room for runs after a pause."
    if not prepared.allocator or allocator(searched):
        return
    if prepared.scope.project.links[0] in prepared.scope.shared.links:
        why = "another tuned program's result has settled this link"
    elif winner:
        why = "no build with it both passed and was confirmed to be better"
    elif searched.settled:
        why = "no build with it was confirmed to be faster"
    else:
        why = "the budget ended before a build with it was confirmed"
    name, gain = prepared.allocator.name, prepared.allocator.estimate.speedup
    yield f"{name} gained {gain:.2f}x by itself, but is not adopted, as {why}."


def contributions(searched: Searched, estimate: Estimate | None) -> dict[str, Estimate]:
    """Return what each choice adds to the speed-up.

    The rest of the gain is attributed jointly to the choices that were not measured.
    """
    if not (winner := searched.winner):
        return {}
    found = dict(winner.contributions)
    if (chosen := allocator(searched)) and math.isfinite(chosen.estimate.high):
        found[knobs.MALLOC] = chosen.estimate
    if not (estimate and searched.job.is_timed):
        return found
    measured = math.prod(each.speedup for each in found.values())
    plan = winner.trial.plan
    names = plan.fullest.as_json() | plan.link_choices.as_json()
    others = [name for name in names if name not in found]
    rest = Estimate(*(figure / measured for figure in astuple(estimate)))
    is_explained = not others and rest.low <= 1 <= rest.high
    return found if is_explained else found | {"+".join(others) or TOGETHER: rest}


def runs_for_a_fixed_time(searched: Searched) -> bool:
    """Whether the workload prints something that varies, and takes the same time with any build."""
    harness = searched.entrant.prepared.bench.meter.harness
    binaries = (each.binary for each in _tried(searched))
    gains = [each.gain for each in binaries if each.samples and each.outcome == OK]
    is_unmoved = bool(gains) and max(map(abs, gains)) < _UNMOVED
    return is_unmoved and not (searched.winner or harness.figure) and bool(harness.check.left_out)


def _tried(searched: Searched) -> list[Trial]:
    return list(searched.entrant.tournament.trials.done.values())
