/* The fast paths of the printf family, with the forms that _FORTIFY_SOURCE calls.

   A fortified call that would abort is left to glibc. So are %n and positional arguments, which are
   all that its `flag` concerns. */

#include "fast_paths.h"

/* The flag is from glibc 2.32, which a file must not come to need. Without it, streams are always
   locked. The count below then goes by the thread's control block, where an error costs only time. */
#if __has_include(<sys/single_threaded.h>) && !defined FOR_OLDER_GLIBC
#include <sys/single_threaded.h>
static inline bool seems_alone(void) { return __libc_single_threaded; }
#else
#define __libc_single_threaded false
static inline bool seems_alone(void) {
    int has_threads;
    __asm__ volatile("movl %%fs:0x18, %0" : "=r"(has_threads));
    return !has_threads;
}
#endif

/* A failed attempt costs up to a tenth of glibc's time. So after many failures in a row, as with a
   loop that prints long doubles, the next calls make none. Threads would contend for the count, so
   it is kept only while there is one. */
enum { MOST_FAILURES = 32, SKIPPED_CALLS = 1024 };
static unsigned failures;

static inline bool is_worth_trying(void) {
    if (LIKELY(failures < MOST_FAILURES) || !seems_alone())
        return true;
    if (++failures >= MOST_FAILURES + SKIPPED_CALLS)
        failures = 0;
    return false;
}

static inline int counted(int length) {
    if (seems_alone())
        failures = length < 0 ? failures + 1 : 0;
    return length;
}

static inline int formatted(char *text, const char *target, const char *format, va_list arguments) {
    va_list copy;
    copy_arguments(copy, arguments);
    return __smartcc_format(text, target, format, copy);
}

/* Prints at most `limit` bytes as vsnprintf does. Returns -1 if the text needs over `size`. */
static inline int to_string(char *target, size_t limit, size_t size, const char *format,
                            va_list arguments) {
    char text[FORMAT_ROOM];
    int length = formatted(text, target, format, arguments);
    if (length < 0 || (size_t)length >= size)
        return -1;
    if (limit) {
        size_t kept = (size_t)length < limit ? (size_t)length : limit - 1;
        memcpy(target, text, kept);
        target[kept] = '\0';
    }
    return length;
}

/* Prints into the buffer of a fully buffered stream of bytes, as the putc_unlocked of glibc's headers
   does. Text that would fill the buffer is left to glibc, so a file gets the same writes. */
static inline int to_stream(FILE *stream, const char *format, va_list arguments) {
    enum { UNBUFFERED = 0x2, NO_WRITES = 0x8, LINE_BUFFERED = 0x200, CALLER_LOCKS = 0x8000 };
    bool locks = !__libc_single_threaded && !(stream->_flags & CALLER_LOCKS);
    if (locks)
        flockfile(stream);
    int length = -1;
    if (stream->_mode < 0 && !(stream->_flags & (UNBUFFERED | NO_WRITES | LINE_BUFFERED)) &&
        stream->_IO_write_ptr < stream->_IO_write_end) {
        char text[FORMAT_ROOM];
        length = formatted(text, stream->_IO_write_ptr, format, arguments);
        if (length >= 0 && length < stream->_IO_write_end - stream->_IO_write_ptr) {
            memcpy(stream->_IO_write_ptr, text, (size_t)length);
            stream->_IO_write_ptr += length;
        } else {
            length = -1;
        }
    }
    if (locks)
        funlockfile(stream);
    return length;
}

/* `parameters` and `names` are what comes before the format, each with its comma. */
#define LIST(...) __VA_ARGS__
#define WRAP(name, with_list, parameters, names, attempt)                                          \
    int __real_##with_list(LIST parameters const char *, va_list);                                 \
                                                                                                   \
    HIDDEN int __wrap_##with_list(LIST parameters const char *format, va_list arguments) {         \
        int length = IS_GLIBCS(__real_##with_list) && is_worth_trying() ? counted(attempt) : -1;   \
        return length < 0 ? __real_##with_list(LIST names format, arguments) : length;             \
    }                                                                                              \
                                                                                                   \
    HIDDEN int __smartcc_##name(LIST parameters const char *format, ...) {                         \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        int length = __wrap_##with_list(LIST names format, arguments);                             \
        va_end(arguments);                                                                         \
        return length;                                                                             \
    }                                                                                              \
    WRAP_VARIADIC(name, with_list)

#if defined WRAP_sprintf
WRAP(sprintf, vsprintf, (char *target, ), (target, ),
     to_string(target, SIZE_MAX, SIZE_MAX, format, arguments));
#elif defined WRAP___sprintf_chk
WRAP(__sprintf_chk, __vsprintf_chk, (char *target, int flag, size_t size, ), (target, flag, size, ),
     to_string(target, SIZE_MAX, size, format, arguments));
#elif defined WRAP_snprintf
WRAP(snprintf, vsnprintf, (char *target, size_t limit, ), (target, limit, ),
     to_string(target, limit, SIZE_MAX, format, arguments));
#elif defined WRAP___snprintf_chk
WRAP(__snprintf_chk, __vsnprintf_chk, (char *target, size_t limit, int flag, size_t size, ),
     (target, limit, flag, size, ),
     limit <= size ? to_string(target, limit, SIZE_MAX, format, arguments) : -1);
#elif defined WRAP_fprintf
WRAP(fprintf, vfprintf, (FILE * stream, ), (stream, ), to_stream(stream, format, arguments));
#elif defined WRAP___fprintf_chk
WRAP(__fprintf_chk, __vfprintf_chk, (FILE * stream, int flag, ), (stream, flag, ),
     to_stream(stream, format, arguments));
#elif defined WRAP_printf
WRAP(printf, vprintf, (), (), to_stream(stdout, format, arguments));
#elif defined WRAP___printf_chk
WRAP(__printf_chk, __vprintf_chk, (int flag, ), (flag, ), to_stream(stdout, format, arguments));
#endif
