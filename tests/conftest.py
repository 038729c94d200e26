import shutil
from dataclasses import dataclass

import pytest


@dataclass(frozen=True)
class Toolchain:
    family: str
    c: str
    cxx: str
    opt: str | None


GCC = Toolchain("gcc", "gcc", "g++", None)
CLANGS = [
    Toolchain("clang", "clang", "clang++", shutil.which("opt")),
    Toolchain("clang", "clang-19", "clang++-19", shutil.which("opt-19")),
]


def installed(toolchain):
    if not shutil.which(toolchain.c) or (toolchain.family == "clang" and not toolchain.opt):
        pytest.skip(f"{toolchain.c} with its opt is not installed")
    return toolchain


@pytest.fixture(params=[GCC, *CLANGS], ids=lambda toolchain: toolchain.c)
def cc(request):
    return installed(request.param)


@pytest.fixture(params=CLANGS, ids=lambda toolchain: toolchain.c)
def clang(request):
    return installed(request.param)
