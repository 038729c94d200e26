"""The steps after a call's ordinary work: making LTO objects, and linking again."""

from __future__ import annotations

import os

from smartcc.commands.scratch import Completed
from smartcc.driver.records import Outcome
from smartcc.link.lto_objects import LtoObject, LtoObjects
from smartcc.link.request import Unfit
from smartcc.store.file_store import write_whole
from smartcc.toolchain import files, knobs, reasons, steps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from smartcc.driver.planning import Choices
    from smartcc.driver.relinking import Run
    from smartcc.link.stock_objects import StockObjects
    from smartcc.toolchain.command import Argument


def finish(plan: Choices, outcome: Outcome, scratch: str, run: Run | None = None) -> Outcome:
    """Make the call's LTO objects and relink its output, as far as the plan asks for either.

    The outputs already exist, so a failure here leaves them alone and is only noted in the outcome.
    Without ``run``, the commands are added to the outcome but not run. The paths of temporary files
    start with ``scratch``.
    """
    objects = steps.object_paths(plan.call, scratch)
    lto_objects = _make_lto_objects(
        plan, {objects[t.unit.source]: t for t in plan.treatments}, outcome, scratch, run
    )
    stock: StockObjects | None = None
    while stock or (
        outcome.link and (knobs.LTO in outcome.link.settings or outcome.link.standalone)
    ):
        from smartcc.driver.relinking import Relink

        try:
            relink = Relink(plan, outcome, f"{scratch}.lto", stock)
            if run:
                relink.replace_output(objects, lto_objects, run)
            else:
                relink.foresee(objects, lto_objects)
            break
        except Unfit as error:
            unfit = error
        except Exception as error:
            settings = outcome.link.settings if outcome.link else {}
            if not (name := next((each for each in knobs.LINK_CHOICES if each in settings), "")):
                _warn_of_inlining(outcome, "it could not be linked again")
                outcome.error = str(error)
                return outcome
            unfit = Unfit(name, knobs.LINK_CHOICES[name].failure, str(error))
        _go_without(plan, outcome, unfit)
        if unfit.choice == knobs.DIRECT_CALLS and run:
            stock = _without_direct_calls(plan, outcome, objects, lto_objects)
    if stock and stock.lacking:
        _warn_of_inlining(outcome, f"{stock.lacking[0]} cannot be compiled again as it was")
    return outcome


def _without_direct_calls(
    plan: Choices, outcome: Outcome, objects: dict[Argument, str], lto_objects: dict[str, LtoObject]
) -> StockObjects | None:
    """Return stock's objects for a link that has lost direct calls, if it needs any.

    The objects of the call's own sources are replaced here.
    """
    from smartcc.link import direct_calls
    from smartcc.link.stock_objects import StockObjects

    if not plan.call.command.makes_library or direct_calls.binds_every_call(plan.call):
        return None
    stock, call = StockObjects(plan.call, plan.tools), plan.call
    own = [t for t in outcome.treatments if knobs.DIRECT_CALLS in t.recipe.settings]
    for each in own:
        if content := stock.of_unit(each.unit, call.compiler.path, plan.request.started):
            write_whole(path := objects[each.unit.source], content)
            lto_objects.pop(path, None)
            outcome.treatments = [other for other in outcome.treatments if other is not each]
    if not (outcome.treatments or outcome.link):
        outcome.origin, outcome.reason = "stock", outcome.reason or reasons.NO_DIRECT_CALLS
    return stock if own or stock.are_needed else None


def _warn_of_inlining(outcome: Outcome, cause: str) -> None:
    clause = f"some of its code still inlines exported functions, as {cause}"
    outcome.linked.withheld.append(clause)
    said = (
        f"smartcc: this library cannot have direct calls, but {clause}; do not allow direct-calls"
    )
    Completed(0, b"", os.fsencode(f"{said} for it, and build from clean.\n")).show()


def _make_lto_objects(
    plan: Choices,
    treatments: dict[str, steps.Treatment],
    outcome: Outcome,
    scratch: str,
    run: Run | None,
) -> dict[str, LtoObject]:
    """Make the LTO objects, and return them keyed by the paths of their ordinary objects."""
    made, output, links = {}, f"{scratch}.bytecode.o", plan.call.command.links
    for path, treatment in treatments.items():
        if not treatment.has_lto_object or (
            links and treatment.recipe.second_compiler != plan.link.second_compiler
        ):
            continue
        maker = treatment.lto_treatment or treatment
        commands = plan.wrapped(steps.object_steps(maker, output, scratch, ["-w"]))
        outcome.commands += commands
        try:
            content = _lto_object_content(plan, commands, output, run) if run else b""
            lto_object = LtoObject.of(maker.unit, maker.profile, content, maker.unwinds)
            if run and not links:
                home = plan.request.invocation.settings.home
                LtoObjects(home, maker.unit.compiler).keep(path, files.content(path), lto_object)
            made[path] = lto_object
        except OSError as error:
            outcome.error = f"no LTO object for {treatment.unit.source.value}: {error}"
            outcome.treatments = [t.ordinary() if t is treatment else t for t in outcome.treatments]
    return made


def _lto_object_content(plan: Choices, commands: list[list[str]], output: str, run: Run) -> bytes:
    product = plan.products.get(True) if plan.stock_object else None
    if product and (kept := product.get(plan.stock_object)):
        return kept
    if (result := run(commands)[0]).status:
        raise ChildProcessError(result.stderr.decode(errors="replace"))
    content = files.content(output)
    if product:
        product.put(plan.stock_object, content)
    return content


def _go_without(plan: Choices, outcome: Outcome, unfit: Unfit) -> None:
    """Drop the link choice that failed from the outcome, and note why.

    If that choice is LTO, the call's own sources keep the rest of their recipes. A call does not
    count as stock for lack of a choice that was only allowed, as long as it has any other.
    """
    assert outcome.link
    if unfit.choice == knobs.LTO:
        outcome.treatments = [each.ordinary() for each in outcome.treatments]
        rest, cause = outcome.link.standalone, str(unfit)
    else:
        rest = outcome.link.without(unfit.choice).for_second_compiler(outcome.link.second_compiler)
        cause = f"no {outcome.link.name_of(unfit.choice)}, as {unfit}"
    is_only_allowed = unfit.choice in plan.allowed.settings
    if is_only_allowed:
        outcome.linked.withheld.append(cause.strip().partition("\n")[0])
    if not (is_only_allowed and (outcome.reason or outcome.treatments or rest)):
        outcome.reason = unfit.reason
    outcome.link, outcome.error = rest or None, cause or outcome.error
    if not (outcome.treatments or rest):
        outcome.origin = "stock"
