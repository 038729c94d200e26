"""Parses command-line values, and suggests the nearest valid word for a wrong one."""

from __future__ import annotations

import argparse
import contextlib
import math
import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from smartcc.store.settings import amounts
from smartcc.tune.strategies import table


class Parser(argparse.ArgumentParser):
    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        found, unknown = super().parse_known_args(args, namespace)
        if unknown and unknown[0].startswith("-") and self._option_string_actions:
            word = unknown[0].partition("=")[0]
            near = _nearest(word, self._option_string_actions)
            self.error(f"there is no option {word}; the nearest is {near}")
        return found, unknown

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            raise argparse.ArgumentError(action, _no_choice(value, action.choices))


def _nearest(word: str, valid: Iterable[str]) -> str:
    from smartcc.store.settings.settings_file import nearest

    spellings = {name.lower(): name for name in valid}
    return spellings[nearest(word.lower(), list(spellings))]


def _no_choice(word: str, valid: Iterable[str]) -> str:
    return f"'{word}' is not a choice; the nearest is '{_nearest(word, valid)}'"


def duration(text: str) -> float:
    try:
        return amounts.seconds(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def at_least(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"'{text}' is less than {least}")
        return int(text)

    return count


def one_of(valid: Sequence[str]) -> Callable[[str], str]:
    """Return a parser that accepts any of these names, in any letter case."""
    spellings = {name.lower(): name for name in valid}

    def name(text: str) -> str:
        if (word := text.strip().lower()) in spellings:
            return spellings[word]
        raise argparse.ArgumentTypeError(_no_choice(text, valid))

    return name


def methods(text: str) -> list[tuple[str, int | None]]:
    parts = (word.partition("@") for word in words(text))
    name_of = one_of(list(table.EVALUATED))
    found = []
    for given, has, most in parts:
        if has and not table.EVALUATED[name_of(given)][0]:
            raise argparse.ArgumentTypeError(f"{given} makes no search, so it takes no @{most}")
        if has and not most.isdecimal():
            raise argparse.ArgumentTypeError(f"'{most}', after {given}@, is not a number of trials")
        found.append((name_of(given), at_least(1)(most) if has else None))
    if not found:
        raise argparse.ArgumentTypeError("name at least one strategy")
    return found


def words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def some_of(*valid: str) -> Callable[[str], frozenset[str]]:
    def listed(text: str) -> frozenset[str]:
        from smartcc.store.settings import settings_file

        try:
            return settings_file.listed(text, valid)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return listed


def weights(text: str) -> tuple[float, ...]:
    with contextlib.suppress(ValueError):
        if (found := tuple(map(float, words(text)))) and all(0 < each < math.inf for each in found):
            return found
    raise argparse.ArgumentTypeError(f"'{text}' is not a list of positive numbers, such as 3,1")


def pattern(text: str) -> str:
    try:
        groups = re.compile(os.fsencode(text)).groups
    except (re.error, RecursionError, OverflowError) as error:
        raise argparse.ArgumentTypeError(
            f"'{text}' is not a pattern ({error}); correct it"
        ) from None
    if not groups:
        raise argparse.ArgumentTypeError(f"'{text}' has no group; put (...) around the figure")
    return text
