"""What a generator of inputs is asked for."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from benchmarks.catalogue import TIMING, TUNING, UNSEEN

SEEDS = {TUNING: 1, TIMING: 2, UNSEEN: 3}
TEXTS = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Order:
    """The input of one mode, to be written in ``folder``. ``stock`` has the project's programs."""

    mode: str
    folder: Path
    source: Path
    stock: Path

    @property
    def seed(self) -> int:
        return SEEDS[self.mode]
