"""How many trials a search makes with ``--scheduler``, when both workers share this machine."""

from __future__ import annotations

from benchmarks.case import Case
from benchmarks.job import Job
from benchmarks.results import Figure, Figures


def measure(job: Job) -> Figures:
    from distributed import LocalCluster

    case, rates = Case(job), dict[str, Figure]()

    def rate(name: str, *options: str) -> None:
        tree = case.through_smartcc(f"tree-{len(rates)}")
        jobs, *words = case.words_for_tune()
        report = tree.smartcc("tune", jobs, *options, *words)
        rates[name] = round(60 * report["trials"] / report["seconds"])

    rate("one job", "--jobs=1")
    rate("two jobs")
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:  # type: ignore[no-untyped-call]
        rate("two workers", f"--scheduler={cluster.scheduler_address}")
    return {"trials in a minute": rates}
