/* What the fast paths for C library functions share. They are for glibc on x86-64.

   The linker's --wrap sends a file's calls of NAME to __wrap_NAME, and __real_NAME is whatever the
   loader finds under NAME. A fast path either does all that glibc would do, or does nothing and
   calls that function. smartcc/link/fast_paths.py compiles a source once for each group of
   functions, with -DWRAP_NAME and -DGROUP=NAME for the group's first name. */

#define _GNU_SOURCE
#include <langinfo.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#if !defined __GLIBC__ || defined __UCLIBC__ || !defined __x86_64__ || !defined __LP64__
#error "they are written for glibc on x86-64"
#endif

#define HIDDEN __attribute__((visibility("hidden")))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)

/* glibc's code lies between these two symbols, which programs have no use for. A function that is
   outside them is a preloaded one, a sanitizer's or the program's own. If a later glibc has another
   layout, all of its functions are outside, and no fast path is taken. */
extern const char GLIBC_START[] __asm__("gnu_get_libc_release");
extern const char GLIBC_END[] __asm__("_libc_intl_domainname");
#define IS_GLIBCS(function)                                                                        \
    LIKELY((uintptr_t)(function) >= (uintptr_t)GLIBC_START &&                                      \
           (uintptr_t)(function) < (uintptr_t)GLIBC_END)

/* Defines the wrapper of a variadic function. It jumps to __smartcc_NAME if both the function and
   its va_list form, which is the fallback, are glibc's. Otherwise it jumps to the real function
   with the arguments untouched, which C cannot do. */
#define UNLESS_GLIBCS(name)                                                                        \
    "mov __real_" #name "@GOTPCREL(%rip), %r11\n"                                                  \
    "cmp gnu_get_libc_release@GOTPCREL(%rip), %r11; jb 1f\n"                                       \
    "cmp _libc_intl_domainname@GOTPCREL(%rip), %r11; jae 1f\n"
#define WRAP_VARIADIC(name, with_list)                                                             \
    __asm__(".pushsection .text; .p2align 4\n"                                                     \
            ".globl __wrap_" #name "; .hidden __wrap_" #name "; .type __wrap_" #name ", @function\n" \
            "__wrap_" #name ": .cfi_startproc; endbr64\n"                                          \
            UNLESS_GLIBCS(name) UNLESS_GLIBCS(with_list)                                           \
            "jmp __smartcc_" #name "\n"                                                            \
            "1: jmp *__real_" #name "@GOTPCREL(%rip)\n"                                            \
            ".cfi_endproc; .size __wrap_" #name ", . - __wrap_" #name "; .popsection")

/* This is va_copy, a field at a time. va_copy reads several at once, and so has to wait for the
   separate stores of va_start. */
static inline void copy_arguments(va_list copy, va_list arguments) {
    volatile __typeof__(*arguments) *original = arguments;
    copy->gp_offset = original->gp_offset;
    copy->fp_offset = original->fp_offset;
    copy->overflow_arg_area = original->overflow_arg_area;
    copy->reg_save_area = original->reg_save_area;
}

static inline bool is_digit(char letter) { return (unsigned char)(letter - '0') < 10; }

/* These are white space in every locale. */
static inline bool is_space(char letter) {
    return letter == ' ' || (unsigned char)(letter - '\t') <= '\r' - '\t';
}

/* Reads a decimal integer as strtol does and returns its end, or NULL to leave it to glibc. */
static inline const char *read_integer(const char *text, uint64_t *value) {
    enum { SAFE_DIGITS = 18 }; /* so many cannot overflow */
    while (is_space(*text))
        text++;
    bool is_negative = *text == '-';
    const char *start = text += is_negative || *text == '+';
    uint64_t size = 0;
    for (; is_digit(*text); text++)
        size = 10 * size + (uint64_t)(*text - '0');
    *value = is_negative ? -size : size;
    return text == start || text - start > SAFE_DIGITS ? NULL : text;
}

/* Whether this thread's decimal point is ".", it rounds to nearest, and no float operation traps.
   glibc takes the rounding mode from the x87 unit, and libstdc++ computes with SSE. */
static inline bool has_plain_floats(unsigned sse_state) {
    enum { X87_ROUNDING = 0xc00, SSE_ROUNDING = 0x6000, SSE_TRAPS_OFF = 0x1f80 };
    unsigned short x87_state;
    __asm__ volatile("fnstcw %0" : "=m"(x87_state));
    const char *point = nl_langinfo(RADIXCHAR);
    return !(x87_state & X87_ROUNDING) &&
           (sse_state & (SSE_ROUNDING | SSE_TRAPS_OFF)) == SSE_TRAPS_OFF && point[0] == '.' &&
           !point[1];
}

/* libstdc++'s from_chars and to_chars for double. smartcc takes them from libstdc++.a and gives them
   these names, so that they cannot clash with a C++ program's own. */
struct converted {
    char *end;
    int error;
};
enum notation { SCIENTIFIC = 1, FIXED = 2, GENERAL = 3 };
HIDDEN struct converted __smartcc_from_chars(const char *, const char *, double *, enum notation);
HIDDEN struct converted __smartcc_to_chars(char *, char *, double, enum notation, int precision);

/* Reads a decimal number as strtod does and returns its end, or returns NULL to leave it to glibc. */
HIDDEN const char *__smartcc_read_double(const char *text, double *value);

/* Formats into `text`, without a final zero. Returns the length, or -1 to leave the call to glibc.
   `target` is where the caller will copy the text, which must not overlap what was read. */
enum { FORMAT_ROOM = 512 };
HIDDEN int __smartcc_format(char text[FORMAT_ROOM], const char *target, const char *format,
                            va_list arguments);

/* Scans as vsscanf does if the whole format matches. Otherwise it stores nothing and returns -1. */
HIDDEN int __smartcc_scan(const char *text, const char *format, va_list arguments);
