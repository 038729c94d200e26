import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import smartcc
from smartcc.analysis.features.counts import NAMES
from smartcc.analysis.features.summary import Summary
from smartcc.toolchain.dumps import dump_commands

LOOP = """
#include <string.h>
#if !defined __OPTIMIZE__ || defined __NO_INLINE__
#error the headers would differ from those of the real compile
#endif
static int square(int x) { return x * x; }
int sum(int *a, int *b, int n) {
    int unused, s = 0;
    memcpy(a, b, n);
    for (int i = 0; i < n; i++) s += square(a[i]);
    return s;
}
"""


def test_the_users_options_change_nothing_and_only_scratch_is_written(analyse, tmp_path):
    plain = analyse(LOOP)
    busy = analyse(LOOP, "-O3", "-g", "-Wall", "-Werror", "-flto", "-MD", "-MF", "deps")
    assert list(plain.functions) == ["square", "sum"]
    assert (busy.functions, busy.heat) == (plain.functions, plain.heat)
    others = {path.name for path in tmp_path.iterdir() if not path.name.startswith("a dump-of=it")}
    assert others == {"unit.c", "deps"}


def test_fortified_headers_are_read(analyse):
    summary = analyse(LOOP, "-D_FORTIFY_SOURCE=2")
    assert summary.hot_function == "sum"
    assert "memcpy" not in summary.functions


def test_a_unit_without_functions(analyse):
    summary = analyse("int table[3] = {1, 2, 3};")
    assert summary.hot_function is None
    assert summary.hot == summary.unit == (0.0,) * 48
    assert (summary.functions, summary.heat, summary.loop_depth) == ({}, 0.0, 0)
    assert not summary.repeats
    assert not summary.uses_floats


def test_clang_without_opt_lacks_only_the_phis(clang, dump):
    source = LOOP + "void see(int *); int escapes(int x) { volatile int v = x; see(&x); return v; }"
    full, alone = (
        dict(zip(NAMES, Summary("clang", dump(toolchain, source)).unit, strict=True))
        for toolchain in (clang, replace(clang, opt=None))
    )
    assert (full["phis"], alone["phis"]) == (2, 0)
    assert alone["instructions"] == full["instructions"] - 2
    for name in ("loads", "stores", "memory_instructions", "blocks", "edges"):
        assert alone[name] == full[name]


def test_an_unknown_family_is_refused():
    with pytest.raises(ValueError, match="tcc"):
        dump_commands("tcc", ["tcc", "a.c"], None, "dump")
    with pytest.raises(ValueError, match="tcc"):
        Summary("tcc", [])


def test_no_slow_module_is_imported():
    code = (
        "import sys, smartcc.toolchain.dumps\n"
        "from smartcc.analysis.features.summary import Summary\n"
        "Summary('gcc', []), Summary('clang', [])\n"
        "print(*sys.modules)"
    )
    root = Path(smartcc.__file__).parent.parent
    loaded = subprocess.check_output([sys.executable, "-S", "-c", code], cwd=root, text=True)
    slow = {"re", "typing", "dataclasses", "enum", "collections", "json", "numpy"}
    assert slow.isdisjoint(loaded.split())
