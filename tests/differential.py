"""Run a command with the real compiler and through smartcc, and compare all that a user can see."""

import re
import shutil
import stat

_LIBRARY = """
#include "scale.h"
int weigh(const int *values, int count) {
    int sum = 0, i;
    for (i = 0; i < count; i++) sum += values[i] * SCALE + (i & 3);
    return sum;
}
"""
_MAIN = """
#include <stdio.h>
#ifdef __cplusplus
extern "C"
#endif
int weigh(const int *values, int count);
int main(int argc, char **argv) {
    int values[64], i;
    (void)argv;
    for (i = 0; i < 64; i++) values[i] = i * argc;
    printf("%d\\n", weigh(values, 63 + argc));
    return 0;
}
"""
_WHOLE = _MAIN.replace('extern "C"', "") + _LIBRARY
FILES = {
    "scale.h": "#ifndef SCALE\n#define SCALE 3\n#endif\n",
    "inc/extra.h": "#define SCALE 5\n",
    "a.c": _LIBRARY,
    "m.c": _MAIN,
    "w.c": _WHOLE,
    "w.txt": _WHOLE,
    "w.i": "int f(int n) { int s = 0; while (n--) s += n * s; return s; }\n",
    "sub dir/sp ace$#é.c": _WHOLE.replace('"scale.h"', '"../scale.h"'),
    "x.cpp": """
        #include <cstdio>
        struct Shape { virtual int area(int) const = 0; virtual ~Shape() {} };
        struct Square : Shape { int area(int s) const { if (s < 0) throw s; return s * s; } };
        int main(int argc, char **) {
            Square square; const Shape &shape = square; int sum = 0;
            try { for (int i = 40 * argc; ; i--) sum += shape.area(i); } catch (int) {}
            std::printf("%d\\n", sum);
        }
    """,
    "part.cppm": "export module part;\nexport int twice(int n) { return 2 * n; }\n",
    "importer.cpp": "import part;\nint sum(int n) { return n ? twice(n) + sum(n - 1) : 0; }\n",
    "s.s": '.section .note.GNU-stack,"",%progbits\n',
    "flat.c": "int one(void) { return 1; }\n",
    "unused.c": _WHOLE + "static int never_used;\n",
    "broken.c": _WHOLE + "int broken(void) { return nothing; }\n",
    # gcc works out the size, and so finds the overflow, only when it unrolls the loop.
    "warns_at_o3.c": """
        char buffer[4];
        void fill(int *v, int n) {
            int i, size = 1;
            for (i = 0; i < 6; i++) { v[i] += n; size = size * 3 ^ i; }
            __builtin_memset(buffer, 0, size);
        }
    """,
    # Only the optimiser sees that the variable may be unset.
    "warns_late.c": """
        int pick(const int *values, int count) {
            int found, i;
            for (i = 0; i < count; i++) if (values[i] > 7) found = values[i] * count;
            return found;
        }
    """,
    "floats.c": "double sum(const double *v, int n) { double s = 0; while (n--) s += v[n] * 3; "
    "return s; }\n",
    "r.rsp": "-O2 '-DTEXT=\"a b\"' @inc/in.rsp\n",
    "inc/in.rsp": "-c\r\nw.c -o\\ escaped.o\r\n",
    "self.rsp": "@self.rsp\n",
    "old.o": "left alone",
    "target.o": "",
}
_BINARY_SUFFIXES = (
    ".o",
    ".so",
    ".dwo",
    ".gch",
    ".pch",
    ".pcm",
    ".gcm",
    ".gcno",
    ".bc",
    ".s",
    ".su",
    ".json",
)
_PRINTED = {}  # by a file's name and content, as many commands make the same bytes
_PASSING_NAME = re.compile(r"(/tmp)/(cc\w{6}|[\w.]+-[0-9a-f]{6})\b")


def observe(box, compiler, arguments, stdin="", files=FILES):
    """Exit status, both streams, the files with their modes, text files' contents, and output."""
    shutil.rmtree(box.folder)
    for name, text in files.items():
        box.write(name, text)
    (box.folder / "link.o").symlink_to("target.o")
    for earlier in arguments.split(" && ")[:-1]:
        box.run(f"{compiler} {earlier}")
    done = box.run(f"{compiler} {arguments.split(' && ')[-1]}", check=False, stdin=stdin)
    seen = {"status": done.returncode, "stdout": done.stdout}
    seen["stderr"] = _PASSING_NAME.sub(r"\1/passing", done.stderr)
    for name, content in box.files().items():
        path = box.folder / name
        is_text = not name.endswith(_BINARY_SUFFIXES) and not content.startswith(b"\x7fELF")
        is_report = re.search(r"\.\d+[tri]\.|\.(map|yaml|dia)$", name)
        seen[name] = stat.S_IMODE(path.stat().st_mode), content if is_text and not is_report else ""
        seen[f"{name} is a link"] = path.is_symlink()
        places = f"{box.scratch}/smartcc", box.environment["SMARTCC_HOME"]
        if not name.endswith(".map"):  # stock's names passing files too
            seen[f"smartcc's paths in {name}"] = [p for p in places if p.encode() in content]
        if content.startswith(b"\x7fELF"):
            seen[f"output of {name}"] = _output(box, path, content)
            seen[f"split from {name}"] = _split_files(content)
    assert not list(box.scratch.iterdir())
    return seen


def _split_files(content):
    """Return the names of the files that hold an object's debug information."""
    texts = content.split(b"\0") if b".dwo\0" in content else ()
    return {text for text in texts if text.endswith(b".dwo") and b".debug" not in text}


def _output(box, path, content):
    """What a program prints, or an object that holds a whole program once it is linked."""
    if (key := (path.name, content)) not in _PRINTED:
        _PRINTED[key] = _run_whole_program(box, path, content)
    return _PRINTED[key]


def _run_whole_program(box, path, content):
    if path.suffix == ".o" and b"main\0" in content and path.name != "m.o":
        program = box.base / "linked"
        if box.run([box.cc.cxx, "-no-pie", path, "-o", program], check=False).returncode:
            return "does not link"
    elif path.suffix in ("", ".out"):
        program = path
    else:
        return None
    return box.run([program], cwd="..").stdout


def compare(box, arguments, stdin=""):
    """Assert that smartcc did as the real compiler does, and return its origin or reason."""
    cxx = arguments.startswith("++ ")
    arguments = arguments.removeprefix("++ ")
    expected = observe(box, box.cc.cxx if cxx else box.cc.c, arguments, stdin)
    assert observe(box, "smartc++" if cxx else "smartcc", arguments, stdin) == expected
    return box.last()
