/* Formats text for the conversions c, s, d, i, u, o, x, X, p, e, E, f, F, g and G. */

#include "fast_paths.h"

#include <printf.h>

/* A file without a format for floats is linked without to_chars, whose tables are large. */
#pragma weak __smartcc_to_chars

/* Handlers from register_printf_specifier and register_printf_modifier can change any conversion,
   and any library may add one at any time. glibc has no function that tells whether one has. But
   each of the two functions allocates a table on its first call, so its code reads and also writes
   the table's pointer. That pointer is null for as long as there is no handler. */
enum { SEARCHED_CODE = 384, MOV_TO_MEMORY = 0x89, MOV_FROM_MEMORY = 0x8b, WITH_CONSTANT = 0x83 };
typedef void *const volatile *table_pointer;
static void *const volatile NOT_FOUND = (void *)1;

/* Returns the global that a 64-bit instruction with this opcode names, or 0 for any other code. */
static uintptr_t operand(const unsigned char *code, unsigned char opcode) {
    if ((code[0] & 0xfb) != 0x48 || code[1] != opcode || (code[2] & 0xc7) != 0x05)
        return 0;
    int32_t distance;
    memcpy(&distance, code + 3, sizeof distance);
    return (uintptr_t)code + (opcode == WITH_CONSTANT ? 8 : 7) + (uintptr_t)(intptr_t)distance;
}

__attribute__((cold, noinline)) static table_pointer table_of(const unsigned char *code) {
    for (int store = 0; IS_GLIBCS(code) && store < SEARCHED_CODE; store++) {
        uintptr_t global = operand(code + store, MOV_TO_MEMORY);
        for (int load = 0; global && load < store; load++)
            if (operand(code + load, MOV_FROM_MEMORY) == global ||
                operand(code + load, WITH_CONSTANT) == global)
                return (table_pointer)global;
    }
    return &NOT_FOUND;
}

static inline bool is_unused(table_pointer *remembered, const void *registering) {
    table_pointer table = __atomic_load_n(remembered, __ATOMIC_RELAXED);
    if (!LIKELY(table))
        __atomic_store_n(remembered, table = table_of(registering), __ATOMIC_RELAXED);
    return !*table;
}

static bool has_no_handlers(void) {
    static table_pointer specifiers, modifiers;
    return is_unused(&specifiers, register_printf_specifier) &&
           is_unused(&modifiers, register_printf_modifier);
}

enum { LEFT = 1, PLUS = 2, SPACE = 4, ALTERNATE = 8, ZEROS = 16 };
enum { NO_PRECISION = -1, NUMBER_ROOM = 96 };

struct conversion {
    unsigned flags;
    int width, precision;
    int bytes; /* the integer size that the length modifier gives, or 0 */
};

static unsigned flag_of(char letter) {
    static const unsigned char flags[] = {
        ['-' - ' '] = LEFT, ['+' - ' '] = PLUS, [0] = SPACE, ['#' - ' '] = ALTERNATE,
        ['0' - ' '] = ZEROS};
    unsigned at = (unsigned char)(letter - ' ');
    return at < sizeof flags ? flags[at] : 0;
}

/* Reads a width or a precision. One that cannot fit becomes FORMAT_ROOM, with its sign. */
static inline int read_count(const char **format, va_list arguments) {
    int count = 0;
    if (**format == '*') {
        /* After "*", a digit starts a position such as "2$". The argument may then be no int. */
        count = is_digit(*++*format) ? FORMAT_ROOM : va_arg(arguments, int);
    } else {
        for (; is_digit(**format); ++*format)
            count = count < FORMAT_ROOM ? 10 * count + (**format - '0') : count;
    }
    return count > FORMAT_ROOM ? FORMAT_ROOM : count < -FORMAT_ROOM ? -FORMAT_ROOM : count;
}

