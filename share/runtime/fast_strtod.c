/* The fast path of strtod. */

#include "fast_paths.h"

double __real_strtod(const char *, char **);

HIDDEN double __wrap_strtod(const char *text, char **rest) {
    double value;
    const char *end = IS_GLIBCS(__real_strtod) ? __smartcc_read_double(text, &value) : NULL;
    if (!end)
        return __real_strtod(text, rest);
    if (rest)
        *rest = (char *)end;
    return value;
}
