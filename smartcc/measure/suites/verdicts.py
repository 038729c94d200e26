"""What a run of a suite says of each test."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

_MOST_NAMES = 100_000  # with each outcome, so that a flood of output takes little memory


class TestStatus(Enum):
    __test__ = False  # pytest would take it for a class of tests

    PASSED = "passed"
    FAILED = "failed"
    NOT_BUILT = "not built"
    # A line of output that reads like a failure, but that a passing test may print as well.
    COMPLAINED = "complained"


class Verdict(NamedTuple):
    """The outcome of one test. ``seconds`` is zero if the runner does not report it."""

    name: str
    status: TestStatus
    seconds: float = 0.0


@dataclass(frozen=True)
class SuiteRun:
    """The result of one run of a suite.

    The suite's command is listed as if it were a test. ``seconds`` has each test's duration, where
    it is known.

    The tests that are ``not_built`` are among those that ``failed``. ``complaints`` are no
    failures, but one that appears only with a new build counts against that build.
    """

    passed: frozenset[str]
    failed: frozenset[str]
    seconds: dict[str, float]
    status: int
    wall: float
    cpu: float
    not_built: frozenset[str] = field(default_factory=frozenset)
    complaints: frozenset[str] = field(default_factory=frozenset)

    @classmethod
    def of(cls, verdicts: Iterable[Verdict], status: int, wall: float, cpu: float) -> SuiteRun:
        """Tests may share a name. A failure then gets a number, one above those that passed.

        So a test that always fails hides no other, whatever the order in which they end.
        """
        counts: dict[TestStatus, Counter[str]] = {each: Counter() for each in TestStatus}
        seconds = {}
        for verdict in verdicts:
            if len(names := counts[verdict.status]) < _MOST_NAMES or verdict.name in names:
                names[verdict.name] += 1
                if verdict.seconds:
                    seconds[verdict.name] = verdict.seconds
        passed = counts[TestStatus.PASSED]

        def having(status: TestStatus) -> frozenset[str]:
            return frozenset(f"{n} ({passed[n] + 1})" if n in passed else n for n in counts[status])

        not_built = having(TestStatus.NOT_BUILT)
        failed, complaints = having(TestStatus.FAILED) | not_built, having(TestStatus.COMPLAINED)
        return cls(frozenset(passed), failed, seconds, status, wall, cpu, not_built, complaints)

    def worse_than(self, other: SuiteRun) -> frozenset[str]:
        """Return the tests that fail in this run but not in ``other``.

        If this suite failed, the tests that passed in ``other`` but were not reached here count
        too.
        """
        missing = other.passed - self.passed if self.status else frozenset()
        return missing | ((self.failed | self.complaints) - other.failed - other.complaints)