/* Reads what lies between "%" and the conversion's letter, and returns that letter's place. */
static inline const char *read_conversion(const char *format, struct conversion *how,
                                          va_list arguments) {
    *how = (struct conversion){.precision = NO_PRECISION};
    if (*format <= '9') {
        for (unsigned flag; (flag = flag_of(*format)); format++)
            how->flags |= flag;
        if ((how->width = read_count(&format, arguments)) < 0) {
            how->flags |= LEFT;
            how->width = -how->width;
        }
        if (*format == '.') {
            format++;
            if ((how->precision = read_count(&format, arguments)) < 0)
                how->precision = NO_PRECISION;
        }
    }
    if (*format == 'l') {
        how->bytes = 8;
        /* "ll" before a float's letter means long double, so it is skipped only for integers. */
        bool is_integer = format[1] == 'l' && (format[2] | 0x20) != 'e' &&
                          (format[2] | 0x20) != 'f' && (format[2] | 0x20) != 'g';
        format += is_integer ? 2 : 1;
    } else if (*format == 'z' || *format == 'j' || *format == 't') {
        how->bytes = 8;
        format++;
    } else if (*format == 'h') {
        how->bytes = format[1] == 'h' ? 1 : 2;
        format += format[1] == 'h' ? 2 : 1;
    }
    return format;
}

/* Most pieces are so short that a call of memcpy would cost more than the copy. */
static inline char *put(char *to, const char *from, size_t length) {
    if (length > 16) {
        memcpy(to, from, length);
    } else if (length >= 8) {
        memcpy(to, from, 8);
        memcpy(to + length - 8, from + length - 8, 8);
    } else if (length >= 4) {
        memcpy(to, from, 4);
        memcpy(to + length - 4, from + length - 4, 4);
    } else if (length) {
        to[0] = from[0];
        to[length / 2] = from[length / 2];
        to[length - 1] = from[length - 1];
    }
    return to + length;
}

static inline char *fill(char *to, char letter, int count) {
    return count > 0 ? (char *)memset(to, letter, (size_t)count) + count : to;
}

/* One converted argument, before it is padded to its width. */
struct field {
    char prefix[2]; /* a sign or "0x" */
    int prefix_length, zeros, length;
    const char *body;
};

static inline void set_sign(struct field *field, bool is_negative, unsigned flags) {
    field->prefix[0] = is_negative ? '-' : flags & PLUS ? '+' : ' ';
    field->prefix_length = is_negative || flags & (PLUS | SPACE);
}

static inline bool convert_integer(struct field *field, char *end, char letter,
                                   struct conversion *how, va_list arguments) {
    int unused_bits = 64 - 8 * (how->bytes ? how->bytes : 4);
    uint64_t value = how->bytes == 8 ? va_arg(arguments, uint64_t) : va_arg(arguments, unsigned);
    value <<= unused_bits;
    if (letter == 'd' || letter == 'i') {
        int64_t with_sign = (int64_t)value >> unused_bits;
        set_sign(field, with_sign < 0, how->flags);
        value = with_sign < 0 ? -(uint64_t)with_sign : (uint64_t)with_sign;
    } else {
        value >>= unused_bits;
    }
    char *start = end;
    if (letter == 'x' || letter == 'X') {
        const char *digits = letter == 'x' ? "0123456789abcdef" : "0123456789ABCDEF";
        field->prefix[0] = '0';
        field->prefix[1] = letter;
        field->prefix_length = how->flags & ALTERNATE && value ? 2 : 0;
        for (; value; value >>= 4)
            *--start = digits[value & 15];
    } else if (how->flags & ALTERNATE) {
        return false;
    } else if (letter == 'o') {
        for (; value; value >>= 3)
            *--start = (char)('0' + (value & 7));
    } else {
        for (; value; value /= 10)
            *--start = (char)('0' + value % 10);
    }
    if (how->precision != NO_PRECISION)
        how->flags &= ~(unsigned)ZEROS;
    if (start == end && how->precision)
        *--start = '0';
    field->body = start;
    field->length = (int)(end - start);
    field->zeros = how->precision > field->length ? how->precision - field->length : 0;
    return true;
}

