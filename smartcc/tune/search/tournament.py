"""The builds of one search, all on one leaderboard."""

from __future__ import annotations

from dataclasses import dataclass, field

from smartcc.measure.clock import Deadline
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.trials.bench import Bench
from smartcc.rebuild.trials.cluster import Session
from smartcc.rebuild.trials.leaderboard import Leaderboard
from smartcc.rebuild.trials.loop import Trials
from smartcc.rebuild.trials.trial import Trial
from smartcc.tune.progress import Counter, Progress
from smartcc.tune.search.resume import TrialLog
from smartcc.tune.strategies.proposing import Proposal


@dataclass(frozen=True)
class Tournament:
    """The trial loops of a search.

    ``again`` rebuilds a known plan, such as an earlier result, which does not count as a trial.
    ``proposals`` has what the network proposed, if it was asked.
    """

    log: TrialLog
    workers: Session | None
    trials: Trials
    again: Trials
    proposals: list[Proposal] = field(default_factory=list)

    @classmethod
    def start(
        cls, bench: Bench, log: TrialLog, workers: Session | None, progress: Progress
    ) -> Tournament:
        progress.earlier_trials = len(log.past)
        board = Leaderboard(bench.meter)
        trials = Trials(bench, board, workers, Counter(progress))
        return cls(log, workers, trials, Trials(bench, board))

    def for_second_compiler(self, bench: Bench, log: TrialLog, progress: Progress) -> Tournament:
        """Start a second compiler's tournament, which is ranked apart and uses no cluster."""
        earlier, tournament = progress.earlier_trials, self.start(bench, log, None, progress)
        progress.earlier_trials += earlier
        return tournament

    def find(self, plan: Plan | None) -> Trial | None:
        return self.trials.done.get(plan) or self.again.done.get(plan) if plan else None

    def recall(self, plan: Plan, deadline: Deadline) -> Trial:
        return self.find(plan) or self.again.one(plan, deadline, 1)

    def ranked(self) -> list[Trial]:
        """One trial for each working binary other than stock's, best first."""
        first = {each.binary: each for each in (*self.again.ranked(), *self.trials.ranked())}
        return sorted(first.values(), key=lambda trial: -trial.binary.score)
