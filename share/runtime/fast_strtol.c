/* The fast path of strtol and its kin, for decimal numbers. All of them have 64 bits here, and none
   can overflow on what read_integer takes, so one definition serves each. */

#include "fast_paths.h"

#define JOINED(prefix, name) prefix##name
#define SYMBOL(prefix, name) JOINED(prefix, name)
#define REAL SYMBOL(__real_, GROUP)

uint64_t REAL(const char *, char **, int);

HIDDEN uint64_t SYMBOL(__wrap_, GROUP)(const char *text, char **rest, int base) {
    uint64_t value;
    bool is_decimal = base == 10 || (base == 0 && is_digit(*text) && *text != '0');
    const char *end = is_decimal && IS_GLIBCS(REAL) ? read_integer(text, &value) : NULL;
    if (!end)
        return REAL(text, rest, base);
    if (rest)
        *rest = (char *)end;
    return value;
}
