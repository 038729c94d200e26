"""Sampling processes from outside, through Linux's perf events.

The processes get no signal, variable, descriptor or code, so they cannot behave differently. Only
user mode is sampled, which needs no privilege where ``kernel.perf_event_paranoid`` is at most 2.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import mmap
import os
import platform
import struct
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

PERIOD = 0.001  # seconds of CPU time between samples
_SYSTEM_CALLS = {"x86_64": 298, "aarch64": 241}
# These are from linux/perf_event.h.
_SOFTWARE, _TASK_CLOCK, _CLOSE_ON_EXEC = 1, 1, 8
_ADDRESS_THREAD_AND_TIME = 7
# disabled, inherit, exclude_kernel, exclude_hv, mmap, comm, inherit_stat, enable_on_exec, task,
# sample_id_all and comm_exec
_FLAGS = sum(1 << bit for bit in (0, 1, 5, 6, 8, 9, 11, 12, 13, 18, 24))
_UNUSED = sum(1 << bit for bit in (0, 5, 6))
_ATTRIBUTES = struct.Struct("IIQQQQQ16x")
_MAPPED, _NAMED, _ENDED, _FORKED, _COUNTED, _SAMPLED = 1, 3, 4, 7, 8, 9
_BY_EXEC = 1 << 13
_HEAD_AT, _TAIL_AT = 1024, 1032
_RING_BYTES, _POLL_SECONDS = 1 << 17, 0.05

Place = tuple[str, int]  # a file's path and an offset in it; the path is empty for other memory
_Record = tuple[int, int, int, bytes]  # its time, type, flags and body


@dataclass
class Sampled:
    """The samples of some processes.

    Each stands for PERIOD seconds in user mode. ``seconds`` is their whole CPU time, less what
    ran too briefly for a sample to be expected.
    """

    places: Counter[Place] = field(default_factory=Counter)
    seconds: float = 0.0


@dataclass
class _Process:
    mappings: list[tuple[int, int, int, str]] = field(default_factory=list)  # the newest first
    names: frozenset[str] = frozenset()


class Sampler:
    """Samples each program that is started from now on, by a process or by its descendants.

    With a ``pid`` of 0, that process is the calling thread. ``name_of`` names each file of interest
    and returns "" for any other. Raises OSError if the system does not allow sampling.
    """

    def __init__(self, pid: int, name_of: Callable[[str], str]) -> None:
        self._pid, self._name_of = pid, name_of
        self._processes: dict[int, _Process] = {}
        self._found: dict[frozenset[str], Sampled] = {}
        self._gone: set[int] = set()
        self._rings: dict[int, mmap.mmap] = {}
        self._counted, self._lock, self._ended = 0, threading.Lock(), threading.Event()
        with contextlib.ExitStack() as stack:
            # Without one event that is not inherited, the kernel may swap the process's events for
            # a child's, and that child then never reports its time.
            stack.callback(os.close, _open(pid, -1, _UNUSED))
            for cpu in sorted(os.sched_getaffinity(0)):
                stack.callback(os.close, event := _open(pid, cpu, _FLAGS))
                ring = mmap.mmap(event, mmap.PAGESIZE + _RING_BYTES)
                self._rings[event] = stack.enter_context(ring)
            self._opened = stack.pop_all()
        self._reader = threading.Thread(target=self._keep_reading, daemon=True)
        self._reader.start()

    def close(self) -> None:
        self._ended.set()
        self._reader.join()
        self._opened.close()

    def so_far(self) -> dict[frozenset[str], Sampled]:
        """Return the samples of the processes with files of interest, by those files' names."""
        with self._lock:
            self._read()
            if self._pid:  # only descendants report their time when they end
                total = sum(struct.unpack("Q", os.read(event, 8))[0] for event in self._rings)
                self._add_time(self._pid, total - self._counted)
            return {
                names: Sampled(each.places.copy(), each.seconds)
                for names, each in self._found.items()
            }

    def _keep_reading(self) -> None:
        while not self._ended.wait(_POLL_SECONDS):
            with self._lock:
                self._read()

    def _read(self) -> None:
        # A process's last records may arrive in the batch after its end, so it is kept until then.
        gone, self._gone = self._gone - {self._pid}, set()
        records = (record for ring in self._rings.values() for record in _take(ring))
        for _, kind, flags, body in sorted(records):
            if kind == _SAMPLED:
                self._add_sample(*struct.unpack_from("QI", body))
            elif kind == _MAPPED:
                pid, start, size, offset = struct.unpack_from("I4xQQQ", body)
                path = os.fsdecode(body[32:].partition(b"\0")[0]).removesuffix(" (deleted)")
                process = self._processes.setdefault(pid, _Process())
                process.mappings.insert(0, (start, start + size, offset, path))
                process.names |= set(filter(None, [self._name_of(path)]))
            elif kind == _NAMED and flags & _BY_EXEC:
                self._processes.pop(struct.unpack_from("I", body)[0], None)
            elif kind == _FORKED and len({*(pids := struct.unpack_from("II", body))}) == 2:
                parent = self._processes.get(pids[1], _Process())
                self._processes[pids[0]] = _Process([*parent.mappings], parent.names)
                gone.discard(pids[0])
            elif kind == _ENDED and len({*(pids := struct.unpack_from("I4xI", body))}) == 1:
                self._gone.add(pids[0])
            elif kind == _COUNTED:
                self._add_time(*struct.unpack_from("I4xQ", body))
        for pid in gone:
            self._processes.pop(pid, None)

    def _add_sample(self, address: int, pid: int) -> None:
        if sampled := self._sampled_of(pid):
            places = (
                (path, offset + address - start)
                for start, end, offset, path in self._processes[pid].mappings
                if start <= address < end and os.path.isabs(path)
            )
            sampled.places[next(places, ("", 0))] += 1

    def _add_time(self, pid: int, nanoseconds: int) -> None:
        self._counted += nanoseconds
        if sampled := self._sampled_of(pid):
            seconds = nanoseconds / 1e9
            sampled.seconds += seconds - seconds % PERIOD

    def _sampled_of(self, pid: int) -> Sampled | None:
        if not ((process := self._processes.get(pid)) and process.names):
            return None
        return self._found.setdefault(process.names, Sampled())


