/* Sends blocks of up to 1 KB to mimalloc, and leaves all others with the C library.

   mimalloc gets one range of addresses and no other memory, so a block's address tells its owner.
   Aligned blocks always come from the C library, and C++'s own new and delete call these functions.

   With SMARTCC_LIBRARY, mimalloc is loaded privately by that name. As an ordinary dependency it
   would also replace new, delete and more, for the program and for every plug-in. Without that
   macro, mimalloc is linked in. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <time.h>

#if !__GLIBC_PREREQ(2, 34) || !defined __LP64__ || !(defined __x86_64__ || defined __aarch64__)
#error "it needs glibc 2.34 or later, on x86-64 or AArch64"
#endif

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define READ(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define WRITE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)
#define APART static __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))
/* The name also lets a profiler count the function as the heap's. */
#define NAMED(name) __asm__("smartcc_malloc_" #name)

enum {
    SMALL = 1024,
    ALIGNMENT = 16,
    CREEPING = 48,
    FIRST_RANGE = 64 << 20,
    RANGE_ALIGNMENT = 256 << 20,
    /* A thread starts with the C library, until it has asked for this many bytes in small blocks.
       Each block counts as a little more. So a short thread never pays for a second heap. */
    WARM_UP = 512 << 10,
    WARM_UP_AMONG_THREADS = 8 << 20,
    WARM_UP_PER_BLOCK = 64,
    /* A second heap costs each thread about 350 KB. So this many threads may have one, and one more
       for each so many KB of the process's memory. */
    FREE_SEATS = 10,
    KB_PER_SEAT = 2000,
    /* Once a thread's blocks have spread this far, it gets its new pages in batches. */
    BEFORE_BATCHES = 4 << 20,
    BATCH = 256 << 10,
    POPULATE_WRITE = 23, /* madvise knows this from Linux 5.14 on */
    /* One heap may hold this much unused memory while the other grows. */
    SLACK = 2 << 20,
    BETWEEN_LOOKS = 100000, /* nanoseconds */
    PAGE = 4096,
};
/* mimalloc's numbers for its options. The last is the delay before a whole segment is returned to
   the system, and from version 2.1 on the size of mimalloc's own ranges. Both should be 0. */
enum { LIMIT_OS_ALLOC = 17, PURGE_DELAY = 15, RESERVE = 23, VERSION_2_1 = 210 };

typedef void slow_path_hook(bool, unsigned long long, void *);
#define MIMALLOC(X)                                                        \
    X(void *, mi_malloc_small, size_t)                                     \
    X(void, mi_free, void *)                                               \
    X(size_t, mi_usable_size, const void *)                                \
    X(void, mi_collect, bool)                                              \
    X(bool, mi_manage_os_memory, void *, size_t, bool, bool, bool, int)    \
    X(void, mi_register_deferred_free, slow_path_hook *, void *)           \
    X(void, mi_option_set, int, long)                                      \
    X(int, mi_version, void)
#ifdef SMARTCC_LIBRARY
#define DECLARE(result, name, ...) static result (*name)(__VA_ARGS__);
#else
#define DECLARE(result, name, ...) result name(__VA_ARGS__);
#endif
MIMALLOC(DECLARE)

/* The functions that the program would have without this file. */
static struct {
    void *(*malloc)(size_t), *(*calloc)(size_t, size_t), *(*realloc)(void *, size_t);
    void (*free)(void *);
    size_t (*malloc_usable_size)(void *);
    long (*syscall)(long, ...);
    int (*prctl)(int, ...);
} next;

static uintptr_t range_start;
static size_t range_size;
static size_t limit; /* SMALL while mimalloc takes new blocks, and else 0 */
static bool is_usable, is_stopped, is_growing;
static long seats_taken;
static pthread_key_t seat;

static __thread __attribute__((tls_model("local-exec"))) struct {
    size_t limit; /* SMALL after the warm-up */
    int *error;   /* &errno, which would cost a call */
    size_t reach; /* the offset in the range up to which the thread's blocks need no attention */
    size_t spread;
    long to_warm; /* the bytes that are left of the warm-up */
    bool has_begun;
    size_t grown, shrunk; /* how far the thread's large blocks are from their low and high marks */
    long faults, collect_after, trim_after;
} thread;

