"""Choosing the finalists of a search, and teaching the KD what it found."""

from __future__ import annotations

import threading
from dataclasses import replace

from smartcc.measure.clock import Deadline
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.trials.meter import Meter
from smartcc.rebuild.trials.trial import Trial
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.tune.in_time import in_time
from smartcc.tune.incumbent import Incumbent
from smartcc.tune.job import Job
from smartcc.tune.search import finals, pruning, schedule
from smartcc.tune.search.first_trials import Start
from smartcc.tune.search.focus import Focus
from smartcc.tune.search.pruning import Pruned
from smartcc.tune.search.tournament import Tournament
from smartcc.tune.strategies import learning


def choose(
    job: Job,
    meter: Meter,
    tournament: Tournament,
    start: Start,
    incumbent: Incumbent,
    deadline: Deadline,
) -> list[Trial]:
    """Return the finalists, best first, or none if the earlier result cannot be built in time."""
    job.progress.begin("choosing among the leaders", min(deadline.left, 10))
    if schedule.learns_early(job, meter) and tournament.log.tried:
        threading.Thread(target=learning.import_libraries).start()
    rival = _with_allocator_of(start.plan, incumbent.rival(job.options))
    plans = [rival, start.plan][:: -1 if incumbent.is_stale else 1]
    known_good = in_time(
        lambda: [tournament.recall(plan, job.budget.latest) for plan in plans if plan]
    )
    return (
        []
        if known_good is None
        else finals.choose(meter, known_good, tournament.ranked(), deadline)
    )


def _with_allocator_of(first: Plan | None, earlier: Plan | None) -> Plan | None:
    """Give the earlier result this search's allocator.

    That result wins unless there is time to confirm a better one, and must not cost the allocator.
    """
    if not (first and earlier):
        return earlier
    links = dict(earlier.links)
    for link, choices in first.links.items():
        settings = earlier.choices(link).settings | choices.only(knobs.MALLOC).settings
        links[link] = Recipe(settings)
    return replace(earlier, links=links)


def prune(
    job: Job,
    tournament: Tournament,
    focus: Focus,
    start: Start,
    winner: Trial,
    deadline: Deadline,
) -> Pruned:
    """The winner without needless choices. Those of the first trial always stay."""
    if winner.plan.profiles or not schedule.has_spare_time(job):
        return Pruned(winner)
    job.progress.begin("weighing each choice", deadline.left)
    room = pruning.Room(job.options.trials - job.progress.trials, focus.work, deadline)
    kept = (start.recipe or STOCK).without(*job.options.allowed).settings
    return pruning.prune(tournament.trials, focus.scope, winner, room, kept)


def teach(job: Job, tournament: Tournament, focus: Focus) -> None:
    tournament.log.teach(focus.survey)  # the finalists have more samples by now
    if schedule.teaches(job) and tournament.log.tried:
        learning.retrain(job.connection, focus.survey.family)
