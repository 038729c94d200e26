"""What a package ships, read from its .deb files or wheels without smartcc's help."""

from __future__ import annotations

import hashlib
import zipfile
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from benchmarks.commands import run

SUFFIXES = (".deb", ".udeb", ".whl")
_ELF, _ARCHIVE = b"\x7fELF", b"!<arch>"
# Objects name the profiling runtime's symbols. Stripped programs still have its variables' names.
_COUNTERS = (b"__gcov_", b"GCOV_PREFIX", b"__llvm_prf_", b"LLVM_PROFILE_FILE")


def archives(folder: Path) -> list[Path]:
    return sorted(each for each in folder.glob("*") if each.suffix in SUFFIXES)


def is_elf(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_ELF)) == _ELF


def unpack(archive: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            wheel.extractall(folder)
    else:
        run(["dpkg-deb", "--extract", str(archive), str(folder)])


@dataclass(frozen=True)
class Contents:
    """The files under a folder. ``code`` has a digest of each ELF file's instructions."""

    names: set[str]
    code: dict[str, str]
    with_counters: list[str]

    @classmethod
    def of(cls, folder: Path) -> Contents:
        names, code, with_counters = set(), {}, []
        for path in sorted(folder.rglob("*")):
            names.add(name := str(path.relative_to(folder)))
            if path.is_symlink() or not path.is_file():
                continue
            data = path.read_bytes()
            if is_elf(path):
                code[name] = _code(path)
            if data.startswith((_ELF, _ARCHIVE)) and any(each in data for each in _COUNTERS):
                with_counters.append(name)
        return cls(names, code, with_counters)

    def with_other_code(self, stock: Contents) -> list[str]:
        return [name for name, code in self.code.items() if code != stock.code.get(name, code)]


def _code(path: Path) -> str:
    with path.open("rb") as file:
        sections = ELFFile(file).iter_sections()
        code = (each.data() for each in sections if each["sh_flags"] & SH_FLAGS.SHF_EXECINSTR)
        return hashlib.sha256(b"".join(code)).hexdigest()
