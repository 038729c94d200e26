"""For SQLite: the statements of a shop, or of notes for its extensions."""

from __future__ import annotations

import random
from collections.abc import Iterator

from benchmarks.catalogue import UNSEEN
from benchmarks.inputs.order import TEXTS, Order
from benchmarks.inputs.prose import Words

_CUSTOMERS, _PRODUCTS, _ORDERS, _NOTES = 2000, 400, 6500, 2500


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


def generate(order: Order) -> None:
    draw = random.Random(order.seed)
    if order.mode == UNSEEN:
        parts = [*_notes(draw, Words(draw)), (TEXTS / "extensions.sql").read_text()]
    else:
        schema, reports = (TEXTS / "shop.sql").read_text().split("-- The sales go here.\n")
        parts = [schema, *_shop(draw, Words(draw)), reports]
    (order.folder / "main.sql").write_text("\n".join(parts))
