"""Whether a program allocates in its loops, by the call graphs that its compiles left."""

from __future__ import annotations

from smartcc.kd.file_store import Memo
from smartcc.linking import allocators, archive, inputs
from smartcc.toolchain import digests, files
from smartcc.toolchain.unit import Call, Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from smartcc.features.summary import CallGraph

OF_UNIT, _OF_OBJECT = "call graph", "call graph of an object"


def remember(unit: Unit, path: str, memo: Memo) -> None:
    """A link knows an object, which may be an archive's member by then, only by its bytes."""
    if graph := memo.get((OF_UNIT, *unit.key())):
        memo.put((_OF_OBJECT, digests.of_bytes(files.content(path)).hex()), graph)


def is_busy(link: Call, own: list[Unit], memo: Memo) -> bool:
    """Whether a call in a loop, or through a pointer, leads to the allocator."""
    keys = [(OF_UNIT, *unit.key()) for unit in own]
    keys += ((_OF_OBJECT, digests.of_bytes(content).hex()) for content in _objects(link))
    graphs: list[CallGraph] = list(filter(None, map(memo.get, keys)))
    callees: dict[str, set[str]] = {}
    for calls, _ in graphs:
        for name, called in calls.items():
            callees.setdefault(name, set()).update(called)
    reached = {name for _, repeated in graphs for name in repeated}
    waiting = list(reached)
    while waiting:
        new = callees.get(waiting.pop(), set()) - reached
        reached |= new
        waiting += new
    return any(name.removeprefix("__builtin_") in allocators.ALLOCATING for name in reached)


def _objects(link: Call) -> Iterator[bytes]:
    for path in filter(None, (inputs.input_file(link, each) for each in link.command.arguments)):
        start = inputs.first_bytes(path)
        if start.startswith((archive.MAGIC, archive.THIN_MAGIC)):
            yield from (content for _, content in archive.members(path))
        elif start and ".so" not in path:
            yield files.content(path)
