"""The objects and links that recipes have made, kept so that a later build need not make them.

Each is kept with what the user's own command made of the same input, and is given out only once
that command has made the same bytes again. So nothing that a list of headers misses can go
unnoticed: a date, an ``.incbin``, a header that now hides another, a new system library.
"""

from __future__ import annotations

import os

from smartcc.store import decisions
from smartcc.store.file_store import Memo, cache_name, stamp
from smartcc.store.home import Home
from smartcc.toolchain import diagnostics, digests, options
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from smartcc.link.request import LinkRequest


class Product:
    """One file's place in the cache. A newer product takes it, so edits do not add up."""

    def __init__(self, home: Home, key: tuple[str, ...], basis: list[str]) -> None:
        self._store, self._key = Memo(home, cache_name(home)), ("product", *key)
        self._basis = digests.of_words(tuple(basis))
        kept = self._store.get(self._key)
        self._kept: tuple[bytes, bytes] | None = (
            kept[1:] if kept and kept[0] == self._basis else None
        )

    @property
    def is_likely(self) -> bool:
        """Whether only the user's own command can still rule it out."""
        return self._kept is not None

    def get(self, plain: bytes) -> bytes | None:
        return self._kept[1] if self._kept and self._kept[0] == digests.of_bytes(plain) else None

    def put(self, plain: bytes, content: bytes) -> None:
        self._store.put(self._key, (self._basis, digests.of_bytes(plain), content))


def can_keep(unit: Unit) -> bool:
    """A side file must match its object, and no two of gcc's own LTO objects are the same."""
    command = unit.command
    is_alone = not command.links and len(command.sources) == 1
    return is_alone and not (command.asks_for_lto or command.having(options.SIDE_FILE))


def of_unit(home: Home, treatment: Treatment, content: str) -> Product:
    """Its LTO object if it has one, and else its object.

    ``content`` is the digest of what it reads.
    """
    unit, recipe = treatment.unit, treatment.recipe
    basis = [content, recipe.text, *treatment.flags(), stamp(treatment.profile)]
    basis += [stamp(treatment.opt), *diagnostics.limits_on_frames(unit.command)]
    basis += [decisions.this_cpu()] * recipe.is_for_this_processor
    return Product(
        home, (unit.digest(), "LTO object" if treatment.has_lto_object else "object"), basis
    )


def of_link(home: Home, link: LinkRequest, added: list[str]) -> Product:
    """The file that it makes with its LTO objects, and with the ``added`` options."""
    call = link.call
    lto_objects = sorted(
        digests.of_bytes(lto_object.content).hex() for lto_object in link.lto_objects
    )
    basis = [call.compiler.identity, call.folder, *call.command.words, *sorted(added), *lto_objects]
    return Product(home, (os.path.normpath(call.resolve(call.command.outputs()[0])), "link"), basis)
