/* Compares the fast paths with glibc on seeded random cases.

   compare(seed, rounds) makes each call twice: by name, which the link redirects, and through
   dlsym, which it does not. It prints each difference, and returns how many there were. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <locale.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define COUNT(list) (sizeof(list) / sizeof *(list))
#define ONE_OF(...) ((const char *[]){__VA_ARGS__})[below(COUNT(((const char *[]){__VA_ARGS__})))]
#if __GLIBC_PREREQ(2, 38)
#define SSCANF "__isoc23_sscanf"
#define VERSIONED(name) "__isoc23_" name
#else
#define SSCANF "__isoc99_sscanf"
#define VERSIONED(name) name
#endif
enum { PAGE = 4096, SIZE = 700 };

static uint64_t state;
static int differences;
static volatile double third, divisor;
static char *page_ends[2];
static double (*their_strtod)(const char *, char **);
static long (*their_strtol)(const char *, char **, int);
static unsigned long long (*their_strtoull)(const char *, char **, int);
static int (*their_sscanf)(const char *, const char *, ...);
static int (*their_snprintf)(char *, size_t, const char *, ...);
static int (*their_sprintf)(char *, const char *, ...);
static int (*their_fprintf)(FILE *, const char *, ...);
static int (*their_strcmp)(const char *, const char *);

static uint64_t next(void) {
    uint64_t mixed = state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

static unsigned below(unsigned limit) { return next() % limit; }

static uint64_t any_integer(void) {
    uint64_t size = below(4) ? next() >> below(64) : (1ull << below(64)) - below(2);
    return below(3) ? size : -size;
}

static double any_double(void) {
    static const double scales[] = {1, 2, 8, 10, 100, 1024, 1e3, 1e5, 1e9, 1e15, 1e22, 1e-7, 1e-15};
    static const double special[] = {0.0, -0.0, 1 / 0.0, -1 / 0.0, 0 / 0.0, 5e-324, 0x1p-1022, 9.5};
    union { uint64_t bits; double value; } any = {next()};
    switch (below(16)) {
    case 0: return special[below(COUNT(special))];
    case 1: case 2: return any.value;
    case 3: return scales[below(COUNT(scales))] * (1 - 1 / scales[below(COUNT(scales))] / 2);
    default: return (double)(int64_t)any_integer() / scales[below(COUNT(scales))];
    }
}

static char *add_letters(char *to, const char *letters, unsigned count) {
    while (count--)
        *to++ = letters[below(strlen(letters))];
    *to = '\0';
    return to;
}

static char *add_number(char *to) {
    to = stpcpy(to, below(4) ? "" : ONE_OF(" ", "\t\n", "-", "+", " +", "+-", "-+", "- ", "\xa0"));
    switch (below(8)) {
    case 0: return add_letters(to, "0011223456789..,eE+-xXpinfa ", below(8));
    case 1: return to + their_sprintf(to, "%.*g", 1 + below(25), any_double());
    case 2: /* This is halfway between two doubles, or next to that. */
        return to + their_sprintf(to, "%.*Le", 15 + below(30),
                                  (long double)(next() | 1ull << 63 | 0x7ff) - 0x3ff);
    case 3: return to + their_sprintf(to, "%lu", any_integer());
    }
    to = add_letters(to, "00123456789", below(below(8) ? 8 : 50));
    if (below(3))
        to = add_letters(stpcpy(to, below(8) ? "." : ","), "00123456789", below(below(8) ? 8 : 50));
    if (!below(3))
        to = add_letters(stpcpy(to, ONE_OF("e", "E", "e-", "e+")), "0123459", below(4));
    return to;
}

/* Returns a copy of the text whose final zero is the last readable byte. */
static const char *at_page_end(int page, const char *text) {
    return strcpy(page_ends[page] - strlen(text) - 1, text);
}

struct outcome {
    long result;
    int error, raised;
    union { char text[SIZE]; double value; uint64_t fields[4]; };
};
static struct outcome ours, theirs;

#define RUN(recorded, call)                                                                        \
    do {                                                                                           \
        struct outcome *it = &recorded;                                                            \
        memset(it, '?', sizeof *it);                                                               \
        feclearexcept(FE_ALL_EXCEPT);                                                              \
        third = 1 / divisor; /* which may raise FE_INEXACT */                                      \
        errno = EDOM;                                                                              \
        it->result = (call);                                                                       \
        it->error = errno;                                                                         \
        it->raised = fetestexcept(FE_ALL_EXCEPT);                                                  \
    } while (0)

