/* Prints whether each call enters the function that the loader finds, or takes a fast path.

   The processor's trap flag shows every instruction that a call runs, so nothing is timed. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fenv.h>
#include <locale.h>
#include <printf.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <wchar.h>

#define CHECK(fact) if (!(fact)) fputs("not so: " #fact "\n", stderr), exit(1)
#if __GLIBC_PREREQ(2, 38)
#define VERSIONED(name) "__isoc23_" name
#define STRTOL "__isoc23_strtol"
#else
#define VERSIONED(name) "__isoc99_" name
#define STRTOL "strtol"
#endif
enum { TRAP_FLAG = 0x100 };

static void *volatile watched[2];
static volatile int is_watching, has_entered;
static const char *volatile number = "2.5", *volatile format = "%d %g";
static char text[64];
static FILE *file;

static void step(int signal, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    void *place = (void *)registers[REG_RIP];
    has_entered |= place == watched[0] || place == watched[1];
    registers[REG_EFL] &= ~TRAP_FLAG;
    registers[REG_EFL] |= is_watching && !has_entered ? TRAP_FLAG : 0;
}

/* The call is made once beforehand, so that what it does only at first is not stepped through. */
#define SHOW(label, name, fallback, fact)                                                          \
    do {                                                                                           \
        watched[0] = dlsym(RTLD_DEFAULT, name), watched[1] = dlsym(RTLD_DEFAULT, fallback);        \
        CHECK(fact);                                                                               \
        has_entered = 0, is_watching = 1;                                                          \
        raise(SIGTRAP);                                                                            \
        volatile int holds = (fact);                                                               \
        is_watching = 0;                                                                           \
        CHECK(holds);                                                                              \
        if (!has_entered)                                                                          \
            fputs(" " label, stdout);                                                              \
    } while (0)

static void show_fast_calls(const char *when) {
    int whole;
    fputs(when, stdout);
    SHOW("strtod", "strtod", "strtod", strtod(number, NULL) >= 2);
    SHOW("strtol", STRTOL, STRTOL, strtol(number, NULL, 10) == 2);
    SHOW("sscanf", VERSIONED("sscanf"), VERSIONED("vsscanf"), sscanf(number, "%d", &whole) == 1);
    SHOW("strcmp", "strcmp", "strcmp", strcmp(number, format) > 0);
#ifdef _FORTIFY_SOURCE
    SHOW("snprintf", "__snprintf_chk", "__vsnprintf_chk", snprintf(text, 64, format, 1, 2.5) == 5);
    SHOW("fprintf", "__fprintf_chk", "__vfprintf_chk", fprintf(file, format, 1, 2.5) == 5);
#else
    SHOW("snprintf", "snprintf", "vsnprintf", snprintf(text, 64, format, 1, 2.5) == 5);
    SHOW("fprintf", "fprintf", "vfprintf", fprintf(file, format, 1, 2.5) == 5);
#endif
    puts("");
}

static int print_mark(FILE *stream, const struct printf_info *info, const void *const *values) {
    return fputc('?', stream) != EOF;
}

static int take_int(const struct printf_info *info, size_t count, int *types, int *sizes) {
    return types[0] = PA_INT, 1;
}

static void *print_lines(void *letter) {
    for (int line = 0; line < 20000; line++)
        fprintf(file, "%s%s%s\n", (char *)letter, (char *)letter, (char *)letter);
    return NULL;
}

static void check_streams(void) {
    pthread_t other;
    file = tmpfile();
    pthread_create(&other, NULL, print_lines, "a");
    print_lines("b");
    pthread_join(other, NULL);
    CHECK(ftell(file) == 2 * 20000 * 4);
    for (rewind(file); fgets(text, sizeof text, file);)
        CHECK(!strcmp(text, "aaa\n") || !strcmp(text, "bbb\n"));

    FILE *fresh = tmpfile(), *wide = tmpfile();
    CHECK(fprintf(fresh, format, 1, 2.5) == 5 && fwide(fresh, 0) < 0);
    CHECK(fputws(L"wide", wide) >= 0 && fflush(wide) == 0 && fprintf(wide, format, 1, 2.5) == -1);
}

int conditions(const char *task) {
    volatile double third = 1, divisor = 3;
    third /= divisor; /* which raises FE_INEXACT, as in any program that computes */
    if (!strcmp(task, "overflow")) {
        static char small[5];
        return sprintf(small, format, 1, 2.5);
    }
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO}, NULL);
    file = tmpfile();
    show_fast_calls("at first:");
    if (strcmp(task, "all"))
        return 0;
    fesetround(FE_UPWARD);
    show_fast_calls("rounding up:");
    fesetround(FE_TONEAREST);
    CHECK(setlocale(LC_NUMERIC, "comma"));
    show_fast_calls("with a comma:");
    setlocale(LC_NUMERIC, "C");
    check_streams();
    file = tmpfile();
    show_fast_calls("with threads:");
    int (*add_handler)(int, printf_function, printf_arginfo_size_function);
    *(void **)&add_handler = dlsym(RTLD_DEFAULT, "register_printf_specifier");
    add_handler('d', print_mark, take_int);
    show_fast_calls("with a handler:");
    return text[0] != '?';
}
