"""A tuned result with recipes of the test's choosing, stored without a search."""

import os
from contextlib import closing

from smartcc.commands.recorded import Recorded
from smartcc.inspection.analysis import Analyst
from smartcc.kd import database, decisions
from smartcc.kd.journal import Journal
from smartcc.kd.links import Links
from smartcc.lock.after_edit import vetted_part
from smartcc.toolchain.recipe import Recipe


def store(box, program, recipes, link="", names_outputs=True):
    """``recipes`` go by the names of sources. Each other unit in the journal is pinned."""
    program, rows = str(box.folder / program), {}
    with closing(Recorded(box.home)) as recorded:
        for call in {recorded.call(entry) for entry in Journal(box.home).entries()}:
            for unit in call.units():
                text = recipes.get(os.path.basename(unit.path), "")
                rows[unit] = _decision(recorded, program, unit, text, names_outputs)
    compiler = call.compiler
    if link:
        Links(box.home).record(program, program, compiler.identity, link)
    with closing(database.connect(box.home)) as connection:
        facts = (1.5, 1.4, 1.6), "paired", "time", [*rows.values()], compiler.label
        decisions.store(connection, program, *facts, [program] * names_outputs)


def _decision(recorded, program, unit, text, names_output):
    call, command, file = unit.call, unit.command, unit.compiler.file
    stamp = decisions.compiler_stamp(recorded.home, file)
    analysis = Analyst(recorded.tools(call)).analyse(unit)
    output = command.outputs()[0] if command.links else command.object_of(unit.source)
    return decisions.Decision(
        *(unit.digest(), decisions.this_cpu(), file, stamp, program, unit.path, call.folder),
        recipe=text,
        matters=bool(text),
        after_edit=vetted_part(unit, Recipe.parse(text, unit.compiler.family)).text,
        profile="",
        inputs=os.fsencode("\0".join(analysis.inputs)),
        content=analysis.content,
        output=call.resolve(output) if names_output else "",
    )