static void expect(int is_same, const char *name, const char *first, const char *second) {
    if (!is_same && differences++ < 20)
        their_fprintf(stdout, "%s [%s] [%s]: %ld [%.60s] %d %d, but %ld [%.60s] %d %d\n", name,
                      first, second, ours.result, ours.text, ours.error, ours.raised, theirs.result,
                      theirs.text, theirs.error, theirs.raised);
}

#define COMPARE(name, first, second, ...)                                                          \
    do {                                                                                           \
        RUN(ours, name(__VA_ARGS__));                                                              \
        RUN(theirs, their_##name(__VA_ARGS__));                                                    \
        expect(!memcmp(&ours, &theirs, sizeof ours), #name, first, second);                        \
    } while (0)

static void compare_numbers(void) {
    char made[SIZE], *end;
    strcpy(add_number(made), ONE_OF("", "", ",", " ", "e", "x", ".", "f"));
    const char *text = at_page_end(0, made);
    RUN(ours, (it->value = strtod(text, &end), end - text));
    RUN(theirs, (it->value = their_strtod(text, &end), end - text));
    expect(!memcmp(&ours, &theirs, sizeof ours), "strtod", text, "");
    int base = below(2) ? 10 : (int[]){0, 0, 1, 8, 16}[below(5)];
    COMPARE(strtol, text, "", text, (char **)it->fields, base);
    COMPARE(strtoull, text, "", text, base ? (char **)it->fields : NULL, base);
}

static void compare_sscanf(void) {
    char made[SIZE] = "", format[SIZE] = "", *to = made;
    for (unsigned fields = 1 + below(4); fields--;) {
        const char *between = ONE_OF("", "", " ", " ", ",", ", ", " ;", "x", "\xa0");
        strcat(strcat(format, between),
               below(8) ? ONE_OF("%d", "%u", "%ld", "%llu", "%lf", "%lg", "%le", "%n", "%ln")
                        : ONE_OF("%f", "%3d", "%*d", "%x", "%i", "%hd", "%%", "%c", "%*llf", " "));
        to = stpcpy(to, below(8) ? between : ONE_OF("", "  ", ";"));
        to = below(8) ? add_number(to) : to;
    }
    const char *text = at_page_end(0, made);
    COMPARE(sscanf, text, format, text, format, it->fields, it->fields + 1, it->fields + 2,
            it->fields + 3);
}

/* Adds a conversion for an argument of this kind, which takes two more for "*.*". */
static void add_conversion(char *format, char kind) {
    char *to = add_letters(strchr(format, 0), "ab: \xc3\xa9", below(below(200) ? 4 : 600));
    to = stpcpy(to, below(16) ? "%" : "%%%");
    to = add_letters(to, below(16) ? "-+ 0#" : "-+ 0'I", below(2) ? 0 : below(4));
    if (kind == '*') {
        to = stpcpy(to, "*.*");
    } else {
        to = stpcpy(to, below(2) ? "" : ONE_OF("1", "2", "5", "8", "17", "30", "509"));
        to = stpcpy(to, below(2) ? "" : ONE_OF(".", ".0", ".1", ".2", ".3", ".9", ".14", ".15",
                                               ".16", ".17", ".25", ".48", ".60"));
    }
    if (kind == 's')
        strcpy(to, "s");
    else if (kind == 'f' || (kind == '*' && below(2)))
        add_letters(stpcpy(to, below(8) ? "" : "l"), "eEfFgGgggfffa", 1);
    else if (below(8))
        add_letters(stpcpy(to, ONE_OF("", "", "l", "ll", "h", "hh", "z", "j", "t")), "ddiuxXo", 1);
    else
        add_letters(to, "ccp", 1);
}

static void compare_printf(FILE *our_stream, FILE *their_stream) {
    static char format[5 * SIZE];
    char made[SIZE];
    add_letters(made, "abc %\xc3\xa9", below(below(50) ? 20 : 600));
    const char *text = below(50) ? at_page_end(0, made) : NULL;
    format[0] = '\0';
    for (const char *kind = ONE_OF("s", "f", "f", "sd", "sdf", "sdf*"); *kind; kind++)
        add_conversion(format, *kind);
    /* Integers and floats are passed in separate registers, so a format may leave either out. */
#define ARGUMENTS format, text, first, real, width, precision, second, other_real
    uint64_t first = any_integer(), second = any_integer();
    int width = (int)below(40) - 20, precision = (int)below(24) - 3;
    double real = any_double(), other_real = any_double();
    size_t limit = below(2) ? SIZE : below(30);
    COMPARE(snprintf, format, "", it->text, limit, ARGUMENTS);
    if (theirs.result < SIZE)
        COMPARE(sprintf, format, "", it->text, ARGUMENTS);
    RUN(ours, fprintf(our_stream, ARGUMENTS));
    RUN(theirs, their_fprintf(their_stream, ARGUMENTS));
    expect(!memcmp(&ours, &theirs, sizeof ours), "fprintf", format, "");
}

/* Programs append to a string in this way, although C does not allow it. */
static void compare_overlaps(void) {
    const char *format = ONE_OF("%s-%d", "x%s%d", "%.2s%5d");
    unsigned from = below(8), to = below(8);
#define INSIDE strncpy(it->text + from, "abc", 40)
    COMPARE(snprintf, format, "in place", it->text + to, 20, format, INSIDE, 7);
#ifndef _FORTIFY_SOURCE /* the fortified sprintf first clears its target, unlike their_sprintf */
    COMPARE(sprintf, format, "in place", it->text + to, format, INSIDE, 7);
#endif
}

static void compare_strings(void) {
    char made[2][8];
    add_letters(made[0], "aab\xff", below(5));
    add_letters(made[1], "aab\xff", below(5));
    const char *left = at_page_end(0, made[0]), *right = at_page_end(1, made[1]);
    COMPARE(strcmp, left, right, left, right);
}

/* A stream's writes are summed up with their sizes, so two streams agree only if each write does. */
static ssize_t digest(void *sum, const char *bytes, size_t size) {
    for (size_t at = 0; at < size; at++)
        *(uint64_t *)sum = *(uint64_t *)sum * 1000003 + (unsigned char)bytes[at] + size;
    return (ssize_t)size;
}

static void *idle(void *nothing) { return nothing; }

int compare(uint64_t seed, long rounds, const char *other_locale) {
#define FIND(name, symbol) *(void **)&their_##name = dlsym(RTLD_DEFAULT, symbol)
    FIND(strtod, "strtod"), FIND(sscanf, SSCANF), FIND(strcmp, "strcmp");
    FIND(strtol, VERSIONED("strtol")), FIND(strtoull, VERSIONED("strtoull"));
    FIND(snprintf, "snprintf"), FIND(sprintf, "sprintf"), FIND(fprintf, "fprintf");
    for (int page = 0; page < 2; page++) {
        char *start = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
        mprotect(page_ends[page] = start + PAGE, PAGE, PROT_NONE);
    }
    locale_t other = newlocale(LC_NUMERIC_MASK, other_locale, NULL);
    expect(other != NULL, "newlocale", other_locale, "");
    /* With one thread, printf pauses its attempts after many failures, so half has a second. */
    pthread_t second;
    state = seed;
    for (long batch = 0; batch < rounds / 100; batch++) {
        if (batch == rounds / 200)
            pthread_create(&second, NULL, idle, NULL), pthread_join(second, NULL);
        fesetround(below(8) ? FE_TONEAREST : (int[]){FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}[below(3)]);
        uselocale(below(8) ? LC_GLOBAL_LOCALE : other);
        uint64_t sums[2] = {0, 0};
        FILE *streams[2];
        int buffering = below(4) ? _IOFBF : below(2) ? _IOLBF : _IONBF;
        for (int each = 0; each < 2; each++) {
            streams[each] = fopencookie(sums + each, "w", (cookie_io_functions_t){.write = digest});
            setvbuf(streams[each], NULL, buffering, 0);
        }
        for (int round = 0; round < 100; round++) {
            divisor = below(4) ? 3 : 1;
            compare_numbers(), compare_sscanf(), compare_strings(), compare_overlaps();
            compare_printf(streams[0], streams[1]);
            if (!below(20))
                fprintf(streams[0], "%d\n", round), their_fprintf(streams[1], "%d\n", round);
        }
        fclose(streams[0]), fclose(streams[1]);
        expect(sums[0] == sums[1], "the writes of fprintf", "", "");
    }
    return differences;
}
