"""Debian's source packages and PyPI's source distributions, through apt and pip."""

from __future__ import annotations

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from smartcc.errors import SmartccError, complaint
from smartcc.store.home import Home

DEBIAN, PYPI = "debian", "pypi"
_TOOLS = {DEBIAN: ("apt-get", "dpkg-source", "tar"), PYPI: ("tar",)}
_KEPT = ("cache", "packages")  # one file for each, as housekeeping drops files and not trees
_APT_TARGET = "$(LABEL)|$(COMPONENT)|$(RELEASE)|$(REPO_URI)"
_APT_PLACES = {
    "Etc::SourceList": "sources.list",
    "Etc::SourceParts": "parts",
    "State::Lists": "lists",
    "Cache": "cache",
}


@dataclass(frozen=True)
class Package:
    """A source package. For PyPI, the ``name`` ends in its version, as in ``edlib==1.3.9``."""

    origin: str
    name: str

    def __str__(self) -> str:
        return f"{self.name} from {'Debian' if self.origin == DEBIAN else 'PyPI'}"


def keep(packages: Iterable[Package], home: Home) -> None:
    """Fetch the packages that the state folder does not hold yet."""
    missing = [each for each in dict.fromkeys(packages) if not _kept(each, home).exists()]
    if not missing:
        return
    with tempfile.TemporaryDirectory(dir=home.make(*_KEPT)) as name:
        packed = Path(name, "packed")
        with tempfile.TemporaryDirectory(prefix="smartcc-") as scratch:
            fetcher = _Fetcher(Path(scratch))
            for package in missing:
                _run(package, ["tar", "-czf", str(packed), "."], fetcher.tree(package))
                packed.rename(_kept(package, home))


def unpack(package: Package, home: Home, folder: Path) -> None:
    """Fill an empty folder from the state folder's copy."""
    keep([package], home)
    try:
        _run(package, ["tar", "--no-same-owner", "-xzf", str(_kept(package, home))], folder)
    except SmartccError:  # so that the next run does not meet a damaged copy again
        _kept(package, home).unlink(missing_ok=True)
        raise


def fetch(package: Package, folder: Path) -> None:
    """Fetch a package into a new folder, which appears complete or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=folder.parent) as scratch:
        _Fetcher(Path(scratch).resolve()).tree(package).rename(folder)


class _Fetcher:
    """Downloads packages. apt gets private package lists, which are read once, so that the system
    stays as it is.
    """

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._apt: list[str] = []

    def tree(self, package: Package) -> Path:
        if missing := [tool for tool in _TOOLS[package.origin] if not shutil.which(tool)]:
            advice = " (on Debian: dpkg-dev)" if missing[0] == "dpkg-source" else ""
            raise SmartccError(f"fetching {package} needs {missing[0]}; install it{advice}.")
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        return self._debian(package, folder) if package.origin == DEBIAN else _pypi(package, folder)

    def _debian(self, package: Package, folder: Path) -> Path:
        """Fetch a package without Debian's patches, since those replace some build systems."""
        self._apt = self._apt or _private_apt(package, self._scratch / "apt")
        download = ["source", "--download-only", "--only-source", package.name]
        _run(package, [*self._apt, *download], folder)
        (description,) = folder.glob("*.dsc")
        _run(package, ["dpkg-source", "--skip-patches", "-x", description.name, "tree"], folder)
        return folder / "tree"


def _private_apt(package: Package, folder: Path) -> list[str]:
    """Set up private lists of the sources in the system's main suite, and return apt's command."""
    for name in "parts", "lists/partial", "cache":
        (folder / name).mkdir(parents=True)
    targets = _run(package, ["apt-get", "indextargets", "--format", _APT_TARGET], folder)
    entries = {
        f"deb-src {address} {suite} main\n"
        for label, component, suite, address in (t.split("|", 3) for t in targets.splitlines())
        if (label, component) == ("Debian", "main") and "-" not in suite
    }
    if not entries:
        raise SmartccError(
            f"cannot fetch {package}, as apt knows no main suite of Debian; "
            "run apt-get update on Debian."
        )
    (folder / "sources.list").write_text("".join(sorted(entries)))
    apt = ["apt-get", *(f"-oDir::{key}={folder / name}" for key, name in _APT_PLACES.items())]
    _run(package, [*apt, "-oAPT::Update::Error-Mode=any", "update"], folder)
    return apt


def _pypi(package: Package, folder: Path) -> Path:
    if not importlib.util.find_spec("pip"):
        raise SmartccError(f"fetching {package} needs pip; install it for {sys.executable}.")
    download = [sys.executable, "-m", "pip", "download", "--no-deps", "--disable-pip-version-check"]
    _run(package, [*download, "--no-binary", package.name.partition("==")[0], package.name], folder)
    (archive,) = folder.iterdir()
    (unpacked := folder / "tree").mkdir()
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            zipped.extractall(unpacked)
    else:
        _run(package, ["tar", "--no-same-owner", "-xf", str(archive)], unpacked)
    top, *others = unpacked.iterdir()
    return unpacked if others or not top.is_dir() else top


def _kept(package: Package, home: Home) -> Path:
    return Path(home.path(*_KEPT, f"{package.origin}-{package.name}.tar.gz"))


def _run(package: Package, argv: list[str], folder: Path) -> str:
    environment = os.environ | {"LC_ALL": "C.UTF-8"}
    done = subprocess.run(
        argv, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode:
        of_apt = [line for line in done.stderr.splitlines() if line.startswith(b"E: ")]
        said = complaint(of_apt[0] if of_apt else done.stderr)
        is_local = argv[0] in ("tar", "dpkg-source")
        raise SmartccError(
            f"cannot unpack {package}{said}; check the disk's free space, then try again."
            if is_local
            else f"cannot fetch {package}{said}; check its name and the network."
        )
    return done.stdout.decode(errors="replace")
