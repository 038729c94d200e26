"""How much code and data the tuned outputs have, beside stock's."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from smartcc.measure.clock import Deadline
from smartcc.measure.scoring import Sizes
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.objects import Order
from smartcc.toolchain import elf, knobs
from smartcc.toolchain.unit import Unit
from smartcc.tune.candidates import Candidate
from smartcc.tune.finding import Output


def of_outputs(outputs: Iterable[Output], candidate: Candidate, stock: Builder) -> Sizes | None:
    """Add up the sizes of the outputs that this tune has built, without building anything more."""
    deadline, found = Deadline(stock.replay.clock), []
    for output in outputs:
        for link in (each for each in output.links if each in candidate.files):
            files = stock.stock_file(link, deadline), candidate.files[link]
            found.append(Sizes(*(elf.loaded_size(str(file)) for file in files)))
        if not output.links:
            found += _of_members(output.units, candidate.rest or candidate, deadline)
    return Sizes(*map(sum, zip(*found, strict=True))) if found else None


def _of_members(units: Sequence[Unit], candidate: Candidate, deadline: Deadline) -> list[Sizes]:
    """The sizes of a static library's objects, or none unless all are at hand as machine code."""
    builder, plan = candidate.builder, candidate.plan
    if not set(units) <= set(builder.project.units) or any(u.command.asks_for_lto for u in units):
        return []

    def ordinary(unit: Unit) -> Order:
        recipe = plan.recipe(unit).without(knobs.LTO, *knobs.FOR_LINKS)
        return Order(unit, recipe, plan.profiles.get(unit, ""))

    def size(order: Order) -> int:
        file.write_bytes(builder.objects.get(order, deadline).content)
        return elf.loaded_size(str(file))

    pairs, file = [(Order(unit), ordinary(unit)) for unit in units], builder.replay.new_path(".o")
    if not all(builder.objects.is_at_hand(order) for pair in pairs for order in pair):
        return []
    return [Sizes(size(stock), size(tuned)) for stock, tuned in pairs]
