"""mimalloc for small blocks is given without a run, so it must be right in any program."""

import shutil

import pytest
from sandbox import ROOT

from smartcc.link import allocators
from smartcc.toolchain import elf

SMALL = "malloc=mimalloc_small"
HEAD = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#define CHECK(fact) if (!(fact)) fputs("not so: " #fact "\n", stderr), exit(1)
/* Only mimalloc has a block of 16 usable bytes. */
static int warm(void) {
    size_t usable = 0;
    for (int i = 0; i < 20000; i++) {
        void *block = malloc(1);
        usable = malloc_usable_size(block);
        free(block);
    }
    return usable == 16;
}
"""
PROGRAM = r"""
enum { MANY = 400000 };
static char *blocks[MANY];
static void fill(int count, size_t size) {
    for (int i = 0; i < count; i++) memset(blocks[i] = malloc(size), i, size);
}
static void empty(int count) { for (int i = 0; i < count; i++) free(blocks[i]); }

static void family(void) {
    errno = EDOM;
    for (size_t size = 0; size < 1100; size++) {
        char *block = malloc(size), *zeros;
        CHECK(block && (uintptr_t)block % 16 == 0 && malloc_usable_size(block) >= size);
        memset(block, 7, malloc_usable_size(block));
        free(block);
        zeros = calloc(size, 1);
        for (size_t i = 0; i < size; i++) CHECK(!zeros[i]);
        free(zeros);
    }
    char *text = strdup("kept");
    for (size_t size = 5; size < 5000; size += 61)
        CHECK(!strcmp(text = realloc(text, size), "kept"));
    for (size_t size = 9; size < 2000000; size += 1 + size / 300) {
        CHECK(malloc_usable_size(text = realloc(text, size)) >= size);
        text[size - 1] = 1;
    }
    CHECK(malloc_usable_size(text = realloc(text, 500000)) < 520000);
    CHECK(!strcmp(text = realloc(text, 5), "kept") && !realloc(text, 0) && !realloc(malloc(9), 0));
    void *aligned[] = {memalign(256, 8), aligned_alloc(256, 256), valloc(8), pvalloc(8), 0};
    CHECK(!posix_memalign(&aligned[4], 256, 8));
    for (int i = 0; i < 5; i++) {
        CHECK((uintptr_t)aligned[i] % 256 == 0);
        free(reallocarray(aligned[i], 3, 8));
    }
    fill(100000, 1000); /* more than mimalloc's first range */
    empty(100000);
    CHECK(errno == EDOM);
    volatile size_t vast = SIZE_MAX / 2 + 2;
    text = strdup("kept");
    CHECK(!calloc(vast, 2) && !malloc(vast) && !realloc(text, vast) && errno == ENOMEM);
    CHECK(!strcmp(text, "kept") && !malloc_usable_size(0));
}

static void *exchange(void *unused) {
    for (int i = 0; i < 60000; i++) {
        char *mine = malloc(8 + i % 1200);
        strcpy(mine, "passed");
        char *theirs = __atomic_exchange_n(&blocks[i % 999], mine, __ATOMIC_ACQ_REL);
        CHECK(!theirs || !strcmp(theirs, "passed"));
        free(theirs);
    }
    return 0;
}

static void threads(void) {
    pthread_t each[6];
    int status;
    for (int i = 0; i < 6; i++) pthread_create(&each[i], 0, exchange, 0);
    if (!fork()) exchange(0), exit(0);
    CHECK(wait(&status) > 0 && !status);
    for (int i = 0; i < 6; i++) pthread_join(each[i], 0);
}

static void plug_in(const char *name, int how) {
    void *library = dlopen(name, how);
    CHECK(library);
    ((void (*)(char *))dlsym(library, "take"))(strdup("the program's"));
    ((void (*)(void *))dlsym(dlopen("libc.so.6", RTLD_NOW), "free"))(malloc(9));
}

/* The filter allows what the C library's heap needs, and kills on anything else. */
static void filtered(int by_syscall) {
#define ALLOW(name) BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##name, 0, 1), \
    BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), ALLOW(brk), ALLOW(write), ALLOW(exit_group),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    fill(MANY, 40);
    if (by_syscall) {
        CHECK(!syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
        CHECK(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter));
    } else {
        CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
        CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
    }
    empty(MANY);
    fill(MANY, 200);
}

