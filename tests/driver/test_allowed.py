"""What the setting ``allow`` gives to a build that nothing has run."""

import json

import pytest

from smartcc.store.journal import Journal
from smartcc.toolchain import machine_code

BOTH = "fast_paths=on malloc=mimalloc_small"
# It prints 16 with mimalloc, since the C library has no block of that size.
APP = """
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
int main(int count, char **words) {
    size_t size = 0;
    for (int i = 0; i < 100000; i++) size = malloc_usable_size(malloc(1));
    printf("%zu %g\\n", size, strtod(count > 1 ? words[1] : "1.5", NULL));
}
"""
OWN_CALL = "int kind(int x) { return x & 7; }\nint twice(int x) { return 2 * kind(x); }\n"


def link_of(box, output):
    return Journal(box.home).find(str(box.folder / output)).link


def counting_compiles(box):
    """Make gcc note each compile of C, and return a function that takes the count."""
    notes = box.base / "compiles"
    real = box.run("gcc -print-prog-name=cc1").stdout.strip()
    box.script("cc1", f'echo >> {notes}; exec {real} "$@"')
    box.environment["COMPILER_PATH"] = str(box.bin)

    def take():
        number = len(notes.read_text())
        notes.unlink()
        return number

    return take


def test_only_an_optimised_undecided_link_gets_what_is_allowed(box):
    box.write("app.c", APP)
    box.environment["SMARTCC_ALLOW"] = "recommended"
    box.run("smartcc -O0 -c app.c -o debug.o")
    box.run("smartcc debug.o -o debug")
    box.run("smartcc -O2 -c app.c")
    box.run("smartcc -r app.o -o partial.o")
    box.run("smartcc app.o -o frozen", SMARTCC_MODE="frozen")
    box.run("smartcc app.o -o heap", SMARTCC_ALLOW="malloc")
    box.run("smartcc app.o -o app")
    got = [link_of(box, each) for each in ("debug", "partial.o", "frozen", "heap", "app")]
    assert got == ["", "", "", "malloc=mimalloc_small", BOTH]
    assert [box.run(each).stdout for each in ("./debug", "./app")] == ["24 1.5\n", "16 1.5\n"]
    said = box.run("smartcc status").stdout
    assert f"app: linked with {BOTH}" in said
    assert "debug: no fast_paths or malloc, as it is not known to be an optimised" in said
    assert "When it was last built: linked with fast_paths" in box.run("smartcc explain app").stdout

    box.run("smartcc lock")
    box.run("smartcc app.o -o app", SMARTCC_MODE="frozen", SMARTCC_ALLOW=None)
    assert link_of(box, "app") == BOTH
    box.run("smartcc app.o -o heap")
    assert link_of(box, "heap") == "malloc=mimalloc_small"
    assert "heap: the lock file decides its link" in box.run("smartcc status").stdout


def test_a_driven_call_gets_neither_the_lock_nor_what_is_allowed(box):
    box.write("app.c", APP)
    box.environment["SMARTCC_ALLOW"] = "malloc"
    box.run("smartcc -O2 app.c -o app")
    box.run("smartcc lock")
    explained = "smartcc explain --json -- -O2 app.c -o app"
    assert json.loads(box.run(explained).stdout)["origin"] == "lock"
    driven = box.run(explained, SMARTCC_BUILD=str(box.base))
    assert json.loads(driven.stdout)["origin"] == "stock"


def test_a_tuned_result_without_the_allocator_stays_so(box):
    box.write("app.c", APP)
    box.run("smartcc -O2 app.c -o app")
    box.run("smartcc tune --trials 1 --without lto --test ./app")
    box.run("smartcc -O2 app.c -o app", SMARTCC_ALLOW="recommended")
    assert box.run("./app").stdout == "24 1.5\n"
    assert "its tuned result decides its link" in box.run("smartcc explain app").stdout