APART void look_up_next(void) {
    next.malloc = dlsym(RTLD_NEXT, "malloc");
    next.calloc = dlsym(RTLD_NEXT, "calloc");
    next.realloc = dlsym(RTLD_NEXT, "realloc");
    next.malloc_usable_size = dlsym(RTLD_NEXT, "malloc_usable_size");
    next.syscall = dlsym(RTLD_NEXT, "syscall");
    next.prctl = dlsym(RTLD_NEXT, "prctl");
    WRITE(next.free, dlsym(RTLD_NEXT, "free"));
}

INLINE void find_next(void) {
    if (!LIKELY(READ(next.free))) look_up_next();
}

INLINE bool is_small(void *block) {
    size_t size = __atomic_load_n(&range_size, __ATOMIC_ACQUIRE);
    return (uintptr_t)block - range_start < size;
}

/* Neither heap can use what the other has freed. So when one grows, the other returns its unused
   pages to the system. */

static long nanoseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* This may take a twentieth of a thread's time at most. */
static void collect_small(void) {
    if (!READ(limit)) {
        thread.grown = 0;
        return;
    }
    long now = nanoseconds(CLOCK_MONOTONIC);
    /* A very large block cannot wait, since the program may ask for no other. */
    if (now < thread.collect_after && thread.grown < SLACK + READ(range_size) / 8) return;
    int error = errno;
    long began = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    mi_collect(true);
    thread.grown = 0;
    thread.collect_after = now + 20 * (nanoseconds(CLOCK_THREAD_CPUTIME_ID) - began);
    errno = error;
}

/* mimalloc calls this on its slow path. Page faults show that it is taking new memory. */
static slow_path_hook trim_large NAMED(trim);
static void trim_large(bool is_forced, unsigned long long count, void *unused) {
    if (thread.shrunk < SLACK) thread.faults = 0;
    if (thread.shrunk < SLACK || is_forced || !READ(limit)) return;
    long now = nanoseconds(CLOCK_MONOTONIC);
    struct rusage usage;
    if (now < thread.trim_after || getrusage(RUSAGE_THREAD, &usage)) return;
    thread.trim_after = now + BETWEEN_LOOKS;
    if (!thread.faults) thread.faults = usage.ru_minflt;
    if ((usage.ru_minflt - thread.faults) * PAGE < SLACK) return;
    int error = errno;
    malloc_trim(0);
    thread.shrunk = thread.faults = 0;
    errno = error;
}

INLINE size_t less(size_t total, size_t part) { return total > part ? total - part : 0; }

/* glibc keeps a block's size in the word before it, with a flag if the block is a mapping of its
   own. The size includes that word, and for a mapping one more. It never splits off under 32 bytes. */
enum { IS_MAPPED = 2, WORD = sizeof(size_t), SMALLEST_CHUNK = 32 };
INLINE size_t size_of_large(void *block) { return ((size_t *)block)[-1] & -ALIGNMENT; }
INLINE bool is_mapped(void *block) { return ((size_t *)block)[-1] & IS_MAPPED; }

INLINE bool has_grown_much(size_t size) {
    thread.shrunk = less(thread.shrunk, size);
    return (thread.grown += size) > SLACK;
}

INLINE void note_shrinking(size_t size) {
    thread.grown = less(thread.grown, size);
    thread.shrunk += size;
}

static bool is_limited(int resource) {
    struct rlimit allowed;
    return getrlimit(resource, &allowed) || allowed.rlim_cur != RLIM_INFINITY;
}

/* Doubles mimalloc's range. Under a limit on memory, the C library's heap goes further. */
static bool grow_range(void) {
    if (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA)) return false;
    size_t size = range_size ? range_size : FIRST_RANGE;
    char *wanted = (char *)range_start + range_size;
    int kind = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char *given = mmap(wanted, size, PROT_READ | PROT_WRITE, kind, -1, 0);
    if (given != wanted) {
        if (given != MAP_FAILED) munmap(given, size);
        return false;
    }
    madvise(given, size, MADV_NOHUGEPAGE);
    WRITE(range_size, range_size + size);
    return mi_manage_os_memory(given, size, false, false, true, -1);
}

