"""A recipe: all that smartcc chooses for one unit."""

from __future__ import annotations

from smartcc.toolchain import knobs
from smartcc.toolchain.compiler import CLANG, Compiler

MAX_PASSES = 61
NEED_OWN_PIPELINE = frozenset((knobs.PGO, knobs.LTO))  # these work only in clang's own pipeline
PASSES_KEY, COMPILER_KEY = "passes", "compiler"


class Recipe:
    """Knob values and a sequence of LLVM passes; the empty recipe is stock.

    ``text`` is the stored form, such as ``level=3 unroll=on passes=sroa,default``. If the choices
    are for a compiler other than the command's, ``second_compiler`` is that compiler's label, and
    the text starts with a word such as ``compiler=clang-19.1.7``. Recipes derived with ``without``
    or ``only`` have no second compiler.
    """

    __slots__ = ("passes", "second_compiler", "settings", "text")

    def __init__(
        self, settings: dict[str, str], passes: tuple[str, ...] = (), second_compiler: str = ""
    ) -> None:
        self.settings, self.second_compiler = dict(sorted(settings.items())), second_compiler
        plain = passes == (knobs.DEFAULT_PIPELINE,) or not NEED_OWN_PIPELINE.isdisjoint(settings)
        self.passes = () if plain else passes
        words = [f"{name}={value}" for name, value in self.settings.items()]
        if second_compiler:
            words.insert(0, f"{COMPILER_KEY}={second_compiler.replace(' ', '-')}")
        if self.passes:
            words.append(f"{PASSES_KEY}={','.join(self.passes)}")
        self.text = " ".join(words)

    @classmethod
    def parse(cls, text: str, family: str) -> Recipe:
        """Read the stored form, and raise ValueError for anything outside the known space."""
        settings: dict[str, str] = {}
        passes: tuple[str, ...] = ()
        second_compiler = ""
        for place, word in enumerate(text.split()):
            name, _, value = word.partition("=")
            if name == COMPILER_KEY and not place:
                family, _, version = value.partition("-")
                second_compiler = f"{family} {version}"
                valid = family in knobs.KNOBS and all(map(str.isdecimal, version.split(".")))
            elif name == PASSES_KEY and family == CLANG:
                passes = tuple(value.split(","))
                known = knobs.PASSES.keys() | {knobs.DEFAULT_PIPELINE}
                valid = len(passes) <= MAX_PASSES and known.issuperset(passes)
            else:
                settings[name] = value
                valid = name in knobs.KNOBS[family] and value in knobs.KNOBS[family][name].values
            if not valid:
                raise ValueError(f"{word!r} is not a choice that smartcc knows for {family}")
        return cls(settings, passes, second_compiler)

    def for_second_compiler(self, label: str) -> Recipe:
        """Return the same choices for the compiler with this label. A stock recipe stays stock."""
        return Recipe(self.settings, self.passes, label if self.settings else "")

    @property
    def is_for_this_processor(self) -> bool:
        """Whether the recipe's flags would mean something else on another processor."""
        return self.settings.get(knobs.NATIVE) == "on" or "tune" in self.settings

    @property
    def has_own_profile(self) -> bool:
        """Whether the recipe uses a profile that its own compiler took."""
        return self.settings.get(knobs.PGO, knobs.PORTABLE) != knobs.PORTABLE

    @property
    def standalone(self) -> Recipe:
        """The part of a link's recipe that needs no LTO."""
        return self.only(*knobs.STANDALONE)

    @property
    def generates_code(self) -> bool:
        """Whether a link's recipe has any choice that needs LTO, and so generates code."""
        return bool(self.without(*knobs.STANDALONE))

    def name_of(self, choice: str) -> str:
        """Name a choice for a message: by its knob if it is "on", or else by its value."""
        return choice if self.settings[choice] == "on" else self.settings[choice]

    def contains(self, other: Recipe) -> bool:
        return other.settings.items() <= self.settings.items() and other.passes in ((), self.passes)

    def without(self, *names: str) -> Recipe:
        kept = {name: value for name, value in self.settings.items() if name not in names}
        return Recipe(kept, () if PASSES_KEY in names else self.passes)

    def only(self, *names: str) -> Recipe:
        return Recipe({name: self.settings[name] for name in names if name in self.settings})

    def safe_for(self, compiler: Compiler) -> Recipe:
        """Return the recipe without the settings that are not trusted with this compiler."""
        family, major, settings = compiler.family, compiler.major, self.settings
        return self.without(
            *(name for name in settings if not knobs.is_safe(family, major, name, settings[name]))
        )

    def as_json(self) -> dict[str, object]:
        passes = {PASSES_KEY: list(self.passes)} if self.passes else {}
        return {
            **({COMPILER_KEY: self.second_compiler} if self.second_compiler else {}),
            **self.settings,
            **passes,
        }

    def __bool__(self) -> bool:
        return bool(self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recipe) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __str__(self) -> str:
        return self.text or "stock"

    def __repr__(self) -> str:
        return f"<Recipe {self}>"


STOCK = Recipe({})
