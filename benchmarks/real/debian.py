"""Debian's source packages in the work folder."""

from __future__ import annotations

from pathlib import Path

from contest.work import Work

from smartcc.corpus.fetching import DEBIAN, Package


def source(work: Work, package: str) -> Path:
    return work.fetched(Package(DEBIAN, package), f"sources/{package}")


def version(work: Work, package: str) -> str:
    with (source(work, package) / "debian" / "changelog").open() as changelog:
        return changelog.readline().split()[1].strip("()")