/* Tries again after mimalloc has had no room, or before it has any. */
APART void *with_more_room(size_t size, void *outside, int error) NAMED(with_more_room);
APART void *with_more_room(size_t size, void *outside, int error) {
    void *block = NULL;
    if (outside) {
        mi_free(outside);
        WRITE(limit, 0);
    } else if (!__atomic_test_and_set(&is_growing, __ATOMIC_ACQUIRE)) {
        block = range_size ? mi_malloc_small(size) : NULL;
        if (!block && grow_range()) block = mi_malloc_small(size);
        if (!is_small(block)) {
            mi_free(block);
            block = NULL;
            WRITE(limit, 0);
        }
        __atomic_clear(&is_growing, __ATOMIC_RELEASE);
    }
    errno = error;
    return block ? block : next.malloc(size);
}

/* mimalloc would align a block of 8 bytes to 8 only. */
INLINE size_t rounded(size_t size) { return (size + ALIGNMENT - 1) & -ALIGNMENT; }

INLINE bool goes_to_mimalloc(size_t size) { return size - 1 < (thread.limit & READ(limit)); }

/* One call for a batch of pages costs far less than a fault for each. */
APART void *beyond_reach(size_t size, void *block, int error) NAMED(beyond_reach);
APART void *beyond_reach(size_t size, void *block, int error) {
    if (!is_small(block)) return with_more_room(size, block, error);
    size_t start = ((uintptr_t)block - range_start) & -BATCH;
    if (start == thread.reach && (thread.spread += BATCH) > BEFORE_BATCHES)
        madvise((char *)range_start + start, BATCH, POPULATE_WRITE);
    thread.reach = start + BATCH;
    errno = error;
    return block;
}

APART void *allocate_small(size_t size) NAMED(small);
APART void *allocate_small(size_t size) {
    int error = *thread.error;
    void *block = mi_malloc_small(size = rounded(size));
    if (LIKELY((uintptr_t)block - range_start < thread.reach)) return block;
    return beyond_reach(size, block, error);
}

static void leave_seat(void *unused) {
    thread.limit = 0;
    __atomic_sub_fetch(&seats_taken, 1, __ATOMIC_RELAXED);
}

/* The peak alone would not do, because a process inherits its parent's. */
static long kilobytes_in_use(void) {
    struct rusage usage;
    if (getrusage(RUSAGE_SELF, &usage)) return 0;
    long faulted = usage.ru_minflt * (PAGE >> 10);
    return faulted < usage.ru_maxrss ? faulted : usage.ru_maxrss;
}

static bool take_seat(void) {
    long number = __atomic_add_fetch(&seats_taken, 1, __ATOMIC_RELAXED) - FREE_SEATS;
    bool has_room = number <= 0 || number * KB_PER_SEAT < kilobytes_in_use();
    if (has_room && !pthread_setspecific(seat, &seat)) return true;
    leave_seat(NULL);
    return false;
}

/* Small blocks no longer hold the top of the C library's heap in place. A program that keeps taking
   and freeing a few hundred KB would then have it grow and shrink each time. Once glibc has freed a
   mapping, it keeps twice that much at the top, unless the program has set a limit of its own. */
static void keep_slack_at_the_top(void) {
    static bool is_done;
    if (!__atomic_test_and_set(&is_done, __ATOMIC_RELAXED)) next.free(next.malloc(SLACK / 2));
}

/* This is called at a thread's first small block, and again at the end of each warm-up. */
static void end_warm_up(void) {
    bool has_begun = thread.has_begun;
    thread.has_begun = true;
    thread.to_warm = __libc_single_threaded ? WARM_UP : WARM_UP_AMONG_THREADS;
    if (!has_begun || thread.limit || !__atomic_load_n(&limit, __ATOMIC_ACQUIRE)) return;
    int error = errno;
    void *first = take_seat() ? with_more_room(ALIGNMENT, NULL, error) : NULL;
    if (is_small(first)) {
        thread.error = &errno;
        thread.limit = SMALL;
        mi_free(first);
        keep_slack_at_the_top();
    } else if (first) {
        next.free(first);
        pthread_setspecific(seat, NULL);
        leave_seat(NULL);
    }
    errno = error;
}

/* Counts a block that goes to the C library, and returns whether `attend` must be called first. */
INLINE bool needs_attention(size_t size) {
    if (thread.limit) return has_grown_much(size);
    return (thread.to_warm -= size <= SMALL ? size + WARM_UP_PER_BLOCK : 0) <= 0;
}

