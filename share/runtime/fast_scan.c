/* Scans text for formats of white space, ASCII text, %n, decimal integers and doubles. */

#include "fast_paths.h"

enum { MOST_FIELDS = 16 };

struct field {
    void *place;
    bool is_wide;
    union {
        uint64_t bits;
        double real;
    };
};

/* Returns NULL at a byte outside ASCII, which may be white space in this locale. */
static const char *after_space(const char *text) {
    while (is_space(*text))
        text++;
    return *text & 0x80 ? NULL : text;
}

int __smartcc_scan(const char *start, const char *format, va_list arguments) {
    struct field fields[MOST_FIELDS], *next = fields;
    const char *text = start;
    int assigned = 0;
    for (; *format; format++) {
        if (is_space(*format)) {
            /* glibc may change errno when it meets the end of the text twice. */
            text = *text ? after_space(text) : NULL;
            text = text && *text ? text : NULL;
        } else if (*format != '%') {
            text = *format == *text && !(*format & 0x80) ? text + 1 : NULL;
        } else if (next == fields + MOST_FIELDS) {
            return -1;
        } else {
            int longs = format[1] != 'l' ? 0 : format[2] != 'l' ? 1 : 2;
            format += 1 + longs;
            if (*format == 'd' || *format == 'u')
                text = read_integer(text, &next->bits);
            else if (longs == 1 && (*format == 'e' || *format == 'f' || *format == 'g'))
                text = __smartcc_read_double(text, &next->real);
            else if (*format == 'n')
                next->bits = (uint64_t)(text - start);
            else
                return -1;
            assigned += *format != 'n';
            next->is_wide = longs;
            next++->place = va_arg(arguments, void *);
        }
        if (!text)
            return -1;
    }
    for (const struct field *each = fields; each < next; each++)
        if (each->is_wide)
            memcpy(each->place, &each->bits, 8);
        else
            memcpy(each->place, &each->bits, 4);
    return assigned;
}
