"""Search a program's options with OpenTuner's default technique. Runs in OpenTuner's venv.

The task is JSON in the first argument, and the outcome is printed as JSON. The search starts from
stock's options and an expert's. Probing the compiler and timing stock cost it no budget.
"""

from __future__ import annotations

import json
import math
import os
import random
import re
import shutil
import subprocess
import sys
import time
from statistics import median
from typing import Any

import numpy
import opentuner  # type: ignore[import-not-found, import-untyped, unused-ignore]

from benchmarks.peer.space import space_of

Configuration = dict[str, Any]
_STOCK_RUNS, _LEADER_RUNS, _LEADERS = 10, 3, 5
_COMPILE_SECONDS = 60
_MEMORY = 4 << 30
_LLVM_OPTION = r"-mllvm (\S+)"


class FlagTuner(opentuner.MeasurementInterface):  # type: ignore[misc]
    def __init__(self, arguments: Any, task: dict[str, Any]) -> None:
        super().__init__(arguments)
        self._task = task
        self._space = space_of(task["cc"], task["clang"], task["level"], task["choices"])
        self._expected = subprocess.check_output(task["command"], cwd=task["stock"])
        self._stock_seconds = median(
            self.call_program(task["command"], cwd=task["stock"])["time"]
            for _ in range(_STOCK_RUNS)
        )
        self._best_seconds = math.inf
        self._built: list[tuple[float, str, str]] = []  # seconds, flags and a copy of the program
        self._history: list[tuple[float, float]] = []
        self._trials = self._rejected = 0
        self._start = time.monotonic() - float(task["spent"])

    def manipulator(self) -> Any:
        kinds = opentuner.search.manipulator
        parameters = [kinds.IntegerParameter("level", 2, 3)]
        for name, options in self._space.choices.items():
            parameters.append(kinds.EnumParameter(name, ["", *options]))
        for name, (low, _, high) in self._space.numbers.items():
            kind = kinds.LogIntegerParameter if high > 128 else kinds.IntegerParameter
            parameters.append(kind(name, low, high))
        return kinds.ConfigurationManipulator(parameters)

    def seed_configurations(self) -> list[Configuration]:
        usual = {name: span[1] for name, span in self._space.numbers.items()}
        stock = {"level": self._task["level"], **dict.fromkeys(self._space.choices, ""), **usual}
        return [stock, stock | self._task["expert"] | {"level": 3}]

    def compile(self, configuration: Configuration, number: int) -> bool:
        folder = shutil.copytree(self._task["sources"], f"trial-{number}", symlinks=True)
        make = ["env", f"EXTRA={self._flags(configuration)}", *self._task["make"]]
        return self._call(make, folder, _COMPILE_SECONDS) is not None

    def run_precompiled(self, wish: Any, _: Any, limit: float, built: bool, number: int) -> Any:
        limit = min(limit or math.inf, 10 * self._stock_seconds)
        done = self._call(self._task["command"], f"trial-{number}", limit) if built else None
        if done is None or done["stdout"] != self._expected:
            if self._left > 0:
                self._trials += 1
                self._rejected += 1
            return opentuner.Result(state="ERROR", time=math.inf)
        self._trials += 1
        seconds = done["time"]
        if seconds < self._best_seconds:  # one lucky run must not lead the search
            command, folder = self._task["command"], f"trial-{number}"
            more = (self._call(command, folder, limit) for _ in range(_LEADER_RUNS - 1))
            seconds = median([seconds, *(each["time"] for each in more if each)])
        if seconds < self._best_seconds:
            self._best_seconds = seconds
            self._history.append((round(self._spent, 2), round(self._stock_seconds / seconds, 4)))
        copy = shutil.copy(f"trial-{number}/{self._task['binary']}", f"program-{number}")
        self._built.append((seconds, self._flags(wish.configuration.data), os.path.abspath(copy)))
        return opentuner.Result(time=seconds)

    def cleanup(self, number: int) -> None:
        shutil.rmtree(f"trial-{number}", ignore_errors=True)

    def extra_convergence_criteria(self, results: Any) -> bool:
        return self._left <= 0

    def outcome(self) -> dict[str, Any]:
        return {
            "trials": self._trials,
            "rejected": self._rejected,
            "seconds": round(self._spent, 2),
            "history": self._history,
            "leaders": {flags: copy for _, flags, copy in sorted(self._built)[:_LEADERS]},
        }

    @property
    def _spent(self) -> float:
        return time.monotonic() - self._start

    @property
    def _left(self) -> float:
        return float(self._task["budget"]) - self._spent

    def _call(self, argv: list[str], folder: str, limit: float) -> dict[str, Any] | None:
        """How a command went, if it succeeded within its limit and the budget."""
        limit = min(limit, self._left)
        if limit <= 0:
            return None
        done: dict[str, Any] = self.call_program(argv, limit, _MEMORY, cwd=folder)
        return None if done["returncode"] else done

    def _flags(self, configuration: Configuration) -> str:
        chosen = [configuration[name] for name in self._space.choices if configuration[name]]
        changed = [
            f"{name}{configuration[name]}"
            for name, (_, usual, _) in self._space.numbers.items()
            if configuration[name] != usual
        ]
        flags = " ".join([f"-O{configuration['level']}", *chosen, *changed])
        # LLVM may take each of its options only once, and a link gets them in another way.
        llvm = {each.partition("=")[0]: each for each in re.findall(_LLVM_OPTION, flags)}.values()
        words = re.sub(_LLVM_OPTION, "", flags).split()
        if llvm and "-flto" in words:
            words += ["-Qunused-arguments", *(f"-Wl,-plugin-opt={each}" for each in llvm)]
        return " ".join([*words, *(f"-mllvm {each}" for each in llvm)])


def main() -> None:
    task = json.loads(sys.argv[1])
    random.seed(task["seed"])
    numpy.random.seed(task["seed"])
    options = ["--parallel-compile", f"--parallelism={task['jobs']}", "--no-dups"]
    arguments = opentuner.default_argparser().parse_args([*options, "--database=sqlite://"])
    tuner = FlagTuner(arguments, task)
    try:
        opentuner.tuningrunmain.TuningRunMain(tuner, arguments).main()
    finally:
        tuner.kill_all()
    print(json.dumps(tuner.outcome()))


if __name__ == "__main__":
    main()
