"""Debian's source packages, fetched through private lists, so the system stays as it is."""

from __future__ import annotations

from pathlib import Path

from contest.commands import BenchError, run
from contest.work import Work

_TARGET = "$(LABEL)|$(COMPONENT)|$(RELEASE)|$(REPO_URI)"


def source(work: Work, package: str) -> Path:
    """The package as its authors released it: Debian's patches replace some build systems."""
    unpacked = work.folder / "sources" / package
    if not unpacked.exists():
        unpacked.parent.mkdir(exist_ok=True)
        with work.scratch() as name:
            scratch = Path(name)
            apt = _private_apt(scratch)
            run([*apt, "update"])
            run([*apt, "source", "--download-only", package], scratch)
            (description,) = scratch.glob("*.dsc")
            run(["dpkg-source", "--skip-patches", "-x", description.name, "unpacked"], scratch)
            (scratch / "unpacked").rename(unpacked)
    return unpacked


def version(work: Work, package: str) -> str:
    with (source(work, package) / "debian" / "changelog").open() as changelog:
        return changelog.readline().split()[1].strip("()")


def _private_apt(folder: Path) -> list[str]:
    targets = run(["apt-get", "indextargets", "--format", _TARGET]).splitlines()
    entries = {
        f"deb-src {address} {suite} main\n"
        for label, component, suite, address in (line.split("|") for line in targets)
        if (label, component) == ("Debian", "main") and "-" not in suite
    }
    if not entries:
        raise BenchError("apt knows no main suite of Debian; run apt-get update on Debian.")
    for name in "parts", "lists/partial", "cache":
        (folder / name).mkdir(parents=True)
    (folder / "sources.list").write_text("".join(sorted(entries)))
    places = {
        "Etc::SourceList": "sources.list",
        "Etc::SourceParts": "parts",
        "State::Lists": "lists",
        "Cache": "cache",
    }
    return ["apt-get", *(f"-oDir::{key}={folder / name}" for key, name in places.items())]
