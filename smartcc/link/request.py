"""One link with a recipe's choices, as the rules of each choice see it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from smartcc.commands.tools import Tools
    from smartcc.link.lto_objects import LtoObject
    from smartcc.toolchain.recipe import Recipe
    from smartcc.toolchain.unit import Call


class Unfit(Exception):
    """Why a link goes without a ``choice``, as a clause. ``reason`` is the log's name for that."""

    def __init__(self, choice: str, reason: str, cause: str = "") -> None:
        super().__init__(cause)
        self.choice, self.reason = choice, reason


class LinkRequest:
    """``plain`` is the file that the link makes without its choices; empty if it is only described.

    The ``lto_objects`` stand in for the ordinary ``objects``. ``runtime`` gets the source of each
    object of smartcc's own that the rules add.
    """

    def __init__(self, call: Call, recipe: Recipe, tools: Tools, plain: str = "") -> None:
        self.call, self.recipe, self.tools, self.plain = call, recipe, tools, plain
        self.lto_objects: list[LtoObject] = []
        self.objects: list[bytes] = []
        self.runtime: dict[str, str] = {}
