"""For the survey's parsers and tools: Markdown, Turtle, YAML, and prose in old encodings."""

from __future__ import annotations

import random
from collections.abc import Callable
from string import ascii_lowercase

from benchmarks.inputs.order import Order
from benchmarks.inputs.prose import Words

_CYRILLIC = {ord(each): 0x430 + number for number, each in enumerate(ascii_lowercase)}
_PREFIXES = "@prefix s: <urn:shop:> .\n@prefix t: <urn:terms:> .\n"


def _sentence(draw: random.Random, words: Words) -> str:
    marks = ("{}", "{}", "*{}*", "**{}**", "`{}`", "[{}](notes/index.html)", "{} &amp;", '"{}"')
    marked = draw.choice(marks).format(words.take(draw.randint(1, 3)))
    return f"{words.take(draw.randint(2, 12)).capitalize()} {marked} {words.take(3)}."


def _section(draw: random.Random, words: Words) -> str:
    blocks = [f"{'#' * draw.randint(1, 3)} {words.take(4)}"]
    for start in draw.choices(("", "- ", "1. ", "> ", "    "), (6, 2, 1, 1, 1), k=5):
        blocks.append("\n".join(start + _sentence(draw, words) for _ in range(draw.randint(1, 5))))
    return "\n\n".join(blocks) + "\n\n"


def _resource(draw: random.Random, words: Words) -> str:
    links = ", ".join(f"s:{words.take(2, '_')}" for _ in range(draw.randint(1, 5)))
    return (
        f"<urn:item:{draw.getrandbits(32)}> a t:{words.take()} ;\n"
        f'  t:label "{words.take(draw.randint(2, 14))}"@en ;\n  t:related {links} ;\n'
        f"  t:offer [ t:price {draw.uniform(1, 500):.2f} ; t:stock {draw.randrange(90)} ] .\n"
    )


def _service(draw: random.Random, words: Words) -> str:
    values = "".join(f"    {words.take(2, '_')}: {words.take(3)}\n" for _ in range(4))
    return (
        f"- name: {words.take(2, '-')}  # {words.take(3)}\n"
        f"  ports: [{draw.randrange(9000)}, {draw.randrange(9000)}]\n"
        f'  title: "{words.take(draw.randint(2, 9))}"\n  values:\n{values}'
        f"  about: |\n    {words.take(9)}\n    {words.take(draw.randint(1, 9))}\n"
    )


def generate(order: Order) -> None:
    draw = random.Random(order.seed)
    words = Words(draw)

    def many(part: Callable[[random.Random, Words], str], count: int) -> str:
        return "".join(part(draw, words) for _ in range(count))

    manual, folder = many(_section, 7000), order.folder
    (folder / "manual.md").write_text(manual)
    (folder / "short.md").write_text(manual[:1_200_000])
    (folder / "graph.ttl").write_text(_PREFIXES + many(_resource, 60_000))
    (folder / "settings.yaml").write_text(many(_service, 40_000))
    prose = words.take(150_000)
    (folder / "russian.txt").write_text(prose.translate(_CYRILLIC), encoding="cp1251")
    (folder / "french.txt").write_text(prose.replace("es", "és"), encoding="latin-1")
