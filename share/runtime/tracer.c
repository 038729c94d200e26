/* Counts what a program does as it runs, in terms that hold on any processor.
 *
 * gcc's sanitizer options make each block, comparison, load and store call in here. Only some
 * bursts of blocks are looked at. At exit, the counts are appended to the file SMARTCC_TRACE as one
 * line, in the order that smartcc/tuning/tracing.py reads. Threads may lose counts, nothing worse.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { BURST = 1 << 16, PERIOD = 8 * BURST, SLOTS = 1 << 16 };
enum {
    BLOCKS, LOADS, STORES, COMPARISONS, FLOAT_COMPARISONS, SWITCHES,
    SURPRISES,                       /* wrong guesses of the next block, from 1, 4 and 12 before */
    WIDTHS = SURPRISES + 3,          /* 1, 2, 4, 8 or more bytes */
    OWN_STRIDES = WIDTHS + 4,        /* from the same instruction's last address */
    STRIDES = OWN_STRIDES + 6,       /* from the last address of all */
    REUSES = STRIDES + 6,            /* accesses since a cache line's last */
    CODE_SET = REUSES + 6, LINE_SET, PAGE_SET, COUNTS
};

static uint64_t counts[COUNTS], blocks, accesses, history, last_address;
static uint64_t last_of_instruction[SLOTS], last_use[4 * SLOTS];
static uint16_t guesses[3][SLOTS];
static uint8_t seen[3][16 * SLOTS];
static int looking;

static uint64_t hash(uint64_t value, int bits) { return value * 0x9e3779b97f4a7c15u >> (64 - bits); }

static void note_member(int set, uint64_t value) {
    uint8_t *mark = &seen[set - CODE_SET][hash(value, 20)];
    counts[set] += !*mark;
    *mark = 1;
}

/* 0, then up to 8, 64, 512 and 4096, then more. */
static int size_class(int64_t value) {
    int class = value != 0;
    for (int64_t bound = 8; class && class < 5 && llabs(value) > bound; bound *= 8) class++;
    return class;
}

void __sanitizer_cov_trace_pc(void) {
    static const uint64_t masks[] = {0x1f, 0xfffff, 0xfffffffffffffff};
    if (!(looking = blocks++ % PERIOD < BURST)) return;
    uint64_t block = (uintptr_t)__builtin_return_address(0);
    for (int length = 0; length < 3; length++) {
        uint16_t *guess = &guesses[length][hash(history & masks[length], 16)];
        counts[SURPRISES + length] += *guess != (uint16_t)block;
        *guess = (uint16_t)block;
    }
    history = history << 5 | hash(block, 5);
    counts[BLOCKS]++;
    note_member(CODE_SET, block);
}

static void note_access(int kind, uint64_t address, size_t size, void *instruction) {
    uint64_t *own = &last_of_instruction[hash((uintptr_t)instruction, 16)];
    uint64_t *use = &last_use[hash(address >> 6, 18)];
    counts[kind]++;
    counts[WIDTHS + (size > 1) + (size > 2) + (size > 4)]++;
    counts[OWN_STRIDES + size_class(address - *own)]++;
    counts[STRIDES + size_class(address - last_address)]++;
    counts[REUSES + (*use ? size_class(accesses - *use) : 5)]++;
    *own = last_address = address;
    *use = ++accesses;
    note_member(LINE_SET, address >> 6);
    note_member(PAGE_SET, address >> 12);
}

#define ACCESS(name, kind, size, ...)                                         \
    void __asan_##name##_noabort(uintptr_t address __VA_ARGS__) {             \
        if (looking) note_access(kind, address, size, __builtin_return_address(0)); \
    }
#define OF_SIZE(size) ACCESS(load##size, LOADS, size, ) ACCESS(store##size, STORES, size, )
OF_SIZE(1) OF_SIZE(2) OF_SIZE(4) OF_SIZE(8) OF_SIZE(16)
ACCESS(loadN, LOADS, size, , size_t size) ACCESS(storeN, STORES, size, , size_t size)

#define EVENT(name, kind) void __sanitizer_cov_trace_##name(void) { counts[kind] += looking; }
#define COMPARISON(size) EVENT(cmp##size, COMPARISONS) EVENT(const_cmp##size, COMPARISONS)
COMPARISON(1) COMPARISON(2) COMPARISON(4) COMPARISON(8)
EVENT(cmpf, FLOAT_COMPARISONS) EVENT(cmpd, FLOAT_COMPARISONS) EVENT(switch, SWITCHES)

void __asan_handle_no_return(void) {}
void __asan_before_dynamic_init(void) {}
void __asan_after_dynamic_init(void) {}

__attribute__((destructor)) static void write_counts(void) {
    const char *path = getenv("SMARTCC_TRACE");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (!file) return;
    for (int index = 0; index < COUNTS; index++)
        fprintf(file, "%llu%c", (unsigned long long)counts[index], index + 1 < COUNTS ? ' ' : '\n');
    fclose(file);
}
