"""Reading a file without pathlib, whose import every compile would pay for."""


def content(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()
