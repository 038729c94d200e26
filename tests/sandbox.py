"""A folder and a state of its own in which a test uses smartcc as a user does."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from smartcc.analysis.features.counts import NAMES
from smartcc.learn import prediction
from smartcc.store import database, decisions, models
from smartcc.store.home import Home
from smartcc.toolchain.processor import gains_from_padding

ROOT = Path(__file__).resolve().parent.parent
SMARTCC = ROOT / "bin" / "smartcc"

LOOP = """
#include <stdio.h>
static int data[256];
int main(int argc, char **argv) {
    long sum = 0;
    int i;
    (void)argv;
    for (i = 0; i < 256; i++) data[i] = i * argc;
    for (i = 0; i < 200 + argc; i++) sum += data[i] ^ i >> 1;
    printf("%ld\\n", sum);
    return 0;
}
"""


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
    need(toolchain.c)
    if toolchain.family == "clang" and not toolchain.opt:
        pytest.skip(f"the opt of {toolchain.c} is not installed")
    return toolchain


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def padding():
    """What tune's first recipe has for this processor's sake."""
    return {"pad_branches": "on"} if gains_from_padding(decisions.this_cpu()) else {}


def wait_until(condition):
    for _ in range(9000):
        if condition():
            return
        time.sleep(0.02)
    raise AssertionError("the condition never came true")


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Sandbox:
    def __init__(self, base, toolchain):
        self.base, self.cc = base, toolchain
        self.folder, self.scratch, self.bin = base / "work", base / "tmp", base / "bin"
        for folder in (self.folder, self.scratch, self.bin):
            folder.mkdir()
        self.home, self.log_file = Home(str(base / "state")), base / "log.jsonl"
        path = [self.bin, SMARTCC.parent, Path(sys.executable).parent, os.environ["PATH"]]
        self.environment = {
            "PATH": os.pathsep.join(map(str, path)),
            "HOME": str(base / "user"),
            "LANG": "C.UTF-8",
            "TMPDIR": str(self.scratch),
            "SMARTCC_CC": toolchain.c,
            "SMARTCC_CXX": toolchain.cxx,
            "SMARTCC_HOME": self.home.folder,
            "SMARTCC_LOG": str(self.log_file),
        }

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def script(self, name, text):
        """Put a shell script first on PATH."""
        path = self.bin / name
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return path

    def popen_options(self, cwd=".", **variables):
        environment = {k: v for k, v in (self.environment | variables).items() if v is not None}
        return {"cwd": self.folder / cwd, "env": environment, "text": True}

    def run(self, command, check=True, stdin="", **options):
        argv = shlex.split(command) if isinstance(command, str) else list(map(str, command))
        done = subprocess.run(
            argv, input=stdin, capture_output=True, timeout=600, **self.popen_options(**options)
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def on_terminal(self, command, **options):
        """All that a command shows on a terminal."""
        ours, theirs = os.openpty()
        shown = b""
        with subprocess.Popen(
            shlex.split(command), stdout=theirs, stderr=theirs, **self.popen_options(**options)
        ):
            os.close(theirs)
            with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
                while chunk := terminal.read(4096):
                    shown += chunk
        return shown.decode()

    def json(self, command, **options):
        return json.loads(self.run(command, **options).stdout)

    def refusal(self, command, **options):
        """The one sentence with which a verb fails."""
        done = self.run(command, check=False, **options)
        assert (done.returncode, done.stdout) == (1, ""), done.stderr
        assert "Traceback" not in done.stderr
        assert not list(self.scratch.iterdir())
        return done.stderr.splitlines()[-1]

    def log(self):
        lines = self.log_file.read_text().splitlines() if self.log_file.exists() else []
        return [json.loads(line) for line in lines]

    def last(self):
        """The reason of the last call, or its origin if it got a recipe."""
        line = self.log()[-1]
        return line["reason"] or line["origin"]

    def files(self):
        return {
            str(path.relative_to(self.folder)): path.read_bytes()
            for path in self.folder.rglob("*")
            if path.is_file()
        }

    def predict(self, *recipes, gain=0.26, padding=0.0):
        """Store a model by which every unit with a loop gains from these recipes, best first."""
        gains = {recipe: gain - 0.04 * place for place, recipe in enumerate(recipes)}
        size = len(prediction.inputs({"hot": [0] * len(NAMES), "loop_depth": 0}))
        program = {"name": "any", "weights": [0] * size, "bias": 0}
        program |= {"cpu": decisions.this_cpu(), "gains": {"2": gains, "3": gains}}
        program |= {"padding": padding} if padding else {}
        model = {"mean": [0] * size, "scale": [1] * size, "programs": [program]}
        with closing(database.connect(self.home)) as connection:
            models.store(connection, self.cc.family, json.dumps(model))

    def predict_something(self):
        """Flags for gcc; for clang a pipeline, or flags where the command cannot be split."""
        flags = ["align_loops=32 level=3", "align_functions=64 level=3"]
        self.predict(*["level=3 passes=sroa,default,gvn"] * (self.cc.family == "clang"), *flags)
