"""The verbs and their options."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from smartcc.cli import values
from smartcc.measure import cores
from smartcc.store.settings.keys import DEFAULTS
from smartcc.toolchain.knobs import ALLOW_WORDS, RECOMMENDED
from smartcc.tune.strategies import table

_DESCRIPTION = """\
A drop-in cc that makes C and C++ programs faster.

  smartcc build                    configure, build, test, tune and build again
  smartcc build -- COMMAND         the same with the project's own build command
  smartcc compare -- ./app input   measure what it gained

While you develop:

  CC=smartcc CXX=smartc++ make     build with predicted or tuned optimisations
  smartcc record -- ./app          optional: record one real run
  smartcc tune                     learn from the project's tests and recordings
  smartcc apply                    mark what the result changes as out of date

A first argument that is not a verb goes to the real compiler."""
_VARIABLES = """\
variables:
  SMARTCC_CC, SMARTCC_CXX  the real compilers (default: cc, c++)
  SMARTCC_HOME             one folder for all state (default: the user's cache folder)
  SMARTCC_MODE             auto (default), frozen, strict or off
  SMARTCC_EFFORT           normal (default), or high: predict for the link too
  SMARTCC_ALLOW            the default of tune's --allow
  SMARTCC_LOG              append a JSON line for each compiler call to this file

`smartcc help VERB` shows a verb's options, and `man smartcc` has the rest."""


def _add_choice(parser: argparse.ArgumentParser, name: str, choices: str, job: str) -> None:
    """The first of the choices is the default."""
    names = choices.split()
    text = f"{job} (default: {names[0]})"
    parser.add_argument(name, type=str.lower, choices=names, default=names[0], help=text)


def _add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs",
        type=values.at_least(1),
        default=min(cores.usable(), 4),
        metavar="N",
        help="compilers to run at once (default: the cores, up to 4)",
    )