def _open(pid: int, cpu: int, flags: int) -> int:
    if not (number := _SYSTEM_CALLS.get(platform.machine())):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
    facts = _TASK_CLOCK, round(PERIOD * 1e9), _ADDRESS_THREAD_AND_TIME, 0, flags
    attributes = ctypes.create_string_buffer(_ATTRIBUTES.pack(_SOFTWARE, _ATTRIBUTES.size, *facts))
    numbers = map(ctypes.c_long, (pid, cpu, -1, _CLOSE_ON_EXEC))
    event: int = ctypes.CDLL(None, use_errno=True).syscall(number, attributes, *numbers)
    if event < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return event


def _take(ring: mmap.mmap) -> Iterator[_Record]:
    """Yield the ring's new records, and give their room back to the kernel."""
    head, tail = struct.unpack_from("QQ", ring, _HEAD_AT)
    start, size = mmap.PAGESIZE + tail % _RING_BYTES, head - tail
    data = ring[start : start + size]
    data += ring[mmap.PAGESIZE : mmap.PAGESIZE + size - len(data)]
    with (
        memoryview(ring) as view,
        view.cast("Q") as words,
    ):  # one store, which the kernel sees whole
        words[_TAIL_AT // 8] = head
    at = 0
    while at < size:
        kind, flags, length = struct.unpack_from("IHH", data, at)
        body, at = data[at + 8 : at + length], at + length
        yield struct.unpack("Q", body[-8:])[0], kind, flags, body
