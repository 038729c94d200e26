"""Workloads with another score than their time: a server, and benchmarks that time themselves."""

from __future__ import annotations

import shlex
import shutil
from dataclasses import replace
from pathlib import Path

from contest.work import Work

from real.ninja import NINJA
from real.project import WORKLOADS, Project, Scored

_SERVER = "./src/redis-server --port {port} --dir {tmp} --save '' --appendonly no"
_CLIENT = (
    "./src/redis-benchmark -p {port} -q -n 40000 -r 5000 -P 32 "
    "-t set,get,incr,lpush,sadd,hset,zadd,lrange_100,mset"
)
_SESSION = f"""
port=$((20000 + $$ % 10000)); cli="./src/redis-cli -p $port"
{_SERVER.format(port="$port", tmp=".")} --bind 127.0.0.1 >/dev/null &
until $cli ping >/dev/null 2>&1; do kill -0 $! || exit 1; sleep 0.02; done
{_CLIENT.format(port="$port")} >/dev/null
$cli info cpu | awk -F: '/^used_cpu_(sys|user):/ {{ sum += $2 }} END {{ print "cost", sum }}'
$cli shutdown; wait
"""
_FLAGS = 'REDIS_CFLAGS="$EXTRA" REDIS_LDFLAGS="$EXTRA"'
_CASES = "./containers --benchmark_min_time=0.05"


def _in_a_folder(work: Work, package: Path) -> Path:
    (folder := package.with_name("containers")).mkdir(exist_ok=True)
    shutil.copy(WORKLOADS / "containers.cpp", folder)
    return folder


def _scored(name: str, package: str, make: str, files: tuple[str, ...], by: Scored) -> Project:
    return Project(
        name, package, make, files, (), (), "", lambda order: None, scored=by, budget=120
    )


REDIS = replace(
    _scored(
        "redis",
        "redis",
        f"make -j$JOBS -C src redis-server redis-benchmark redis-cli {_FLAGS}",
        ("src/redis-server", "src/redis-benchmark", "src/redis-cli"),
        Scored(("--serve", _SERVER, "--run", _CLIENT), _SESSION, r"cost ([\d.]+)"),
    ),
    # Its first make cleans the tree, which would take the hand-made build's profile along.
    configure=f"make -j$JOBS -C src .make-prerequisites {_FLAGS}",
    clean="make -C src distclean",  # nothing else builds deps/ again
    is_below_o3=True,
    budget=200,  # its first trial alone takes two minutes on two cores
)
CANON_PERFTEST = replace(
    _scored(
        "canon_perftest",
        NINJA.package,
        "ninja -j$JOBS -C build canon_perftest",
        ("build/canon_perftest",),
        Scored(
            ("--minimize", r"min (\d+)ms", "--", "build/canon_perftest"), "build/canon_perftest"
        ),
    ),
    configure=NINJA.configure,
    tools=NINJA.tools,
)
GOOGLE_BENCHMARK = replace(
    _scored(
        "google_benchmark",
        "benchmark",
        'make containers.o CXXFLAGS="-O2 $EXTRA" && '
        "$CXX $EXTRA containers.o -lbenchmark -o containers",
        ("containers",),
        Scored(("--", *shlex.split(_CASES)), _CASES, r"ns +(\d+) ns"),
    ),
    assemble=_in_a_folder,
)
