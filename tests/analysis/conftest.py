import subprocess

import pytest

from smartcc.analysis.features.summary import Summary
from smartcc.toolchain.dumps import dump_commands


@pytest.fixture
def dump(tmp_path):
    """Return a function that compiles source text and gives the lines of its dump."""

    def run(toolchain, source, *options, cxx=False):
        unit, path = tmp_path / ("unit.cc" if cxx else "unit.c"), tmp_path / "a dump-of=it"
        unit.write_text(source, encoding="utf-8")
        path.unlink(missing_ok=True)
        argv = [toolchain.cxx if cxx else toolchain.c, "-O2", *options, str(unit)]
        for command in dump_commands(toolchain.family, argv, toolchain.opt, str(path)):
            subprocess.run(command, check=True, cwd=tmp_path)
        return path.read_text(errors="replace").splitlines(True) if path.exists() else []

    return run


@pytest.fixture
def analyse(cc, dump):
    return lambda *arguments, **options: Summary(cc.family, dump(cc, *arguments, **options))