def _add_record(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--list", action="store_true", help="show the project's recordings")
    add("--clear", action="store_true", help="drop them")
    _add_jobs(parser)
    add("words", nargs=argparse.REMAINDER, metavar="-- COMMAND", help="run once, as it is")


def _add_budget(parser: argparse.ArgumentParser, job: str, time: str | None) -> None:
    parser.add_argument(
        "--budget",
        type=values.duration,
        default=time,
        metavar="TIME",
        help=f"{job} (default: {time or '5m, or as long as a first result needs'})",
    )


def _add_search_options(
    parser: argparse.ArgumentParser, budget: str, trials: int | None = None, time: str | None = "5m"
) -> None:
    add = parser.add_argument
    _add_budget(parser, budget, time)
    add(
        "--trials", type=values.at_least(1), default=trials, metavar="N", help="stop after N trials"
    )
    add("--seed", type=int, default=0, metavar="N", help="seed of the search (default: 0)")
    _add_jobs(parser)
    add("--scheduler", metavar="ADDRESS", help="run trials on this Dask cluster's workers too")


def _add_tune(parser: argparse.ArgumentParser) -> None:
    _add_search_options(parser, "wall time for everything, such as 90s or 1h30m", time=None)
    add = parser.add_argument
    add(
        "--strategy",
        type=values.one_of(list(table.STRATEGIES)),
        default=table.AUTO,
        metavar="NAME",
        help=f"{', '.join(table.STRATEGIES)} (default: auto)",
    )
    add("--output", metavar="FILE", help="also write the best executable here")
    _add_workload(parser)
    for name, job in (
        ("--holdout", "a workload that is only checked and timed at the end"),
        ("--test", "tests that a result must pass; with no workload, also to learn from"),
    ):
        _add_commands(parser, name, job)
    _add_limits_on_choices(parser)
    _add_choice(parser, "--objective", "time size", "what to make less")


def _add_commands(parser: argparse.ArgumentParser, name: str, job: str) -> None:
    text = f"{job}; repeatable"
    parser.add_argument(name, action="append", default=[], metavar="COMMAND", help=text)


def _add_workload(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_commands(parser, "--run", "a shell workload in which {exe} is the program")
    add("--target", metavar="FILE", help="the executable or library, if it is not PROGRAM")
    add("--input", metavar="FILE", help="standard input for each run")
    add("--prepare", metavar="COMMAND", help="run before each run, untimed; implies solo timing")
    _add_choice(
        parser, "--timing", "auto paired solo", "beside stock on one core, or one at a time"
    )
    add("--check", metavar="COMMAND", help="judge a run by this command, which reads its output")
    add(
        "--weights", type=values.weights, default=(), metavar="3,1", help="the weight of each --run"
    )
    add("--serve", metavar="COMMAND", help="start the program as a server; --run gives its clients")
    add("--ready", metavar="COMMAND", help="succeeds once it is up (default: {port} is open)")
    figures = parser.add_mutually_exclusive_group()
    for name in ("--maximize", "--minimize"):
        figures.add_argument(
            name,
            type=values.pattern,
            metavar="REGEX",
            help="score by the number in its first group",
        )
    add(
        "words", nargs=argparse.REMAINDER, metavar="-- PROGRAM ARGS", help="{out} is a scratch path"
    )


def _add_limits_on_choices(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--allow",
        type=values.some_of(*ALLOW_WORDS),
        metavar="NAME,...",
        help=f"what else tuning may use: {', '.join(ALLOW_WORDS)}",
    )
    add(
        "--compilers",
        type=values.words,
        default=[],
        metavar="gcc,clang-19",
        help="the search may build the program with any of these",
    )
    add(
        "--without",
        type=values.some_of("pgo", "lto", "fast-paths"),
        default=frozenset(),
        metavar="pgo,lto,fast-paths",
        help="tune without these",
    )


def _add_build(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_commands(parser, "--test", "the tests, in place of those that smartcc finds")
    _add_commands(parser, "--run", "a real use that gives the same output each time")
    _add_limits_on_choices(parser)
    _add_budget(parser, "wall time for tuning, apart from the runs of COMMAND", None)
    _add_jobs(parser)
    add("--again", action="store_true", help="tune even if nothing has changed since the last time")
    add(
        "words",
        nargs=argparse.REMAINDER,
        metavar="-- COMMAND",
        help="the project's own way to build, which runs more than once (default: find it)",
    )


def _add_compare(parser: argparse.ArgumentParser) -> None:
    _add_workload(parser)
    text = "the longest to time for, if the figure is not precise sooner (default: 1m)"
    parser.add_argument("--budget", type=values.duration, metavar="TIME", help=text)
    _add_jobs(parser)


def _add_corpus(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("corpus", nargs="?", metavar="CORPUS", help="a manifest or its folder (default: smartcc's)")
    add(
        "--programs",
        type=values.words,
        action="extend",
        metavar="NAME,...",
        help="only these of it",
    )


def _add_evaluate(parser: argparse.ArgumentParser) -> None:
    _add_corpus(parser)
    _add_search_options(parser, "wall time for each strategy on each program")
    add = parser.add_argument
    add(
        "--strategy",
        type=values.methods,
        action="extend",
        metavar="NAME[@TRIALS],...",
        help="tune's strategies, predicted, fixed, expert, best or best.untuned "
        "(default: the main ones for the compiler)",
    )
    add(
        "--allow",
        type=values.some_of(RECOMMENDED),
        default=frozenset(),
        metavar=RECOMMENDED,
        help="let smartcc's own strategies use the allocator, direct calls and the fast paths",
    )
    _add_choice(parser, "--reduction", "efa pca", "factors or components, for Bayesian networks")
    add("--output", metavar="FILE", help="also write the comparison as an HTML page")
    add("--store", metavar="FOLDER", help="keep and reuse trials here (default: the state folder)")


def _add_train(parser: argparse.ArgumentParser) -> None:
    _add_corpus(parser)
    _add_search_options(parser, "wall time for each program", 30)
    add = parser.add_argument
    add(
        "--strategy",
        type=values.one_of(table.TRAINING),
        default="ga",
        metavar="NAME",
        help="ga (default) or random.large; "
        "for the papers' strategies, IC.GA.10 or IC.GA.50 (clang), ric (gcc)",
    )
    add("--output", type=Path, metavar="FOLDER", help="write a starter KD here, not the user's KD")
    add(
        "--csmith",
        type=values.at_least(0),
        default=0,
        metavar="N",
        help="with --output, also vet the recipes on N random programs",
    )


def _add_background(parser: argparse.ArgumentParser) -> None:
    action = _actions(parser)
    parser.set_defaults(dry_run=False)
    _add_tune(
        action("on", "tune the project here from its tests and recordings, with tune's options")
    )
    action("off", "stop tuning the project here")
    _add_tune(action("add", "register a program and its workload, with tune's options"))
    action("list", "show the registered programs, and what the worker does or waits for")
    action("remove", "stop tuning a program").add_argument("program", metavar="PROGRAM")
    action("stop", "end the running worker")
    action("log", "show what the worker did and found")


def _add_kd(parser: argparse.ArgumentParser) -> None:
    action = _actions(parser)
    action("info", "show where it is and what it holds")
    action("export", "write all that it holds to a file").add_argument("file", metavar="FILE")
    action("import", "add what an export has and it lacks").add_argument("file", metavar="FILE")
    action("prune", "drop what belongs to projects that are gone")
    action("forget", "drop all that it knows of a program").add_argument(
        "program", metavar="PROGRAM"
    )


def _actions(parser: argparse.ArgumentParser) -> Callable[[str, str], argparse.ArgumentParser]:
    return _adder(
        parser.add_subparsers(dest="action", title="actions", metavar="ACTION", required=True)
    )


def _adder(group: Any) -> Callable[[str, str], argparse.ArgumentParser]:
    def add(name: str, job: str) -> argparse.ArgumentParser:
        made: argparse.ArgumentParser = group.add_parser(
            name, help=job, description=job, allow_abbrev=False
        )
        # Without a default of its own, an action keeps the --json that came before it.
        made.add_argument(
            "--json",
            action="store_true",
            default=argparse.SUPPRESS,
            help="print the result as JSON",
        )
        made.set_defaults(usage_error=made.error)
        return made

    return add


def build() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """Return the main parser, and each verb's parser by name."""
    parser = values.Parser(
        prog="smartcc",
        usage="smartcc VERB [OPTIONS]\n       smartcc [COMPILER] COMPILER-ARGS",
        description=_DESCRIPTION,
        epilog=_VARIABLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
    )
    parser.set_defaults(json=False)
    verb = _adder(
        verbs := parser.add_subparsers(dest="verb", title="verbs", metavar="VERB", prog="smartcc")
    )
    _add_build(verb("build", "leave a tuned and tested build of the project here"))
    _add_compare(verb("compare", "time a command with the files as they are built, and with stock"))
    verb("explain", "show what smartcc would do with a compiler command, and why").add_argument(
        "words",
        nargs=argparse.REMAINDER,
        metavar="-- COMPILER-ARGS",
        help="or a source file alone, for the command that last compiled it; no object is written",
    )
    tune = verb("tune", "make the project here faster from its tests, or a program on a workload")
    tune.add_argument("--dry-run", action="store_true", help="say what was found, and run nothing")
    _add_tune(tune)
    _add_record(verb("record", "run a command once, and keep its profile for the next tune"))
    verb("apply", "mark the files that a tuned result changes as out of date").add_argument(
        "program", nargs="?", metavar="PROGRAM", help="default: all under the current folder"
    )
    _add_background(verb("background", "tune a program after its builds, when the machine is idle"))
    verb(
        "lock", "write smartcc.lock here, so that the team and CI build the same way"
    ).add_argument(
        "--check", action="store_true", help="write nothing, and exit 1 if it is out of date"
    )
    flags = verb("flags", "print the result as plain options, or write it for make or CMake")
    flags.add_argument(
        "--format", type=str.lower, choices=("make", "cmake"), help="write a file for this tool"
    )
    flags.add_argument("--output", metavar="FOLDER", help="write it there (default: here)")
    verb("status", "show the tuned programs here, and the counts of calls").add_argument(
        "--all", action="store_true", help="list the programs of other folders too"
    )
    verb("report", "write one HTML page of the tuned programs and the KD").add_argument(
        "--output", default="smartcc-report.html", metavar="FILE", help="default: %(default)s"
    )
    _add_kd(verb("kd", "look after the knowledge database"))
    _add_train(verb("train", "measure a corpus of programs and learn from them"))
    _add_evaluate(verb("evaluate", "compare strategies on programs that the models have not seen"))
    config = verb("config", "show each setting with where it came from, or set one")
    config.add_argument("--project", action="store_true", help="set it in smartcc.toml")
    config.add_argument("key", nargs="?", metavar="KEY", help=", ".join(DEFAULTS))
    config.add_argument("values", nargs="*", metavar="VALUE", help="an empty one removes the key")
    verb("doctor", "show the compilers and tools found, and how to install what is missing")
    topic = verb("help", "show this, or a verb's options").add_argument("topic", nargs="?")
    verb("version", "show smartcc's version")
    topic.metavar, topic.choices = "VERB", tuple(verbs.choices)
    return parser, dict(verbs.choices)
