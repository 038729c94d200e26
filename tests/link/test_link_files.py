"""Reading objects and archives, and finding the files that a link reads and writes."""

import shlex
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from links import call_of
from sandbox import CLANGS, GCC, Sandbox, installed, need

from smartcc.link import archive, bitcode, inputs, side_files
from smartcc.toolchain import elf

LONG = "a_name_too_long_for_a_header"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("built"), GCC)
    box.write("main.c", "int f(void), g(void), h(void); int main(void) { return f() + g() + h(); }")
    box.write("x/u.c", "static int kept[3] = {1}; int *p = kept; int f(void) { return *p; }")
    box.write("y/u.c", "__attribute__((weak)) int g(void) { return 2; }")
    box.write(f"{LONG}.c", "int h(void) { return 4; }")
    box.write("fifteen_chars.c", "int unused;")
    for name in ("main", "x/u", "y/u", LONG, "fifteen_chars"):
        box.run(f"gcc -c {name}.c -o {name}.o")
    box.write("odd.txt", "odd")
    return box


def test_sections_and_symbols_are_those_that_readelf_lists(built):
    content = (built.folder / "x/u.o").read_bytes()
    table, symbols = elf.sections(content), elf.symbols(content)
    listed = [line.split() for line in built.run("readelf -sW x/u.o").stdout.splitlines()[3:]]
    assert [(int(row[1], 16), int(row[2])) for row in listed] == [
        (s.value, s.size) for s in symbols
    ]
    found = {s.name: (s.kind, s.binding, s.section) for s in symbols}
    index = [each.name for each in table].index
    assert found["f"] == (elf.FUNC, elf.GLOBAL, index(".text"))
    assert found["kept"] == (elf.OBJECT, elf.LOCAL, index(".data"))
    assert found["u.c"][0] == elf.FILE
    assert table[index(".data")].read(content) == b"\1" + bytes(11)
    assert elf.sections(b"text") == elf.symbols(content.replace(b"ELF\2", b"ELF\1")) == []


def test_an_object_with_more_sections_than_its_header_can_count(box):
    lines = (f'.section .text.{n},"ax"\nf{n}: ret\n' for n in range(66000))
    box.write("many.s", "".join(lines))
    box.run("gcc -c many.s")
    content = (box.folder / "many.o").read_bytes()
    last = elf.symbols(content)[-1]
    assert (last.name, elf.sections(content)[last.section].name) == ("f65999", ".text.65999")


@settings(max_examples=200)
@given(st.lists(st.tuples(st.floats(0, 1), st.binary(max_size=8)), max_size=4))
def test_damaged_files_are_read_or_refused(built, damage):
    def damaged(content):
        for share, text in damage:
            at = int(share * len(content))
            content = content[:at] + text + (content[at + len(text) :] if text else b"")
        return content

    content = damaged((built.folder / "x/u.o").read_bytes())
    assert len(elf.symbols(content)) + len(elf.dynamic_symbols(content)) < len(content) + 1
    if not (built.folder / "whole.a").exists():
        built.run("ar qcs whole.a odd.txt y/u.o")
    path = built.folder / "damaged.a"
    path.write_bytes(damaged((built.folder / "whole.a").read_bytes()))
    with suppress(ValueError):
        archive.rewrite(path, {}, built.folder / "again.a")
        assert len(archive.members(built.folder / "again.a")) == len(archive.members(path))
    with suppress(ValueError):
        bitcode.top_level_assembly(bitcode.MAGIC + b"".join(text for _, text in damage))


@pytest.mark.parametrize("thin", ["", "T"])
def test_a_rewritten_archive_links_with_each_linker(built, thin):
    need("ld.gold", "ld.lld")
    files = ["odd.txt", "x/u.o", "y/u.o", "fifteen_chars.o", f"{LONG}.o"]
    built.run(f"ar qcs{thin} lib{thin}.a {' '.join(files)}")
    path = built.folder / f"lib{thin}.a"
    assert archive.members(path) == [
        (name if thin else name.rpartition("/")[2], (built.folder / name).read_bytes())
        for name in files
    ]
    built.write("other.c", "int f(void) { return 16; }")
    own, newest = (installed(CLANGS[at]).c for at in (0, -1))  # lld reads only its own bitcode
    for cc, linker in (("gcc", "bfd"), ("gcc", "gold"), (own, "lld"), (newest, "bfd")):
        built.run(f"{cc} -O2 -flto -c other.c")
        archive.rewrite(path, {1: (built.folder / "other.o").read_bytes()}, built.folder / "new.a")
        built.run(f"{cc} -flto -fuse-ld={linker} main.o new.a")
        assert built.run("./a.out", check=False).returncode == 22


def test_what_is_no_archive_is_refused_by_name(built):
    built.run("ar qcsT gone.a main.o")
    moved = (built.folder / "gone.a").rename(built.folder / "x/gone.a")
    for path, cause in ((moved, "main.o: No such file"), (built.folder / "main.o", "start as one")):
        with pytest.raises(ValueError, match=cause):
            archive.members(path)


@pytest.mark.parametrize(
    ("words", "file"),
    [
        ("-Llib -lz", "lib/libz.so"),
        ("-Llib -lz -static", "lib/libz.a"),
        ("-Llib -l:libz.a", "lib/libz.a"),
        ("-Llib -Wl,-Bstatic -lz -Wl,-Bdynamic", "lib/libz.a"),
        ("-Llib -Wl,--push-state,-Bstatic,--pop-state -lz", "lib/libz.so"),
        ("-lz", None),
    ],
)
def test_a_library_is_found_as_the_linker_finds_it(box, words, file):
    box.write("lib/libz.a", "")
    box.write("lib/libz.so", "")
    link = call_of(box, words)
    (library,) = (each for each in link.command.arguments if each.name == "-l")
    assert inputs.input_file(link, library) == (file and str(box.folder / file))


@pytest.mark.parametrize(
    "words",
    [
        "-Wl,-Map=side,--dependency-file,side.d -Xlinker --out-implib -Xlinker side.imp",
        "-Wl,--Ma -Wl,side -Wl,--depe=side.d",
        "-Wl,-Map,x",
        "-Wl,@outer.rsp",
        "--for-linker=-Map=side",
        "-fuse-ld=gold -Wl,--print-symbol-counts=side",
        "-fuse-ld=lld -Wl,--why-extract=side,--reproduce,side.tar,--print-archive-stats=side.txt",
        "-fuse-ld=lld -Wl,--time-trace,--time-trace-file=side",
        "-fuse-ld=lld -flto=thin -Wl,--thinlto-cache-dir=side",
        "-flto=thin -Wl,-plugin-opt,cache-dir=side -Wl,-plugin-opt=obj-path=side.o",
    ],
)
def test_a_redirected_link_writes_only_in_scratch(box, words):
    need("ld.gold", "ld.lld", "clang")
    box.write("x/m.c", "int main(void) { return 0; }")
    box.write("outer.rsp", "--as-needed @x/inner.rsp")
    box.write("x/inner.rsp", "-Map 'side, spaced'")
    cc = "clang" if "thin" in words else "gcc"
    argv = [cc, "x/m.c", *shlex.split(words), "-o", str(box.base / "out")]
    before = box.files()
    box.run(side_files.redirected(argv, str(box.folder), str(box.scratch)))
    assert box.files() == before
    assert any(box.scratch.iterdir())
    box.run(argv)
    assert box.files() != before
