"""The rules of a link with LTO."""

from __future__ import annotations

from smartcc.link import fidelity
from smartcc.link.request import LinkRequest, Unfit
from smartcc.toolchain import elf, files, machine_code, reasons
from smartcc.toolchain.knobs import LTO


def words(link: LinkRequest) -> list[str]:
    """Return the options for an LTO link.

    The link generates the LTO objects' code, so it needs some of their compile options.
    """
    if obstacle := fidelity.obstacle(link.call):
        raise Unfit(LTO, obstacle)
    if not link.lto_objects:
        raise Unfit(LTO, reasons.NO_LTO_OBJECTS)
    options = list(
        dict.fromkeys(word for lto_object in link.lto_objects for word in lto_object.words)
    )
    # LTO would make a template instance local, though a user of the linked file may need it.
    kept = fidelity.exported_instances(link.plain, link.objects) if link.plain else ()
    return options + [f"-Wl,-u,{name}" for name in sorted(kept)]


def check(link: LinkRequest, output: str, messages: bytes) -> None:
    """Raise Unfit if the output differs from the ordinary link's. Restore what can be restored."""
    if fidelity.shows_disagreement(messages):
        said = messages.decode(errors="replace")
        raise Unfit(LTO, reasons.LTO_FAILED, f"its units disagree on a type: {said}")
    new_imports: set[str] = set()
    if link.plain and messages:
        before, after = (
            machine_code.imported(files.content(each)) for each in (link.plain, output)
        )
        new_imports = after - before
    if lost := fidelity.lost_symbols(messages, link.objects, new_imports):
        raise Unfit(LTO, reasons.LTO_FAILED, f"LTO left {', '.join(sorted(lost))} undefined")
    if link.plain and (difference := fidelity.difference(link.plain, output, link.objects)):
        raise Unfit(LTO, reasons.LTO_DIFFERS, f"with LTO it {difference}")
    if link.plain:
        _keep_unique(link.plain, output)


def _keep_unique(plain: str, output: str) -> None:
    """Mark the variables that all plug-ins of a process share, as gcc's LTO forgets to."""
    exported = elf.dynamic_symbols(files.content(plain))
    if names := {symbol.name for symbol, _ in exported if symbol.binding == elf.UNIQUE}:
        content = elf.with_unique_symbols(files.content(output), names)
        with open(output, "r+b") as file:
            file.write(content)
