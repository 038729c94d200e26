"""For the programs that allocate much: records as JSON, YAML and XML, prose, and Markdown."""

from __future__ import annotations

import json
import random
from typing import Any

from benchmarks.inputs.order import Order
from benchmarks.inputs.prose import Words

_RECORDS, _YAML_RECORDS, _LINES, _SECTIONS = 20_000, 6_000, 37_500, 15_000
Record = dict[str, Any]


def _record(number: int, draw: random.Random, words: Words) -> Record:
    return {
        "id": number,
        "name": draw.choice(words.all),
        "tags": words.take(4).split(),
        "stock": draw.randrange(10_000),
        "price": round(draw.uniform(0, 500), 2),
        "listed": draw.random() < 0.5,
        "depot": {"town": words.take(), "latitude": round(draw.uniform(-90, 90), 5)},
        "about": words.take(8),
    }


def _yaml(record: Record) -> str:
    return (
        "- id: {id}\n  name: {name}\n  tags: [{listed_tags}]\n  price: {price}\n"
        '  depot:\n    town: {depot[town]}\n  about: "{about}"\n'
    ).format(**record, listed_tags=", ".join(record["tags"]))


def _xml(record: Record) -> str:
    tags = "".join(f"<tag>{tag}</tag>" for tag in record["tags"])
    return (
        '<record id="{id}" name="{name}"><stock>{stock}</stock>{0}<about>{about}</about></record>\n'
    ).format(tags, **record)


def _section(words: Words) -> str:
    take = words.take
    return (
        f"## {take(3)}\n\n{take(10)} **{take()}** {take(4)} [{take(2)}](pages/{take()})\n"
        f"{take(9)} `{take()}` {take(9)} *{take()}*.\n\n> {take(7)}\n\n- {take(6)}\n- {take(6)}\n\n"
    )


def generate(order: Order) -> None:
    draw = random.Random(order.seed)
    words = Words(draw, 3000)
    records = [_record(number, draw, words) for number in range(_RECORDS)]
    texts = {
        "records.json": json.dumps(records),
        "records.yaml": "".join(map(_yaml, records[:_YAML_RECORDS])),
        "records.xml": f"<records>\n{''.join(map(_xml, records * 2))}</records>\n",
        "prose.txt": "".join(f"{words.take(12)}\n" for _ in range(_LINES)),
        "notes.md": "".join(_section(words) for _ in range(_SECTIONS)),
    }
    for name, text in texts.items():
        (order.folder / name).write_text(text)
