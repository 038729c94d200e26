"""The first stage: finding what to tune, and the runs that can say anything about it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from smartcc.measure.suites.suite import USE, Suite
from smartcc.rebuild.discovery import find_project
from smartcc.rebuild.project import Link, Project
from smartcc.toolchain.unit import Unit
from smartcc.tune.inventory import Inventory
from smartcc.tune.job import Job
from smartcc.tune.layout import Layout, source_of
from smartcc.tune.runs import swapping
from smartcc.tune.runs.recorded import RecordedRun
from smartcc.tune.runs.run import Run
from smartcc.tune.runs.tests import RequiredTest, TestsRun
from smartcc.tune.runs.tree import ProjectTree
from smartcc.tune.runs.use import UseRun
from smartcc.tune.runs.workload import WorkloadRun


@dataclass(frozen=True)
class Output:
    """What gets one stored result: a static library, a link, or a workload's program together with
    its shared libraries.
    """

    path: str
    links: list[Link]
    units: list[Unit]


@dataclass
class Found:
    """What a tune works on.

    ``project`` has the links to build: those of the ``outputs`` that some run can reach, and the
    test programs that hold their code.

    ``copies`` maps the tests' own compiles of a source to the unit that users get. LTO is tried
    only on the links that are ``worth_lto``. With a ``workload``, which is one of the ``runs``, a
    result must be confirmed to gain on it.
    """

    project: Project
    outputs: list[Output]
    runs: list[Run]
    worth_lto: list[Link]
    copies: dict[Unit, Unit] = field(default_factory=dict)
    workload: WorkloadRun | None = None
    tree: ProjectTree | None = None
    test_seconds: float = 0.0

    @property
    def shipped(self) -> list[Link]:
        """The project's links that users get."""
        links = {link for output in self.outputs for link in output.links}
        return [link for link in self.project.links if link in links]

    @property
    def units(self) -> list[Unit]:
        """The project's units that users get."""
        units = {unit for output in self.outputs for unit in output.units}
        return [unit for unit in self.project.units if unit in units]

    def leave_out(self, links: Sequence[Link]) -> None:
        """Go on without links that cannot be built."""
        if links:
            rest = [link for link in self.project.links if link not in links]
            self.project = Project(rest, whole=False)


class DrivenBuild(Protocol):
    """A build that ``smartcc build`` has just made, which knows more than the journal does."""

    def suites(self, found: list[Suite]) -> list[Suite]: ...

    def installed_copies(self) -> list[str]: ...

    def runs(self, layout: Layout, tree: ProjectTree) -> list[Run]: ...


@contextlib.contextmanager
def find(job: Job, project: Project | None, build: DrivenBuild | None = None) -> Iterator[Found]:
    """Yield the outputs to tune and their runs.

    A workload's ``project`` is looked up in the journal unless it is given.

    The tree in which tests run is locked until the block ends.
    """
    swapping.recover(job.replay.home)
    with contextlib.ExitStack() as stack:
        if job.workload.argv:
            yield _on_a_workload(job, project or find_project(job.program, job.replay), stack)
        else:
            yield _in_a_folder(job, stack, build)


def outputs_of(layout: Layout) -> list[Output]:
    links = [Output(link.path, [link], link.units) for link in layout.outputs]
    return links + [Output(path, [], units) for path, units in layout.archives.items()]


def _on_a_workload(job: Job, project: Project, stack: contextlib.ExitStack) -> Found:
    workloads = WorkloadRun.all_of(job, project, job.budget.latest)
    output = Output(project.path, project.links, project.units)
    found = Found(project, [output], [*workloads], project.links, workload=workloads[0])
    if job.workload.tests:
        tree = ProjectTree([job.workload.folder], project.links, job.replay)
        stack.callback(tree.close)
        found.runs += (RequiredTest(job, each, project, tree) for each in job.workload.tests)
    return found


def _in_a_folder(job: Job, stack: contextlib.ExitStack, build: DrivenBuild | None) -> Found:
    say, folder, home = job.progress.say, job.workload.folder, job.replay.home
    inventory = Inventory.find(folder, job.workload.tests, job.replay, say, bool(build))
    if build:
        inventory = replace(inventory, suites=build.suites(inventory.suites))
    for line in inventory.described(job.replay, job.options.jobs):
        say(line)
    layout, suites, tree = inventory.layout, list[TestsRun](), None
    others: list[Run] = []
    if inventory.suites or build:
        tree = ProjectTree(
            [folder, *(s.folder for s in inventory.suites)], layout.outputs, job.replay
        )
        stack.callback(tree.close)
        tree.users_build.paths |= layout.copies_in_the_folder().keys()
        tree.users_build.paths.update(build.installed_copies() if build else ())
        suites = [_explored(job, suite, layout, tree) for suite in inventory.suites]
        others += build.runs(layout, tree) if build else ()
        tree.users_build.paths |= layout.places.keys()
        for run in suites:
            run.places = layout.places
    layout.require_units()
    others += [RecordedRun(each, layout.outputs, home) for each in inventory.recordings]
    runs: list[Run] = [*suites, *others]
    reached = {source for run in runs for source in run.sources}
    every = layout.project
    links = [link for link in every.links if not reached.isdisjoint(map(source_of, link.units))]
    # A program that nothing runs may be only a tool of the build, with a copy of a whole library.
    worth_lto = [
        link
        for link in layout.outputs
        if link.is_library or any(link in run.links for run in runs) or layout.is_installed(link)
    ]
    return Found(
        Project(links, every.whole and links == every.links),
        outputs_of(layout),
        runs,
        worth_lto,
        layout.copies,
        tree=tree,
        test_seconds=sum(each.first.wall for each in suites if each.first),
    )


def _explored(job: Job, suite: Suite, layout: Layout, tree: ProjectTree) -> TestsRun:
    """Run a suite once, to see which of the project's links it uses."""
    run = (UseRun if suite.kind == USE else TestsRun)(job, suite, tree)
    # make may have nothing to do because it has run all these tests before.
    for as_new in [set[str]()] if suite.cases else [set[str](), set(layout.places)]:
        with tree.users_build.kept(may_update=True):
            used = run.explore(as_new, job.budget.latest)
            layout.add_tests(used)
        run.removed_programs = used.intersection(layout.removed_programs)
        run.links = {link for path, link in layout.places.items() if path in used}
        if run.links:
            break
    else:
        job.progress.say(f"`{suite.command}` runs nothing that smartcc has built here")
        if suite.alternative:
            return _explored(job, suite.alternative, layout, tree)
    return run
