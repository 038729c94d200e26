"""Finding the edits that a program or library on disk does not have yet."""

from __future__ import annotations

import os
from pathlib import Path

from smartcc.link import inputs
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.objects import Order
from smartcc.rebuild.project import Link
from smartcc.store.journal import Entry, Journal
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import Unit


def change_in(link: Link, builder: Builder, deadline: Deadline) -> str:
    """Return a file whose change the user's build of this link lacks, or "" if there is none."""
    journal = Journal(builder.replay.home)
    linked = entry.started if (entry := journal.find(link.path)) else 0.0
    for unit in link.units:
        if not ((entry := journal.find(unit.output())) and entry.started):
            continue
        if linked and entry.started > linked:
            return entry.output
        source = builder.sources[unit]
        if source.changed >= entry.started and not _compiles_alike(unit, entry, builder, deadline):
            paths = (os.path.join(unit.call.folder, each) for each in source.inputs)
            return max(filter(os.path.exists, paths), key=os.path.getctime, default=unit.path)
    return _newer_input(link)


def _newer_input(link: Link) -> str:
    """An object or archive that was made after the link, by whatever compiler."""
    paths = filter(
        None, (inputs.input_file(link.call, each) for each in link.call.command.arguments)
    )
    static = (path for path in paths if path.endswith((".o", ".a")) and os.path.isfile(path))
    linked = os.path.getctime(link.found_at)
    return next((path for path in static if os.path.getmtime(path) > linked), "")


def _compiles_alike(unit: Unit, entry: Entry, builder: Builder, deadline: Deadline) -> bool:
    """Whether the unit still compiles to the user's object, as after a touch or a tree copy."""
    if unit.command.links or not os.path.isfile(entry.output):
        return False
    got = entry.treated.get(unit.path)
    recipe = Recipe.parse(got["recipe"], unit.compiler.family) if got else STOCK
    try:
        built = builder.objects.get(Order(unit, recipe, got["profile"] if got else ""), deadline)
    except Rejected:
        return False
    return built.content == Path(entry.output).read_bytes()
