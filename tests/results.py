"""A tuned result with recipes of the test's choosing, stored without a search."""

import os
import time
from contextlib import closing

from smartcc.analysis.unit_analysis import Analyst
from smartcc.commands.recorded import Recorded
from smartcc.driver.lock.after_edit import vetted_part
from smartcc.store import database, decisions, plans
from smartcc.store.decisions import LinkDecision
from smartcc.store.journal import Journal
from smartcc.store.plans import Result, StoredPlan, Use
from smartcc.toolchain.recipe import Recipe


def store(box, program, recipes, link="", names_outputs=True):
    """``recipes`` go by the names of sources. Each other unit in the journal is pinned."""
    program, rows, uses = str(box.folder / program), {}, {}
    with closing(Recorded(box.home)) as recorded:
        for call in {recorded.call(entry) for entry in Journal(box.home).entries()}:
            for unit in call.units():
                text = recipes.get(os.path.basename(unit.path), "")
                rows[unit.digest()] = row = _decision(recorded, unit, text)
                uses[row.unit] = Use(unit.output() * names_outputs, bool(text), row.content, "")
    lto_objects = [each.source for each in rows.values() if "lto=" in each.recipe]
    links = (
        {program: LinkDecision(program, call.compiler.identity, link, lto_objects)} if link else {}
    )
    facts = (1.5, 1.4, 1.6), "paired", "time", time.time(), call.compiler.label
    result = Result(program, *facts, [program], uses)
    with closing(database.connect(box.home)) as connection:
        plans.add(connection, StoredPlan(decisions.this_cpu(), [result], rows, links))


def stored(home):
    """Each tuned program's plan and result."""
    with closing(database.connect(home)) as connection:
        return plans.results(connection)


def _decision(recorded, unit, text):
    call, file = unit.call, unit.compiler.file
    stamp = decisions.compiler_stamp(recorded.home, file)
    analysis = Analyst(recorded.tools(call)).analyse(unit)
    return decisions.Decision(
        *(unit.digest(), decisions.this_cpu(), file, stamp, unit.path, call.folder),
        recipe=text,
        after_edit=vetted_part(unit, Recipe.parse(text, unit.compiler.family)).text,
        profile="",
        inputs=os.fsencode("\0".join(analysis.inputs)),
        content=analysis.content,
    )