@pytest.mark.parametrize("option", ["", "-flto"])
def test_one_command_keeps_its_messages_and_gets_the_choices(family_box, option):
    box = family_box
    box.write("app.c", f"{APP}\n#warning said once\n")
    done = box.run(f"smartcc -O2 {option} app.c -o app", SMARTCC_ALLOW="recommended")
    assert done.stderr == box.run(f"{box.cc.c} -O2 {option} app.c -o stock").stderr
    assert "malloc=" in link_of(box, "app")
    assert box.run("./app 2.25").stdout == "16 2.25\n"


def test_one_command_compiles_once_and_keeps_the_choices_if_a_recipe_is_declined(box):
    box.environment["SMARTCC_ALLOW"] = "malloc"
    compiles = counting_compiles(box)
    box.write("app.c", APP)
    box.write("own.c", OWN_CALL)
    box.run("smartcc -O2 app.c -o app")  # this call also builds the allocator's object
    compiles()
    box.run("smartcc -O2 -DONE own.c app.c -o app", SMARTCC_ALLOW=None)
    without = compiles()
    box.run("smartcc -O2 -DOTHER own.c app.c -o app")
    assert compiles() <= without

    box.predict("level=3")
    real = box.run("gcc -print-prog-name=cc1", COMPILER_PATH=None).stdout.strip()
    too_large = "echo 'error: [-Werror=frame-larger-than=]' >&2; exit 1"
    box.script("cc1", f'case "$*" in *-O3*) {too_large};; esac; exec {real} "$@"')
    for _ in range(2):
        box.run("smartcc -O2 -DTHIRD app.c -o app")
        assert box.run("./app").stdout == "16 1.5\n"
        assert not any("-O3" in each for each in box.log()[-1]["commands"])


def test_the_allocator_needs_a_program_or_library_that_allocates(box):
    box.write("user.c", "void *get(void); int main(void) { return !get(); }")
    box.write("idle.c", "int main(void) {}")
    box.environment["SMARTCC_ALLOW"] = "malloc"
    box.write("own.c", OWN_CALL + "#include <stdlib.h>\nvoid *get(void) { return malloc(1); }")
    box.run("smartcc -O2 -fPIC -shared own.c -o libown.so")
    box.run("smartcc -O2 user.c -o user -L. -lown")
    box.run("smartcc -O2 idle.c -o idle")
    got = [link_of(box, each) for each in ("libown.so", "user", "idle")]
    assert got == ["", "malloc=mimalloc_small", ""]
    said = box.run("smartcc status").stdout
    assert "neither the program nor its libraries allocate" in said
    assert "libown.so: it calls 1 of its own functions through the PLT" in said


def test_a_unit_without_a_recipe_inlines_its_exports_in_one_compile_if_that_is_safe(box):
    box.environment["SMARTCC_ALLOW"] = "direct-calls"
    compiles = counting_compiles(box)

    def references(name, text):
        box.write(name, text)
        box.run(f"smartcc -O2 -fPIC -c {name} -o unit.o")
        return {each.name for each in machine_code.references(box.files()["unit.o"])}

    references("first.c", "")  # this call also identifies the compiler
    compiles()
    for _ in range(2):
        assert "kind" not in references("plain.c", OWN_CALL)
        assert compiles() == 1
    assert "_Z4kindi" not in references("plain.cpp", OWN_CALL)
    assert "kind" in references("hook.c", f"__attribute__((weak)) {OWN_CALL}")
    merging = """
        #include <stdlib.h>
        #include <string.h>
        void *get(size_t n) { return malloc(n); }
        void *zeroed(size_t n) { return memset(get(n), 0, n); }
    """
    assert not references("merging.c", merging) & {"get", "calloc"}
    folding = """
        #include <math.h>
        double root(double x) { return cbrt(x); }
        double known(void) { return root(27.5); }
    """
    references("folding.c", folding)
    used = machine_code.references_by_function(box.files()["unit.o"])
    assert "cbrt" in used["known"]