APART void attend(void) NAMED(attend);
APART void attend(void) {
    find_next();
    thread.limit ? collect_small() : end_warm_up();
}

/* The functions that end in `slowly` are apart so that the usual paths need no stack frame. */
APART void *allocate_slowly(size_t size) NAMED(allocate_slowly);
APART void *allocate_slowly(size_t size) { return attend(), next.malloc(size); }

INLINE void *allocate_large(size_t size) {
    return LIKELY(!needs_attention(size)) ? next.malloc(size) : allocate_slowly(size);
}

INLINE void *allocate(size_t size) {
    return goes_to_mimalloc(size) ? allocate_small(size) : allocate_large(size);
}

INLINE void release_small(void *block) {
    if (LIKELY(!READ(is_stopped))) mi_free(block);
}

void *malloc(size_t size) { return allocate(size); }

APART void release_slowly(void *block) { find_next(), next.free(block); }

static void own_free(void *block) NAMED(free);
static void own_free(void *block) {
    if (is_small(block)) return release_small(block);
    if (!block) return;
    if (thread.limit) note_shrinking(size_of_large(block));
    void (*release)(void *) = READ(next.free);
    LIKELY(release) ? release(block) : release_slowly(block);
}

void *calloc(size_t count, size_t each) {
    size_t size;
    if (__builtin_mul_overflow(count, each, &size)) size = SIZE_MAX;
    if (LIKELY(goes_to_mimalloc(size))) {
        void *block = allocate_small(size);
        return block ? memset(block, 0, size) : NULL;
    }
    if (needs_attention(size)) attend();
    return next.calloc(count, each);
}

APART void *resize_small(void *block, size_t size) NAMED(resize_small);
APART void *resize_small(void *block, size_t size) {
    size_t had = mi_usable_size(block);
    if (size && size <= had && rounded(size) > had - had / 4) return block;
    void *moved = NULL;
    if (size) {
        /* The C library can often extend a block in place, which suits one that grows in steps. */
        bool is_creeping = had >= CREEPING && size - had <= had / 3;
        moved = is_creeping ? allocate_large(size) : allocate(size);
        if (!moved) return size <= had ? block : NULL;
        memcpy(moved, block, size < had ? size : had);
    }
    release_small(block);
    return moved;
}

APART void *resize_slowly(void *block, size_t size) { return attend(), next.realloc(block, size); }

INLINE void *resize_large(void *block, size_t size, size_t had) {
    if (size < had)
        note_shrinking(had - size);
    else if (needs_attention(size - had))
        return resize_slowly(block, size);
    return next.realloc(block, size);
}

/* glibc makes a system call for each page by which a mapping grows, and its cost depends on what
   else is mapped. So a mapping that grows in small steps gets spare pages, which stay untouched. */
APART void *resize_mapped(void *block, size_t size, size_t had) NAMED(resize_mapped);
APART void *resize_mapped(void *block, size_t size, size_t had) {
    size_t room = had - 2 * WORD, spare = had / 32 < SLACK ? had / 32 : SLACK;
    if (size <= room && room - size <= spare + PAGE && size) return block;
    if (size > room && size - room < spare && READ(limit)) {
        int error = errno;
        void *moved = resize_large(block, room + spare, had);
        if (moved) return moved;
        errno = error;
    }
    return resize_large(block, size, had);
}

static void *own_realloc(void *block, size_t size) NAMED(realloc);
static void *own_realloc(void *block, size_t size) {
    if (!block) return allocate(size);
    if (is_small(block)) return resize_small(block, size);
    if (!thread.limit) return resize_large(block, size, 0);
    size_t had = size_of_large(block);
    if (is_mapped(block)) return resize_mapped(block, size, had);
    bool stays = size && size <= had - WORD && had - WORD - size < SMALLEST_CHUNK;
    return stays ? block : resize_large(block, size, had);
}

static size_t own_usable_size(void *block) NAMED(size);
static size_t own_usable_size(void *block) {
    find_next();
    return is_small(block) ? mi_usable_size(block) : next.malloc_usable_size(block);
}

