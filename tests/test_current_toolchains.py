"""A C++20 project under the newest compilers and CMake, from prediction to a tuned link.

gcc and CMake are those in the folder CURRENT_TOOLS, such as a conda environment's bin.
"""

import os

import pytest
import slow_program
from sandbox import Sandbox, Toolchain, need, padding

TOOLS = os.environ.get("CURRENT_TOOLS", "CURRENT_TOOLS")
TOOLCHAINS = [
    Toolchain("gcc", f"{TOOLS}/gcc", f"{TOOLS}/g++", None),
    Toolchain("clang", "clang-22", "clang++-22", None),
]
CMAKE = """
cmake_minimum_required(VERSION 3.28)
project(app CXX)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_FLAGS_RELEASE -O2)
add_executable(app main.cc work.cc)
"""


@pytest.mark.parametrize("toolchain", TOOLCHAINS, ids=lambda each: each.family)
def test_units_get_their_recipes_and_a_profile_and_lto(tmp_path, toolchain):
    need(toolchain.cxx, f"{TOOLS}/cmake", "ninja")
    box = Sandbox(tmp_path, toolchain)
    slow_program.write(box)
    marking = f'case "$*" in *-O3*) set -- -DFAST "$@";; esac; exec {toolchain.cxx} "$@"'
    box.environment["SMARTCC_CXX"] = str(box.script("marking-c++", marking))
    box.predict("align_functions=64 level=2")
    box.write("work.cc", slow_program.WORK % "")
    box.write("main.cc", slow_program.MAIN)
    box.write("CMakeLists.txt", CMAKE)
    scans = f"-DCMAKE_CXX_SCAN_FOR_MODULES={toolchain.family == 'gcc'}"
    box.run(f"{TOOLS}/cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Release {scans}", CXX="smartc++")
    assert ("-fmodule-mapper" in box.run("ninja -v -C build").stdout) == (toolchain.family == "gcc")
    assert box.json("smartcc explain --json work.cc")["origin"] == "predicted"

    report = box.json("smartcc tune --json --trials 1 -- build/app")
    assert report["recipes"][str(box.folder / "work.cc")] == {
        "level": "3",
        "lto": "on",
        "pgo": "on",
        **padding(),
    }
    box.run("smartcc apply")
    box.run("ninja -C build")
    assert (box.last(), box.run("build/app").stdout) == ("tuned", "build/app 35\n")
    assert "no work to do" in box.run("ninja -C build").stdout
