/* Hands the decimal numbers on which strtod and from_chars agree to from_chars. */

#include "fast_paths.h"

/* Within these limits a number can neither overflow nor underflow, so errno is never set. */
enum { MOST_DIGITS = 40, LARGEST_EXPONENT = 250 };

static const char *after_digits(const char *text) {
    while (is_digit(*text))
        text++;
    return text;
}

/* Returns the end of an unsigned number that is within the limits, or NULL. */
static const char *end_of_number(const char *start) {
    const char *end = after_digits(start);
    if (*end == '.')
        end = after_digits(end + 1);
    if (end == start || end - start > MOST_DIGITS || (*end | 0x20) == 'x')
        return NULL;
    if ((*end | 0x20) != 'e')
        return end;
    end += 1 + (end[1] == '-' || end[1] == '+');
    if (!is_digit(*end))
        return NULL;
    for (int exponent = 0; is_digit(*end); end++)
        if ((exponent = 10 * exponent + (*end - '0')) > LARGEST_EXPONENT)
            return NULL;
    return end;
}

const char *__smartcc_read_double(const char *text, double *value) {
    /* strtod raises FE_INEXACT exactly when it rounds, and from_chars does not. The flag is sticky,
       so they agree as soon as the thread has rounded anything. */
    enum { SSE_INEXACT = 0x20 };
    unsigned sse_state = __builtin_ia32_stmxcsr();
    if (!(sse_state & SSE_INEXACT) || !has_plain_floats(sse_state))
        return NULL;
    while (is_space(*text))
        text++;
    const char *end = end_of_number(text + (*text == '-' || *text == '+'));
    if (!end)
        return NULL;
    struct converted read = __smartcc_from_chars(text + (*text == '+'), end, value, GENERAL);
    return read.error || read.end != end ? NULL : end;
}
