"""A cache of the objects and links that recipes have made, for later builds to reuse.

Each entry holds a digest of what the user's own command made from the same input, and is used only
when that command has made the same bytes again. This catches changes that a list of headers would
miss: a date, an ``.incbin``, a header that now hides another, or a new system library.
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
    """One file's cache entry. A newer product replaces it, so edits do not grow the cache."""

    def __init__(self, home: Home, key: tuple[str, ...], basis: list[str]) -> None:
        self._store, self._key = Memo(home, cache_name(home)), ("product", *key)
        self._basis = digests.of_words(tuple(basis))
        kept = self._store.get(self._key)
        self._kept: tuple[bytes, bytes] | None = (
            kept[1:] if kept and kept[0] == self._basis else None
        )

    @property
    def is_likely(self) -> bool:
        """Whether the entry matches, apart from the comparison with the user's own output."""
        return self._kept is not None

    def get(self, plain: bytes) -> bytes | None:
        return self._kept[1] if self._kept and self._kept[0] == digests.of_bytes(plain) else None

    def put(self, plain: bytes, content: bytes) -> None:
        self._store.put(self._key, (self._basis, digests.of_bytes(plain), content))


def can_keep(unit: Unit) -> bool:
    """Return whether this unit's object can be cached.

    It cannot if it has a side file, which must match its object, or if the build asks for LTO
    itself, because gcc's LTO objects differ on every compile.
    """
    command = unit.command
    is_alone = not command.links and len(command.sources) == 1
    return is_alone and not (command.asks_for_lto or command.having(options.SIDE_FILE))


def of_unit(home: Home, treatment: Treatment, content: str) -> Product:
    """Return the cache entry for the treatment's LTO object, or for its object if it has none.

    ``content`` is the digest of the files that the unit reads.
    """
    unit, recipe = treatment.unit, treatment.recipe
    basis = [content, recipe.text, *treatment.flags(), stamp(treatment.profile)]
    basis += [stamp(treatment.opt), *diagnostics.limits_on_frames(unit.command)]
    if recipe.is_for_this_processor:
        basis.append(decisions.this_cpu())
    return Product(
        home, (unit.digest(), "LTO object" if treatment.has_lto_object else "object"), basis
    )


def of_link(home: Home, link: LinkRequest, added: list[str]) -> Product:
    """Return the cache entry for the output of a link with LTO objects and ``added`` options."""
    call = link.call
    lto_objects = sorted(
        digests.of_bytes(lto_object.content).hex() for lto_object in link.lto_objects
    )
    basis = [call.compiler.identity, call.folder, *call.command.words, *sorted(added), *lto_objects]
    return Product(home, (os.path.normpath(call.resolve(call.command.outputs()[0])), "link"), basis)