/* It holds 40 MB at a time: in small blocks, in larger ones, and in small ones again. */
static void phases(void) {
    char line[99];
    fill(MANY, 96), empty(MANY);
    fill(10000, 4000), empty(9999);
    fill(MANY, 96);
    for (FILE *status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);)
        if (strstr(line, "VmHWM")) printf("%d ", atoi(line + 6));
}

int main(int argc, char **argv) {
    static char buffer[99];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    char *early = strdup("early");
    int is_on = warm();
    free(realloc(early, 99));
    switch (*argv[1]) {
    case 'f': family(); break;
    case 't': threads(); break;
    case 'd': plug_in(argv[2], RTLD_LAZY | RTLD_DEEPBIND); break;
    case 'o': plug_in(argv[2], RTLD_NOW); break;
    case 's': filtered(argc > 2); break;
    case 'l': fill(MANY, 300), execl(argv[0], argv[0], "phases", NULL); break;
    case 'p': phases();
    }
    return printf(is_on ? "mimalloc" : "stock") < 0;
}
"""
DEEP = r"""
__attribute__((constructor)) static void start(void) { free(strdup("the C library's")); }
void take(char *text) { CHECK(malloc_usable_size(text) > 9); free(realloc(text, 99)); }
"""
LOADING = r"""
void take(char *text) {
    void *library = dlopen("libdeep.so", RTLD_NOW | RTLD_DEEPBIND);
    CHECK(library);
    ((void (*)(char *))dlsym(library, "take"))(text);
}
"""
THROWING = r"""
#include <new>
#include <stdlib.h>
extern "C" void take(char *text) {
    try { delete new int; text = new char[*text * (1ul << 55)]; }
    catch (std::bad_alloc &) { return; }
    abort();
}
"""
# Debian and conda-forge ship no archive. This one has mimalloc's interface, and like the real one
# it needs its constructor and replaces malloc.
ARCHIVE = r"""
#include <stdlib.h>
static char *next;
static int version;
__attribute__((constructor(101))) static void start(void) { version = 209; }
void *malloc(size_t size) { abort(); }
void *valloc(size_t size) { abort(); }
int mi_manage_os_memory(char *start) { next = start; return version != 0; }
void *mi_malloc_small(size_t size) { return (next += size) - size; }
size_t mi_usable_size(void *block) { return 16; }
int mi_version(void) { return version; }
void mi_free() {} void mi_collect() {} void mi_register_deferred_free() {} void mi_option_set() {}
"""
SAYS = HEAD + 'int main(void) { return printf(warm() ? "mimalloc" : "stock") < 0; }\n'
CONFIGURING = {
    "MALLOC_PERTURB_": "165",
    "MALLOC_CHECK_": "3",
    "GLIBC_TUNABLES": "glibc.malloc.perturb=1",
}


def link(box, words, **variables):
    version = box.run(f"{box.cc.c} -dumpfullversion -dumpversion").stdout.strip()
    row = f'output = "app"\ncompiler = "{box.cc.family} {version}"\nrecipe = "{SMALL}"'
    box.write("smartcc.lock", f"format = 5\n[[link]]\n{row}\n")
    box.run(f"smartcc -O1 -fno-builtin -w {words} -o app", **variables)


def test_the_c_librarys_heap_does_not_grow_and_shrink_for_each_passing_buffer(box):
    rounds = """int main(void) {
        CHECK(warm());
        for (int round = 0; round < 9; round++) {
            void *buffers[] = {malloc(99000), malloc(99000), malloc(99000), malloc(99000)};
            void *top = sbrk(0);
            for (int i = 0; i < 4; i++) free(buffers[i]);
            CHECK(sbrk(0) == top);
        }
    }"""
    box.write("a.c", HEAD + rounds)
    link(box, "a.c")
    box.run("./app")


def test_a_program_runs_as_with_stock_whatever_it_does(family_box):
    box, cc = family_box, family_box.cc.c
    for name, code in {"a.c": PROGRAM, "deep.c": DEEP, "loading.c": LOADING}.items():
        box.write(name, HEAD + code)
    box.write("throwing.cc", THROWING)
    box.run(f"{cc} -w -shared -fPIC deep.c -o libdeep.so")
    box.run(f"{cc} -w -shared -fPIC loading.c -Wl,-rpath,$ORIGIN -o libloading.so")
    box.run(f"{cc} -shared -fPIC throwing.cc -lstdc++ -o libthrowing.so")
    box.run(f"{cc} -w a.c -o stock")
    link(box, "a.c")
    plug_ins = ("deep ./libdeep.so", "open ./libloading.so", "open ./libthrowing.so")
    for mode in ("family", "threads", "seccomp", "seccomp by-syscall", *plug_ins):
        assert box.run(f"./app {mode}").stdout == "mimalloc", mode
    stock, tuned = (int(box.run(f"./{n} large-parent").stdout.split()[0]) for n in ("stock", "app"))
    assert tuned < 1.3 * stock + 4000
    assert box.run(["sh", "-c", "ulimit -v 200000; ./app family"]).stdout == "stock"
    content = box.files()
    assert elf.needed(content["app"]) == elf.needed(content["stock"])
    assert allocators.libraries_added(content["stock"], content["app"]) == ["libmimalloc.so.2"]


def test_it_stands_back_where_it_cannot_be_sure_at_run_time(box):
    box.write("a.c", SAYS)
    link(box, "a.c -s -no-pie -Wl,--gc-sections", **CONFIGURING)
    assert box.run("./app").stdout == "mimalloc"
    box.write("broken/libmimalloc.so.2", "not a library")
    assert box.run("./app", LD_LIBRARY_PATH="broken").stdout == "stock"
    sanitizer = box.run("gcc -print-file-name=libasan.so").stdout.strip()
    for library in ("libjemalloc.so.2", "libtcmalloc_minimal.so.4", sanitizer):
        assert box.run("./app", LD_PRELOAD=library).stdout == "stock"
    for name, value in CONFIGURING.items():
        assert box.run("./app", **{name: value}).stdout == "stock"
    box.write("hiding.map", "{ local: *; };")
    link(box, "a.c -Wl,--version-script=hiding.map")
    assert box.run("./app").stdout == "stock"


@pytest.mark.parametrize(
    ("code", "options", "cause"),
    [
        ("", "-static", "no dynamically linked glibc"),
        ("", "-Wl,--no-as-needed -ljemalloc", "libjemalloc.so.2 defines"),
        ("", "-Wl,--wrap=mmap", "its link redirects mmap"),
        ("int madvise(void) { return 0; }", "", "it defines madvise"),
        ("int f(void) { return mallopt(1, 0); }", "", "it calls mallopt"),
        ('void *f(void) { return dlmopen(-1, "", 1); }', "", "it calls dlmopen"),
    ],
)
def test_a_link_that_cannot_have_it_says_why(box, code, options, cause):
    box.write("a.c", SAYS + code)
    link(box, f"a.c {options}")
    assert (box.last(), box.run("./app").stdout) == ("own_allocator", "stock")
    assert cause in box.log()[-1]["error"]


def test_an_archive_is_linked_in_without_its_own_malloc(box):
    box.write("lib/mi.c", ARCHIVE)
    box.run("gcc -fPIC -fno-builtin -c mi.c", cwd="lib")
    box.run("ar rc libmimalloc.a mi.o", cwd="lib")
    box.write("a.c", SAYS + "__attribute__((constructor)) void f(void) { free(valloc(1)); }")
    link(box, "a.c", LIBRARY_PATH=str(box.folder / "lib"))
    assert box.run("./app").stdout == "mimalloc"
    assert b"libmimalloc" not in box.files()["app"]


def test_the_stored_lock_gives_it_with_lto_and_in_a_build_without_smartcc(box):
    shutil.copytree(ROOT / "tests/stored/lock-5", box.folder, dirs_exist_ok=True)
    lock, version = box.folder / "smartcc.lock", box.run("gcc -dumpfullversion").stdout.strip()
    lock.write_text(lock.read_text().replace("12.2.0", version))
    box.run("make CC=smartcc")
    assert (box.last(), box.run("./app").stdout) == ("lock", "16 0.5\n")
    assert "-flto=auto" in box.log()[-1]["commands"][-1]
    box.run("smartcc lock")
    assert "format = 5" in lock.read_text()
    said = box.run("smartcc flags --format make")
    assert "the fast paths" in said.stdout + said.stderr
    shutil.rmtree(box.base / "state")
    box.run("make -B -f Makefile -f smartcc.mk CC=gcc")
    assert box.run("./app").stdout == "16 0.5\n"
