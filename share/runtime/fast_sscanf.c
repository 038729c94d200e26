/* The fast paths of sscanf and vsscanf. Their three versions differ only in %a, %b and %i. */

#include "fast_paths.h"

#define WRAP(name, with_list)                                                                      \
    int __real_##with_list(const char *, const char *, va_list);                                   \
                                                                                                   \
    HIDDEN int __wrap_##with_list(const char *text, const char *format, va_list arguments) {       \
        va_list copy;                                                                              \
        copy_arguments(copy, arguments);                                                           \
        int count = IS_GLIBCS(__real_##with_list) && format ? __smartcc_scan(text, format, copy)   \
                                                            : -1;                                  \
        return count < 0 ? __real_##with_list(text, format, arguments) : count;                    \
    }                                                                                              \
                                                                                                   \
    HIDDEN int __smartcc_##name(const char *text, const char *format, ...) {                       \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        int count = __wrap_##with_list(text, format, arguments);                                   \
        va_end(arguments);                                                                         \
        return count;                                                                              \
    }                                                                                              \
    WRAP_VARIADIC(name, with_list)

#if defined WRAP_sscanf
WRAP(sscanf, vsscanf);
#elif defined WRAP___isoc99_sscanf
WRAP(__isoc99_sscanf, __isoc99_vsscanf);
#elif defined WRAP___isoc23_sscanf
WRAP(__isoc23_sscanf, __isoc23_vsscanf);
#endif
