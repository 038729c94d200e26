"""SQLite: the amalgamation, one unit of 240,000 lines, and its shell."""

from __future__ import annotations

import random
import shutil
from collections.abc import Iterator
from pathlib import Path

from contest.commands import run
from contest.work import Work

from real.project import SEEDS, UNSEEN, WORKLOADS, Order, Project
from real.prose import Words

_CUSTOMERS, _PRODUCTS, _ORDERS, _NOTES = 2000, 400, 6500, 2500
# The shell's tests are run by a program that holds a SQLite of its own, not under test.
_SUITE = """
mkdir -p tests; cd tests; cp ../sqlite3 .
test -x testfixture || { CC=cc CFLAGS=-O0 "$PACKAGE/configure"; make testfixture; }
for number in 1 2 3 4 5 6 7 8; do
    ./testfixture "$PACKAGE/test/shell$number.test" || :
done | sed -n 's/^\\([^ ]*\\)\\.\\.\\. Ok$/passed \\1/p'
"""


def _amalgamation(work: Work, package: Path) -> Path:
    """What SQLite's authors offer for download, made from their full sources."""
    folder = package.with_name("sqlite-amalgamation")
    if not folder.exists():
        with work.scratch() as name:
            scratch = Path(name)
            run([str(package / "configure")], scratch)
            run(["make", "sqlite3.c", "shell.c"], scratch)
            draft = shutil.copytree(package / "autoconf", scratch / "amalgamation")
            for file in "sqlite3.c", "sqlite3.h", "sqlite3ext.h", "shell.c":
                shutil.copy(scratch / file, draft)
            for file in "sqlite3.1", "sqlite3.pc.in":
                shutil.copy(package / file, draft)
            release = (package / "VERSION").read_text().strip()
            script = draft / "configure.ac"
            script.write_text(script.read_text().replace("--SQLITE-VERSION--", release))
            run(["autoreconf", "--install"], draft)
            draft.rename(folder)
    return folder


def _shop(draw: random.Random, words: Words) -> Iterator[str]:
    """The statements that an application sends, one at a time."""
    for number in range(_CUSTOMERS):
        yield f"INSERT INTO customer VALUES ({number}, '{words.take(2)}', '{words.take()}', 0);"
    for number in range(_PRODUCTS):
        price = draw.randrange(100, 20000)
        yield f"INSERT INTO product VALUES ({number}, '{words.take(3)}', {number % 17}, {price});"
    for number in range(_ORDERS):
        customer = int(_CUSTOMERS * draw.random() ** 2)
        products = draw.sample(range(_PRODUCTS), draw.randint(1, 7))
        yield f"INSERT INTO sale VALUES ({number}, {customer}, {draw.randrange(365)});"
        rows = (f"({number}, {product}, {draw.randint(1, 9)})" for product in products)
        yield f"INSERT INTO item VALUES {', '.join(rows)};"
        if draw.random() < 0.3:
            yield f"UPDATE customer SET points = points + {len(products)} WHERE id = {customer};"
        if draw.random() < 0.1:
            yield (
                "SELECT count(*), max(day), sum(amount) FROM sale JOIN item ON sale = sale.id "
                f"WHERE customer = {customer};"
            )


def _notes(draw: random.Random, words: Words) -> Iterator[str]:
    rows = (
        f"('{words.take(30)}', {draw.randrange(1000)}, {draw.randrange(1000)})"
        for _ in range(_NOTES)
    )
    yield f"CREATE TABLE note (body, x, y); INSERT INTO note VALUES {', '.join(rows)};"


def _generate(order: Order) -> None:
    draw = random.Random(SEEDS[order.mode])
    if order.mode == UNSEEN:
        parts = [*_notes(draw, Words(draw)), (WORKLOADS / "extensions.sql").read_text()]
    else:
        schema, reports = (WORKLOADS / "shop.sql").read_text().split("-- The sales go here.\n")
        parts = [schema, *_shop(draw, Words(draw)), reports]
    (order.folder / "main.sql").write_text("\n".join(parts))


_READ = "-batch -bail -init /dev/null :memory: '.read @/main.sql'"
SQLITE = Project(
    name="sqlite",
    package="sqlite3",
    assemble=_amalgamation,
    configure='./configure CFLAGS="-g -O2 $EXTRA"',
    make="make -j$JOBS sqlite3",
    files=("sqlite3",),
    workload=(_READ,),
    unseen=(_READ,),
    modes="inserts, updates and joins; text search, JSON, R-trees and windows",
    generate=_generate,
    is_below_o3=True,
    suite=_SUITE,
    tools="tclsh autoreconf automake libtoolize",
)