static inline bool convert_double(struct field *field, char *room, char letter,
                                  const struct conversion *how, double value) {
    enum { EXPONENT_BITS = 0x7ff };
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    unsigned exponent = bits >> 52 & EXPONENT_BITS;
    bool is_normal_or_zero = exponent ? exponent != EXPONENT_BITS : !(bits << 1);
    if (!__smartcc_to_chars || !is_normal_or_zero || how->flags & ALTERNATE ||
        how->precision > NUMBER_ROOM / 2 || !has_plain_floats(__builtin_ia32_stmxcsr()))
        return false;
    char small = letter | 0x20;
    struct converted written = __smartcc_to_chars(
        room, room + NUMBER_ROOM, __builtin_fabs(value),
        small == 'g' ? GENERAL : small == 'f' ? FIXED : SCIENTIFIC,
        how->precision == NO_PRECISION ? 6 : how->precision);
    if (written.error)
        return false;
    for (char *each = room; letter != small && each < written.end; each++)
        *each = *each == 'e' ? 'E' : *each;
    set_sign(field, bits >> 63, how->flags);
    field->body = room;
    field->length = (int)(written.end - room);
    return true;
}

/* Returns `free`, or less if the bytes from `start` to `end` lie within `free` bytes of `target`. */
static inline size_t free_before(size_t free, const char *target, const char *start,
                                 const char *end) {
    if ((uintptr_t)end < (uintptr_t)target)
        return free;
    size_t distance = (uintptr_t)start > (uintptr_t)target ? (uintptr_t)start - (uintptr_t)target : 0;
    return distance < free ? distance : free;
}

int __smartcc_format(char text[FORMAT_ROOM], const char *target, const char *format,
                     va_list arguments) {
    if (!format || !has_no_handlers())
        return -1;
    const char *const whole_format = format;
    char *to = text, *const limit = text + FORMAT_ROOM - 1, number[NUMBER_ROOM];
    size_t free = FORMAT_ROOM;
    for (char letter; (letter = *format); format++) {
        if (letter != '%' || format[1] == '%') {
            if (to == limit)
                return -1;
            *to++ = letter;
            format += letter == '%';
            continue;
        }
        struct conversion how;
        struct field field = {.body = number};
        format = read_conversion(format + 1, &how, arguments);
        switch (letter = *format) {
        case 's':
            if (how.bytes || how.flags & ZEROS || !(field.body = va_arg(arguments, const char *)))
                return -1;
            field.length = (int)strnlen(
                field.body, how.precision == NO_PRECISION ? FORMAT_ROOM : (size_t)how.precision);
            free = free_before(free, target, field.body, field.body + field.length);
            break;
        case 'c':
            if (how.bytes || how.flags & ZEROS)
                return -1;
            number[field.length++] = (char)va_arg(arguments, int);
            break;
        case 'p':
            if (how.bytes || how.flags & ~(unsigned)LEFT || how.precision != NO_PRECISION)
                return -1;
            how.bytes = sizeof(void *);
            how.flags |= ALTERNATE;
            convert_integer(&field, number + NUMBER_ROOM, 'x', &how, arguments);
            if (!field.prefix_length) /* a null pointer */
                return -1;
            break;
        case 'd': case 'i': case 'u': case 'o': case 'x': case 'X':
            if (!convert_integer(&field, number + NUMBER_ROOM, letter, &how, arguments))
                return -1;
            break;
        case 'e': case 'E': case 'f': case 'F': case 'g': case 'G':
            if ((how.bytes && format[-1] != 'l') ||
                !convert_double(&field, number, letter, &how, va_arg(arguments, double)))
                return -1;
            break;
        default:
            return -1;
        }
        int length = field.prefix_length + field.zeros + field.length;
        int padding = how.width > length ? how.width - length : 0;
        if (length + padding > limit - to)
            return -1;
        unsigned placing = how.flags & LEFT ? LEFT : how.flags & ZEROS;
        to = fill(to, ' ', placing ? 0 : padding);
        to = put(to, field.prefix, (size_t)field.prefix_length);
        to = fill(to, '0', field.zeros + (placing == ZEROS ? padding : 0));
        to = put(to, field.body, (size_t)field.length);
        to = fill(to, ' ', placing == LEFT ? padding : 0);
    }
    return (size_t)(to - text) < free_before(free, target, whole_format, format) ? (int)(to - text)
                                                                                 : -1;
}
