"""What the last ``smartcc build`` of a folder rested on, so that an equal one need not tune."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from smartcc.rebuild.applying import places
from smartcc.store import decisions, plans, recordings
from smartcc.store.file_store import Memo
from smartcc.toolchain import digests, options
from smartcc.tune.driving import built_files
from smartcc.tune.driving.built_files import Listing
from smartcc.tune.job import Job

_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "DEB_BUILD_OPTIONS")
_SETTINGS = ("/CMakeCache.txt", "/intro-buildoptions.json", "/config.status")  # of a build folder
_LARGEST_READ = 4 << 20  # a larger file counts as changed if its date has


@dataclass(frozen=True)
class LastBuild:
    """``sources`` has the size, date and digest of each file that the build found and left alone.

    ``others`` are the C and C++ files that it wrote. ``programs`` have a result in the KD, and
    ``facts`` and ``lines`` are what was reported.
    """

    sources: dict[str, tuple[int, int, str]]
    others: set[str]
    programs: list[str]
    facts: dict[str, Any]
    lines: list[str]

    @classmethod
    def of(
        cls,
        before: Listing,
        after: Listing,
        programs: list[str],
        facts: dict[str, Any],
        lines: list[str],
    ) -> LastBuild:
        untouched = {p for p, state in before.items() if p in after and after[p][:2] == state[:2]}
        settings = {path for path in after if path.endswith(_SETTINGS)}
        sources = {
            path: (*after[path][:2], _digest(path, after[path].size))
            for path in untouched.difference(built_files.compiled(untouched)) | settings
        }
        return cls(sources, _code_among(after) - sources.keys(), programs, facts, lines)

    def holds_for(self, in_the_tree: Listing) -> bool:
        now = built_files.states_of(self.sources.keys() - in_the_tree.keys()) | in_the_tree

        def is_same(path: str, size: int, date: int, digest: str) -> bool:
            if path not in now or now[path].size != size:
                return path not in now and path.endswith(_SETTINGS)
            return now[path].modified == date or (bool(digest) and _digest(path, size) == digest)

        is_all_known = _code_among(now) <= self.sources.keys() | self.others
        return is_all_known and all(is_same(path, *was) for path, was in self.sources.items())


class LastBuilds:
    """The last build in a job's folder, if it was asked for in the same way. This is a cache."""

    def __init__(self, job: Job, words: Sequence[str], uses: Sequence[str]) -> None:
        home, workload = job.replay.home, job.workload
        self._memo, self._key = Memo(home), ("last build", workload.folder, *words)
        asked = job.options.as_json() | {"jobs": 0, "tests": [*workload.tests], "uses": [*uses]}
        variables = (*_VARIABLES, "SMARTCC_CC", "SMARTCC_CXX", *options.COMPILE_VARIABLES)
        self._basis = (
            asked,
            job.budget.seconds,
            decisions.this_cpu(),
            [workload.environment.get(name) for name in variables],
            sorted(str(each.counts(home)) for each in recordings.of_project(home, workload.folder)),
            sorted(
                (result.program, result.finished)
                for plan, result in plans.results(job.connection)
                if not result.learned_from and places.is_under(workload.folder, plan, result)
            ),
        )

    def find(self, listing: Listing) -> LastBuild | None:
        basis, fields = self._memo.get(self._key) or (None, {})
        last = LastBuild(**fields) if basis == self._basis else None
        return last if last and last.holds_for(listing) else None

    def programs(self) -> list[str]:
        """The programs that the last build tuned, whatever has changed since."""
        kept = self._memo.get(self._key)
        return list(kept[1]["programs"]) if kept else []

    def record(self, build: LastBuild) -> None:
        self._memo.put(self._key, (self._basis, asdict(build)))


def _digest(path: str, size: int) -> str:
    return digests.of_files("", [path]) if size <= _LARGEST_READ else ""


def _code_among(listing: Listing) -> set[str]:
    return {path for path in listing if os.path.basename(path).endswith(options.SOURCE_SUFFIXES)}
