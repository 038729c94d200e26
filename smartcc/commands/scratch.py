"""A scratch folder, and a way to run commands whose messages the user does not see yet."""

from __future__ import annotations

import os

from smartcc.commands import process


class Completed:
    def __init__(self, status: int, stdout: bytes, stderr: bytes) -> None:
        self.status, self.stdout, self.stderr = status, stdout, stderr

    def show(self) -> None:
        for descriptor, text in ((1, self.stdout), (2, self.stderr)):
            if text:
                with open(descriptor, "wb", closefd=False) as stream:
                    stream.write(text)


class Scratch:
    """A scratch folder that is made when first needed and removed by ``close``.

    The tuner overrides ``run``, to do the driver's work in another folder and under limits.
    """

    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = environment
        self.cpu_limit: float | None = None  # seconds, for each process from now on
        self._folder = ""

    def path(self, name: str) -> str:
        if not self._folder:
            base = os.path.abspath(self.environment.get("TMPDIR") or "/tmp")
            self._folder = os.path.join(base, f"smartcc-{os.urandom(8).hex()}")
            os.mkdir(self._folder, 0o700)
        return os.path.join(self._folder, name)

    def close(self) -> None:
        if os.path.isdir(self._folder):
            for name in os.listdir(self._folder):
                os.unlink(os.path.join(self._folder, name))
            os.rmdir(self._folder)
        self._folder = ""

    def run_all(self, commands: list[list[str]]) -> Completed:
        """Run commands in order until one fails, and join what they print."""
        whole = Completed(0, b"", b"")
        for command in commands:
            result = self.run(command)
            whole = Completed(
                result.status, whole.stdout + result.stdout, whole.stderr + result.stderr
            )
            if result.status:
                break
        return whole

    def run(self, argv: list[str], stdin: str = os.devnull) -> Completed:
        with open(stdin, "rb") as source:
            return self._run(argv, self.environment, {0: source.fileno()})

    def run_as_user(self, argv: list[str], variables: dict[str, str]) -> Completed:
        """Run a command with this process's own standard input, and with these variables added."""
        return self._run(argv, self.environment | variables, {})

    def _run(
        self, argv: list[str], environment: dict[str, str], streams: dict[int, int]
    ) -> Completed:
        with (
            open(self.path("stdout"), "w+b") as stdout,
            open(self.path("stderr"), "w+b") as stderr,
        ):
            terminal = _imitate_terminal() if os.isatty(2) else None
            errors = terminal[1] if terminal else stderr.fileno()
            streams |= {1: stdout.fileno(), 2: errors}
            pid = process.start(argv, environment, streams, self.cpu_limit)
            if terminal:
                os.close(terminal[1])
                status, shown = process.wait(pid, terminal[0])
                os.close(terminal[0])
            else:
                status, shown = process.wait(pid)
            stdout.seek(0)
            stderr.seek(0)
            return Completed(status, stdout.read(), shown + stderr.read())


def _imitate_terminal() -> tuple[int, int]:
    """Open a pseudo-terminal as wide as the user's, so the compiler colours and wraps as usual."""
    import termios

    ours, theirs = os.openpty()
    modes = termios.tcgetattr(theirs)
    modes[1] &= ~termios.OPOST
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    termios.tcsetwinsize(theirs, termios.tcgetwinsize(2))
    return ours, theirs
