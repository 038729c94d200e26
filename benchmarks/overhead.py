"""The CPU time that smartcc adds to a build, beside the real compiler in the same run."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench import Bench, Case, Script, Side, main, ratio
from contest.work import Work
from real.lua import LUA

from smartcc.kd import counters
from smartcc.kd.home import Home

GOOGLETEST = Path("/usr/src/googletest")
ZLIB_EXAMPLES = Path("/usr/share/doc/zlib1g-dev/examples")
_WORK = Path("build/bench-work")
_NEEDS_ZLIBS_OWN_HEADERS = "infcover.c"


def passed_on(bench: Bench, rounds: int) -> Iterator[str]:
    source = bench.folder / "empty.c"
    source.write_text("int main(void) { return 0; }\n")
    bench.cpu([[bench.cc, "-c", str(source)]], bench.state())
    state = bench.state()
    for name, words in (("--version", ["--version"]), ("a link", ["empty.o", "-o", "empty"])):
        stock = [[sys.executable, "-c", "pass"], [bench.cc, *words]] * 20
        ours = [["smartcc", *words]] * 20
        samples = [bench.pair((stock, state), (ours, state)) for _ in range(3 * rounds)]
        yield f"passed on: {name} | {ratio(samples)} | "


def builds(
    bench: Bench, name: str, script: Callable[[str, str], Script], rounds: int
) -> Iterator[str]:
    first, again = [], []
    for _ in range(rounds):
        state = bench.state()
        stock: Side = script(bench.cc, bench.cxx), state
        ours: Side = script("smartcc", "smartc++"), state
        first.append(bench.pair(stock, ours))
        again.append(bench.pair(stock, ours))
        calls = counters.read(Home(str(state)))
    share = f"{calls.get('predicted', 0) // 2} of {sum(calls.values()) // 2} calls get a recipe"
    yield f"{name}, first | {ratio(first)} | {share}"
    yield f"{name}, again | {ratio(again)} | "


def googletest(_: str, cxx: str) -> Script:
    """The four units of its CMake build, with the options of a Release build."""
    parts = [GOOGLETEST / "googletest", GOOGLETEST / "googlemock"]
    options = [f"-I{folder}" for part in parts for folder in (part, part / "include")]
    options += ["-O3", "-DNDEBUG", "-Wall", "-Wshadow", "-Wextra", "-fexceptions", "-MD"]
    sources = [next(part.glob(f"src/g*{end}.cc")) for part in parts for end in ("-all", "_main")]
    return [[cxx, *options, "-c", str(each), "-o", f"{cxx}-{each.stem}.o"] for each in sources]


def zlib_examples(level: str) -> Callable[[str, str], Script]:
    sources = sorted(set(ZLIB_EXAMPLES.glob("*.c")) - {ZLIB_EXAMPLES / _NEEDS_ZLIBS_OWN_HEADERS})
    return lambda cc, _: [[cc, level, "-w", "-c", str(each), "-o", f"{cc}.o"] for each in sources]


def lua(bench: Bench, rounds: int) -> Iterator[str]:
    """What its Makefile does for the interpreter, at normal and at high effort."""
    sources = sorted((LUA.source(Work(_WORK)) / "src").glob("*.c"))
    units = [each for each in sources if each.stem != "luac"]
    options = ["-std=gnu99", "-O2", "-Wall", "-Wextra", "-DLUA_COMPAT_5_3", "-DLUA_USE_LINUX"]

    def script(effort: str, cc: str, _: str) -> Script:
        objects = {f"{cc}-{each.stem}.o": str(each) for each in units}
        compiles = [[cc, *options, "-c", each, "-o", name] for name, each in objects.items()]
        link = [cc, *objects, "-lm", "-Wl,-E", "-ldl", "-o", f"{cc}-lua"]
        return [["export", f"SMARTCC_EFFORT={effort}"], *compiles, link]

    for effort in ("normal", "high"):
        yield from builds(bench, f"Lua, {effort} effort", partial(script, effort), rounds)


def peak_memory(bench: Bench) -> Iterator[str]:
    """The driver's own peak, which it reports as it exits, without the compiler's."""
    reporter = (
        "import os, sys; from smartcc.launch import main; end = os._exit\n"
        "def report(status):\n"
        "    peak = [line for line in open('/proc/self/status') if 'VmHWM' in line]\n"
        "    open('peak', 'w').write(peak[0].split()[1]); end(status)\n"
        "os._exit = report; main(sys.argv[1:])"
    )
    gun = ["smartcc", "-O2", "-c", str(ZLIB_EXAMPLES / "gun.c")]
    for name, command in (("gun.c", gun), ("gtest-all.cc", googletest("", "smartc++")[0])):
        bench.cpu([[sys.executable, "-c", reporter, *command]], bench.state())
        yield f"peak memory: {name} | {int((bench.folder / 'peak').read_text()) / 1024:.0f} MB | "


CASES: dict[str, Case] = {
    "passed": passed_on,
    "zlib3": lambda bench, rounds: builds(bench, "zlib -O3", zlib_examples("-O3"), rounds),
    "zlib2": lambda bench, rounds: builds(bench, "zlib -O2", zlib_examples("-O2"), rounds),
    "lua": lua,
    "googletest": lambda bench, rounds: builds(bench, "googletest", googletest, min(rounds, 3)),
    "memory": lambda bench, _: peak_memory(bench),
}


if __name__ == "__main__":
    if not (os.path.isdir(GOOGLETEST) and os.path.isdir(ZLIB_EXAMPLES)):
        sys.exit("The benchmark needs Debian's googletest and zlib1g-dev; install them first.")
    main(__doc__, CASES, ("smartcc / stock", ""))
