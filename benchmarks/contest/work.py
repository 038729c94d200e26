"""The work folder: downloads, and the builds that later measurements need."""

from __future__ import annotations

import fcntl
import hashlib
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from contest.commands import BenchError, run
from smartcc.corpus.fetching import PYPI, Package, fetch
from smartcc.errors import SmartccError

_OPENTUNER = ("opentuner==0.8.8", "SQLAlchemy==2.0.36")


class Work:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.binaries = self.folder / "binaries"
        self.binaries.mkdir(parents=True, exist_ok=True)

    def scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="scratch-", dir=self.folder)

    @contextmanager
    def turn_to_time(self) -> Iterator[None]:
        """Benchmarks that share the folder may build side by side, but only one times at once."""
        with (self.folder / "timing.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def keep(self, binary: Path) -> Path:
        """A lasting copy, named by its digest."""
        digest = hashlib.sha256(binary.read_bytes()).hexdigest()[:16]
        return Path(shutil.copy(binary, self.binaries / digest))

    def sdist(self, name: str, version: str) -> Path:
        """The unpacked source distribution of a Python package."""
        return self.fetched(Package(PYPI, f"{name}=={version}"), f"{name}-{version}")

    def fetched(self, package: Package, place: str) -> Path:
        if not (unpacked := self.folder / place).exists():
            try:
                fetch(package, unpacked)
            except SmartccError as error:
                raise BenchError(str(error)) from None
        return unpacked

    def opentuner_python(self) -> Path:
        """The interpreter of a venv that holds OpenTuner."""
        venv = self.folder / _OPENTUNER[0].replace("==", "-")
        python, installed = venv / "bin" / "python", venv / "installed"
        if not installed.exists():
            run([sys.executable, "-m", "venv", "--clear", str(venv)])
            run([str(python), "-m", "pip", "install", *_OPENTUNER])
            installed.touch()
        return python
