"""Lua: an interpreter, with a Makefile that sets ``CC`` itself."""

from __future__ import annotations

import shutil

from real.project import SEEDS, UNSEEN, WORKLOADS, Order, Project


def _generate(order: Order) -> None:
    script = "libraries.lua" if order.mode == UNSEEN else "application.lua"
    shutil.copy(WORKLOADS / script, order.folder / "main.lua")
    (order.folder / "seed").write_text(str(SEEDS[order.mode]))


LUA = Project(
    name="lua",
    package="lua5.4",
    make='make -j$JOBS -C src linux ALL=lua CC="$CC -std=gnu99" MYCFLAGS="$EXTRA"'
    ' MYLDFLAGS="$EXTRA" ${LTO_AR:+AR="$LTO_AR rc" RANLIB="$LTO_AR s"}',
    files=("src/lua",),
    workload=("-E @/main.lua @/seed",),
    unseen=("-E @/main.lua @/seed",),
    modes="tables, calls and text; coroutines, load, pack and UTF-8",
    generate=_generate,
    is_below_o3=True,
    suite="if make -C src test; then echo passed test; fi",  # the release carries no more
)
