"""What ``status`` and ``explain`` say of the links that no tuned result or lock has decided."""

from __future__ import annotations

import os
from collections.abc import Iterator

from smartcc.driver.records import Linked
from smartcc.link import direct_calls, small_blocks
from smartcc.store.journal import Entry, Journal
from smartcc.store.settings.lookup import Settings
from smartcc.toolchain import files, knobs, paths
from smartcc.toolchain.command import Command

_MOST_LISTED = 8


def described(entry: Entry, settings: Settings) -> str:
    """Say what a link got without a run, and what it did not get. Return "" if there is nothing."""
    command = Command(entry.words)
    if not (command.links and os.path.isfile(entry.output)):
        return ""
    linked, said = Linked.of(entry, settings.home), []
    if linked.is_untuned and entry.link:
        said.append(f"linked with {entry.link}, which is not measured")
        if library := small_blocks.library_loaded_by(files.content(entry.output)):
            said.append(
                f"the gain needs {library}, without which it keeps the C library's allocator"
            )
    said += linked.withheld
    if command.makes_library and knobs.DIRECT_CALLS not in entry.link:
        said += _about_direct_calls(entry, settings)
    return "; ".join(said) if said and entry.made_the_file() else ""


def _about_direct_calls(entry: Entry, settings: Settings) -> Iterator[str]:
    if knobs.ALLOWS_DIRECT_CALLS in settings.allowed(settings.project(entry.folder)):
        return
    if number := len(direct_calls.through_the_plt(files.content(entry.output))):
        yield (
            f"it calls {number:,} of its own functions through the PLT; if no program replaces "
            "them, `smartcc config --project allow direct-calls` (or `recommended`) makes those "
            "calls direct, as `--allow direct-calls` does for one `tune` or `build`"
        )


def under(top: str, settings: Settings) -> dict[str, str]:
    """Map each output below the folder ``top`` to what there is to say of its link."""
    entries = sorted(Journal(settings.home).entries(), key=lambda each: each.output)
    ours = (each for each in entries if not paths.is_outside(os.path.relpath(each.output, top)))
    return {each.output: said for each in ours if (said := described(each, settings))}


def lines(found: dict[str, str], lists_all: bool) -> Iterator[str]:
    shown = list(found) if lists_all else list(found)[:_MOST_LISTED]
    yield from (f"{os.path.relpath(path)}: {found[path]}." for path in shown)
    if more := len(found) - len(shown):
        yield f"`smartcc status --all` lists {more:,} more of these links."
