"""Failures that smartcc explains to its user."""


class SmartccError(Exception):
    """Carries a sentence with the cause and what to do about it."""


def some_of(names: list[str], most: int) -> str:
    """For a sentence."""
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def complaint(text: bytes) -> str:
    """The most telling line of a command's standard error, ready to put inside a sentence."""
    lines = [line.strip() for line in text.decode(errors="replace").splitlines() if line.strip()]
    telling = [line for line in lines if "error" in line.lower()] or lines[-1:]
    return f" ({telling[0][:200]})" if telling else ""
