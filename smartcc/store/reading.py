"""Reading the KD during a build. Opening it is slow, so answers last until its files change."""

from __future__ import annotations

import os

from smartcc.store.file_store import Memo, stamp
from smartcc.store.home import Home
from smartcc.toolchain import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from sqlite3 import Connection
    from typing import TypeVar

    from smartcc.store.decisions import LinkDecision

    T = TypeVar("T")


def state(home: Home) -> tuple[str, str]:
    """Return stamps of the KD's files. Take them before reading, so that any change is noticed.

    A reader leaves an empty write-ahead log, which has no stamp.
    """
    return stamp(home.database), stamp(f"{home.database}-wal")


def ask(home: Home, question: Callable[[Connection], T]) -> T:
    import sqlite3

    from smartcc.store import database

    connection = database.connect(home, database.DRIVER_WAIT)
    try:
        return question(connection)
    except sqlite3.DatabaseError as error:
        if database.is_damage(error):
            database.set_aside(home)
        raise
    finally:
        connection.close()


def links_of(home: Home, output: str) -> list[LinkDecision]:
    """Return an output's link decisions, one for each compiler it was tuned with on this CPU.

    Most links were never tuned, and for those this reads only a cached list of names.
    """
    if not os.path.lexists(home.database):
        return []
    now, output = state(home), os.path.realpath(output)
    if output not in _tuned_outputs(home, now):
        return []
    from smartcc.store import decisions

    def rows(kd: Connection) -> list[dict[str, object]]:
        return list(map(vars, decisions.links(kd, "output = ? AND cpu = ?", output, cpu)))

    cpu = decisions.this_cpu()
    found = Memo(home).recall(("links", output, cpu), lambda: ask(home, rows), now)
    return [decisions.LinkDecision(**each) for each in found]  # type: ignore[arg-type]


def moved_links(home: Home, output: str) -> list[LinkDecision]:
    """Return the decisions of the tuned link that this one was in an earlier temporary folder."""
    output, tuned = os.path.realpath(output), _tuned_outputs(home, state(home))
    gone = (each for each in tuned if not os.path.isdir(os.path.dirname(each)))
    closest = max(sorted(gone), key=lambda each: paths.shared_ending(each, output), default="")
    found = links_of(home, closest) if paths.shared_ending(closest, output) else []
    for each in found:
        each.lto_objects = None  # their sources have moved too
    return found


def links_named_like(home: Home, output: str) -> dict[str, str]:
    """Return, by compiler label, the recipe of any tuned output that has this output's name."""
    if not os.path.lexists(home.database):
        return {}
    now, name = state(home), paths.stem(output)
    if name not in map(paths.stem, _tuned_outputs(home, now)):
        return {}
    from smartcc.store import decisions

    return Memo(home).recall(
        ("links named", name), lambda: ask(home, lambda kd: decisions.link_recipes(kd, name)), now
    )


def _tuned_outputs(home: Home, now: tuple[str, str]) -> set[str]:
    def names(kd: Connection) -> set[str]:
        return {name for (name,) in kd.execute("SELECT output FROM links")}

    return Memo(home, "links-3").recall(("outputs",), lambda: ask(home, names), now)
