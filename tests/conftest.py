import os
import shutil
import signal

import pytest
from hypothesis import settings
from sandbox import CLANGS, GCC, LOOP, Sandbox, installed

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell makes its background jobs ignore this, and smartcc would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")
    parser.addoption(
        "--every-compiler", action="store_true", help="leave no compiler or command to another"
    )
    parser.addoption("--csmith", type=int, default=2, help="random programs for each compiler")
    parser.addoption("--kills", type=int, default=4, help="moments at which to kill smartcc")


def pytest_generate_tests(metafunc):
    given = (mark.args[0] for mark in metafunc.definition.iter_markers("parametrize"))
    if "cc" in metafunc.fixturenames and "cc" not in given:
        # The oldest clang has the tests of clang alone, and those that need no sandbox.
        is_brief = "each_box" in metafunc.fixturenames and not metafunc.config.option.every_compiler
        toolchains = [GCC, *CLANGS[-1 if is_brief else 0 :]]
        metafunc.parametrize("cc", toolchains, ids=lambda each: each.c, indirect=True)
    for name, option in (("program_seed", "--csmith"), ("kill_seed", "--kills")):
        if name in metafunc.fixturenames:
            metafunc.parametrize(name, range(metafunc.config.getoption(option)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", str(report.longrepr[-1])
    return report


@pytest.fixture
def cc(request):
    return installed(request.param)


@pytest.fixture(params=CLANGS, ids=lambda toolchain: toolchain.c)
def clang(request):
    return installed(request.param)


@pytest.fixture
def box(tmp_path):
    """A sandbox with gcc behind smartcc."""
    return Sandbox(tmp_path, GCC)


@pytest.fixture
def each_box(tmp_path, cc):
    """A sandbox for each compiler in turn."""
    return Sandbox(tmp_path, cc)


@pytest.fixture(params=[GCC, CLANGS[-1]], ids=lambda toolchain: toolchain.c)
def family_box(tmp_path, request):
    """A sandbox for gcc and for the newest clang in turn."""
    return Sandbox(tmp_path, installed(request.param))


@pytest.fixture(scope="session")
def probed_homes():
    return {}


@pytest.fixture
def forced(each_box, probed_homes, tmp_path_factory):
    """Each unit with a loop gets a recipe. The compiler is probed once for all such sandboxes."""
    if each_box.cc not in probed_homes:
        first = Sandbox(tmp_path_factory.mktemp("probed"), each_box.cc)
        first.predict_something()
        first.write("a.c", LOOP)
        first.run("smartcc -O2 -c a.c")
        first.run("smartc++ -O2 -c a.c")
        probed_homes[each_box.cc] = first.home.folder
    shutil.copytree(probed_homes[each_box.cc], each_box.home.folder)
    return each_box


@pytest.fixture
def clang_box(tmp_path, clang):
    return Sandbox(tmp_path, clang)


@pytest.fixture
def pip_environment():
    """What pip needs of the real environment to reach its package index."""
    ours = ("PATH", "TMPDIR", "LANG", "SMARTCC_", "PYTHON", "PYTEST_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return kept | {"PIP_COMPILE": "0"}  # compiling all of scipy and pandas takes a minute
