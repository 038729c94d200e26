"""The generators that the catalogue names. The same order always gives the same files."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable

from benchmarks.catalogue import UNSEEN
from benchmarks.commands import run
from benchmarks.inputs import images, markup, ninja, pcre2, records, scripts, sqlite, texts, zstd
from benchmarks.inputs.order import TEXTS, Order
from benchmarks.work import PROGRAMS

Generator = Callable[[Order], None]


def _lua_script(order: Order) -> None:
    script = "libraries.lua" if order.mode == UNSEEN else "application.lua"
    shutil.copy(TEXTS / script, order.folder / "main.lua")
    (order.folder / "seed").write_text(str(order.seed))


def _by_make(target: str) -> Generator:
    def generate(order: Order) -> None:
        shutil.copytree(PROGRAMS, order.folder, dirs_exist_ok=True)
        run(["make", f"PYTHON={sys.executable}", f"SEED={order.seed}", target], order.folder)

    return generate


_TARGETS = "images small_images image_series orders documents sounds".split()
GENERATORS: dict[str, Generator] = {
    "lua_script": _lua_script,
    "archives": zstd.generate,
    "photographs": images.generate,
    "build_graph": ninja.generate,
    "records": records.generate,
    "statements": sqlite.generate,
    "markup": markup.generate,
    "mixed_scripts": scripts.generate,
    "texts": texts.generate,
    "searches": pcre2.generate,
    **{target: _by_make(target) for target in _TARGETS},
}