/* These three also have private names, whose addresses no other file can change. */
#define EXPORT(name, own) \
    extern __typeof__(name) name __attribute__((alias("smartcc_malloc_" #own)))
EXPORT(free, free);
EXPORT(realloc, realloc);
EXPORT(malloc_usable_size, size);

/* From here on, mimalloc takes no lock and makes no system call. Its blocks stay valid, and are
   not used again once they are freed. */
static void stop(void) {
    WRITE(is_stopped, true);
    if (__atomic_exchange_n(&limit, 0, __ATOMIC_SEQ_CST) && mi_version() >= VERSION_2_1)
        mi_option_set(PURGE_DELAY, -1);
}

/* Another thread may have been inside mimalloc, which has no handler for fork. */
static void after_fork(void) {
    if (!__libc_single_threaded) stop();
}

static bool prepares_a_filter(int option) {
    return option == PR_SET_SECCOMP || option == PR_SET_NO_NEW_PRIVS;
}

int prctl(int option, ...) {
    va_list rest;
    long given[4];
    va_start(rest, option);
    for (int i = 0; i < 4; i++) given[i] = va_arg(rest, long);
    va_end(rest);
    find_next();
    if (prepares_a_filter(option)) stop();
    return next.prctl(option, given[0], given[1], given[2], given[3]);
}

long syscall(long number, ...) {
    va_list rest;
    long given[6];
    va_start(rest, number);
    for (int i = 0; i < 6; i++) given[i] = va_arg(rest, long);
    va_end(rest);
    find_next();
    if (number == SYS_seccomp || (number == SYS_prctl && prepares_a_filter(given[0]))) stop();
    return next.syscall(number, given[0], given[1], given[2], given[3], given[4], given[5]);
}

/* A plug-in that is loaded with RTLD_DEEPBIND looks for free in the C library first, and so does
   dlsym with that library's handle. The C library's free would crash on a small block. So in this
   process's copy of its symbol table, each function that takes a block is replaced by ours. */

static const ElfW(Phdr) *segment_at(const struct dl_phdr_info *file, const void *address) {
    for (const ElfW(Phdr) *each = file->dlpi_phdr; each < file->dlpi_phdr + file->dlpi_phnum; each++)
        if (each->p_type == PT_LOAD &&
            (uintptr_t)address - file->dlpi_addr - each->p_vaddr < each->p_memsz)
            return each;
    return NULL;
}

static void *dynamic_table(const struct dl_phdr_info *file, long tag) {
    for (const ElfW(Phdr) *each = file->dlpi_phdr; each < file->dlpi_phdr + file->dlpi_phnum; each++)
        if (each->p_type == PT_DYNAMIC)
            for (ElfW(Dyn) *entry = (void *)(file->dlpi_addr + each->p_vaddr); entry->d_tag; entry++)
                if (entry->d_tag == tag && segment_at(file, (void *)entry->d_un.d_ptr))
                    return (void *)entry->d_un.d_ptr;
    return NULL;
}

static bool redirect_symbols(const struct dl_phdr_info *libc) {
    ElfW(Sym) *symbols = dynamic_table(libc, DT_SYMTAB);
    const uint32_t *hashes = dynamic_table(libc, DT_GNU_HASH);
    if (!symbols || !hashes) return false;
    /* The chain of the last bucket that is in use ends at the last symbol. */
    const uint32_t *buckets = hashes + 4 + 2 * hashes[2], *chains = buckets + hashes[0] - hashes[1];
    uint32_t last = 0;
    for (uint32_t i = hashes[0]; i-- && !last;) last = buckets[i];
    while (!(chains[last] & 1)) last++;

    char *start = (char *)((uintptr_t)symbols & -getauxval(AT_PAGESZ));
    size_t size = (char *)(symbols + last + 1) - start;
    int flags = segment_at(libc, symbols)->p_flags;
    int access = PROT_READ | (flags & PF_X ? PROT_EXEC : 0) | (flags & PF_W ? PROT_WRITE : 0);
    if (mprotect(start, size, access | PROT_WRITE)) return false;
    int count = 0;
    for (ElfW(Sym) *each = symbols + hashes[1]; each <= symbols + last; each++) {
        void *theirs = (void *)(libc->dlpi_addr + each->st_value);
        void *ours = theirs == next.free                 ? (void *)own_free
                     : theirs == next.realloc            ? (void *)own_realloc
                     : theirs == next.malloc_usable_size ? (void *)own_usable_size
                                                         : NULL;
        if (ours) each->st_value = (uintptr_t)ours - libc->dlpi_addr, count++;
    }
    mprotect(start, size, access);
    return count >= 3;
}

/* Ends the search at valgrind's library, or at the first that has any of the next functions. */
static int examine(struct dl_phdr_info *file, size_t size, void *unused) {
    void *family[] = {next.malloc, next.calloc, next.realloc, next.free, next.malloc_usable_size};
    int count = 0;
    for (int i = 0; i < 5; i++) count += segment_at(file, family[i]) != NULL;
    is_usable = count == 5 && strstr(file->dlpi_name, "/libc.so.6") && redirect_symbols(file);
    return count || strstr(file->dlpi_name, "/vgpreload_");
}

/* This runs before any library's constructor, which may load a plug-in. A version script can hide
   these functions from the libraries, which would then free small blocks with the C library. */
static void before_libraries(void) {
    int error = errno;
    find_next();
    if (dlsym(RTLD_DEFAULT, "free") == own_free && dlsym(RTLD_DEFAULT, "realloc") == own_realloc &&
        dlsym(RTLD_DEFAULT, "malloc_usable_size") == own_usable_size &&
        dlsym(RTLD_DEFAULT, "prctl") != next.prctl && dlsym(RTLD_DEFAULT, "syscall") != next.syscall)
        dl_iterate_phdr(examine, NULL);
    errno = error;
}

__attribute__((section(".preinit_array"), used)) static void (*entry)(void) = before_libraries;

#ifdef SMARTCC_LIBRARY
/* Packaging tools read this note, which is systemd's "ELF dlopen metadata". */
#define NOTE                                                                             \
    "[{\"priority\":\"recommended\",\"description\":\"smartcc: small blocks\",\"soname\":[\"" \
    SMARTCC_LIBRARY "\"]}]"
__attribute__((section(".note.dlopen"), aligned(4), used)) static const struct {
    ElfW(Nhdr) head;
    char owner[4], text[sizeof NOTE];
} note = {{4, sizeof NOTE, 0x407c0c0a}, "FDO", NOTE};
#endif

static bool is_set(const char *name) {
    const char *value = getenv(name);
    return value && *value && strcmp(value, "0");
}

/* Whoever asks for glibc's checks or settings expects them to hold for every block. */
static bool is_glibc_configured(void) {
    const char *tunables = getenv("GLIBC_TUNABLES");
    return is_set("MALLOC_PERTURB_") || is_set("MALLOC_CHECK_") ||
           (tunables && (strstr(tunables, "glibc.malloc.") || strstr(tunables, "glibc.mem.")));
}

static bool load(void) {
#ifdef SMARTCC_LIBRARY
    void *library = dlopen(SMARTCC_LIBRARY, RTLD_LAZY | RTLD_LOCAL | RTLD_DEEPBIND);
#define FIND(result, name, ...) &&(name = dlsym(library, #name))
    if (library MIMALLOC(FIND)) return true;
    dlerror();
    return false;
#else
    return true;
#endif
}

/* dlopen must wait until the C library is initialised. So this is called from _init, which leaves
   the program's list of constructors as it is. */
#ifdef __x86_64__
__asm__(".pushsection .init, \"ax\"; call smartcc_malloc_start; .popsection");
#else
__asm__(".pushsection .init, \"ax\"; bl smartcc_malloc_start; .popsection");
#endif

__attribute__((used)) static void smartcc_malloc_start(void) {
    int error = errno;
    if (is_usable && !is_stopped && !is_glibc_configured() && load() &&
        !pthread_key_create(&seat, leave_seat) && !pthread_atfork(NULL, NULL, after_fork)) {
        mi_option_set(LIMIT_OS_ALLOC, 1);
        mi_option_set(RESERVE, 0);
        mi_register_deferred_free(trim_large, NULL);
        /* This is far from both the program and its libraries, and as random as their places. */
        range_start = (uintptr_t)next.free / 4 * 3 & -(uintptr_t)RANGE_ALIGNMENT;
        WRITE(limit, SMALL);
    }
    errno = error;
}
