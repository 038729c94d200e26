"""For the XML parsers: a shop's catalogue, and a news feed in UTF-16 with namespaces."""

from __future__ import annotations

import random

from benchmarks.inputs.order import Order
from benchmarks.inputs.prose import Words

_ITEMS, _ENTRIES = 20_000, 12_000
_FEED = """<?xml version="1.0" encoding="UTF-16"?>
<!DOCTYPE feed [<!ENTITY site "news.example"><!ENTITY dash "&#8212;">]>
<feed xmlns="urn:feed" xmlns:m="urn:media" xmlns:dc="urn:creators">
"""


def _item(number: int, draw: random.Random, words: Words) -> str:
    tags = "".join(f"<tag>{words.take()}</tag>" for _ in range(draw.randint(0, 5)))
    return (
        f'  <item id="i{number}" shelf="{words.take()}" stock="{draw.randrange(500)}">\n'
        f"    <title>{words.take(draw.randint(2, 7))}</title>\n"
        f'    <price currency="EUR">{draw.uniform(1, 120):.2f}</price>\n'
        f"    <about>{words.take(draw.randint(5, 60))} &amp; {words.take(4)}</about>\n"
        f"    <tags>{tags}</tags>\n  </item>\n"
    )


def _entry(draw: random.Random, words: Words) -> str:
    return (
        f'<entry xml:lang="fr"><dc:creator>{words.take(2)}é</dc:creator>'
        f'<link href="https://&site;/{words.take(3, "/")}" m:width="{draw.randrange(2000)}"/>'
        f"<!-- {words.take(5)} --><summary>{words.take(12)} &dash; {words.take(20)}</summary>"
        f"<m:body><![CDATA[<p>{words.take(draw.randint(10, 70))}</p>]]></m:body></entry>\n"
    )


def generate(order: Order) -> None:
    draw = random.Random(order.seed)
    words = Words(draw)
    items = "".join(_item(number, draw, words) for number in range(_ITEMS))
    entries = "".join(_entry(draw, words) for _ in range(_ENTRIES))
    (order.folder / "catalogue.xml").write_text(f"<catalogue>\n{items}</catalogue>\n")
    (order.folder / "feed.xml").write_text(f"{_FEED}{entries}</feed>\n", encoding="utf-16")
