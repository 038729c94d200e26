"""One link with a recipe's choices, as the rules of each choice see it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from smartcc.commands.tools import Tools
    from smartcc.link.lto_objects import LtoObject
    from smartcc.toolchain.recipe import Recipe
    from smartcc.toolchain.unit import Call


class Unfit(Exception):
    """A link cannot use this ``choice``.

    The message is a clause that says why, and ``reason`` is the name for that in the log.
    """

    def __init__(self, choice: str, reason: str, cause: str = "") -> None:
        super().__init__(cause)
        self.choice, self.reason = choice, reason


class FastPaths:
    """One link's objects for fast paths, the functions that they wrap, and those that they call."""

    def __init__(self, objects: list[str], wrapped: list[str], called: set[str]) -> None:
        self.objects, self.wrapped, self.called = objects, wrapped, called


class LinkRequest:
    """A link and its recipe.

    ``plain`` is the path of the file that the link makes without the recipe's choices. It is empty
    if the link is only being described. ``lto_objects`` replace the ordinary ``objects``. When the
    rules add an object of smartcc's own, they record its source in ``runtime``.
    """

    def __init__(self, call: Call, recipe: Recipe, tools: Tools, plain: str = "") -> None:
        self.call, self.recipe, self.tools, self.plain = call, recipe, tools, plain
        self.lto_objects: list[LtoObject] = []
        self.objects: list[bytes] = []
        self.runtime: dict[str, str] = {}
        self.fast_paths: FastPaths | None = None  # worked out once, as it reads the plain file
