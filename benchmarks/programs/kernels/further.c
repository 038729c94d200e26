/* Kernels of all five kinds. */
#include <string.h>

#include "kernels.h"

BYTES(count_bits) {
    size_t ones = 0;
    for (size_t i = 0; i < n; i++)
        for (unsigned rest = in[i]; rest; rest >>= 1) ones += rest & 1;
    return ones;
}

BYTES(absolute_differences) {
    unsigned sum = 0;
    for (size_t i = 0; i < n / 2; i++) {
        int difference = in[i] - in[n / 2 + i];
        sum += difference < 0 ? -difference : difference;
    }
    return sum;
}

TEXT(rotate_letters) {
    for (size_t i = 0; i < n; i++) {
        uint8_t c = in[i], folded = c | 32;
        if (folded >= 'a' && folded <= 'z') c += folded < 'n' ? 13 : -13;
        out[i] = c;
    }
    return 0;
}

BYTES(run_lengths) {
    size_t length = 0;
    for (size_t i = 0, run; i < n; i += run) {
        for (run = 1; i + run < n && run < 255 && in[i + run] >> 6 == in[i] >> 6;) run++;
        out[length++] = run, out[length++] = in[i] >> 6;
    }
    return length;
}

INTS(to_varints) {
    uint8_t *next = (uint8_t *)out;
    for (size_t i = 0; i < n; i++) {
        uint32_t rest = in[i] < 0 ? -2 * in[i] - 1 : 2 * in[i];
        for (rest >>= in[i] & 8; rest > 127; rest >>= 7) *next++ = rest | 128;
        *next++ = rest;
    }
    return next - (uint8_t *)out;
}

INTS(common_divisors) {
    uint64_t sum = 0;
    for (size_t i = 1; i < n; i++) {
        uint32_t a = (in[i] & 0xffff) | 1, b = (in[i - 1] & 0xffff) | 1;
        while (a != b) {
            if (a > b) a -= b, a >>= __builtin_ctz(a);
            else b -= a, b >>= __builtin_ctz(b);
        }
        sum += a;
    }
    return sum;
}

INTS(integer_roots) {
    for (size_t i = 0; i < n; i++) {
        uint32_t rest = in[i] & 0xfffff, root = 0;
        for (uint32_t bit = 1 << 18; bit; bit >>= 2) {
            if (rest >= root + bit) rest -= root + bit, root = root / 2 + bit;
            else root /= 2;
        }
        out[i] = root;
    }
    return 0;
}

INTS(differences) {
    for (size_t i = 0; i < n; i++) out[i] = i ? in[i] - in[i - 1] : in[0];
    return 0;
}

INTS(selection_sort) {
    memcpy(out, in, n * sizeof *in);
    for (size_t i = 0; i < n; i++) {
        size_t least = i;
        for (size_t k = i + 1; k % 32 && k < n; k++) least = out[k] < out[least] ? k : least;
        int32_t kept = out[i];
        out[i] = out[least], out[least] = kept;
    }
    return 0;
}

BYTES(paeth) {
    for (size_t i = 3; i < n; i++) {
        int a = in[i - 1], b = in[i - 2], c = in[i - 3];
        int to_a = __builtin_abs(b - c), to_b = __builtin_abs(a - c), to_c = __builtin_abs(a + b - 2 * c);
        out[i] = in[i] - (to_a <= to_b && to_a <= to_c ? a : to_b <= to_c ? b : c);
    }
    return 0;
}

BYTES(reverse) {
    for (size_t i = 0; i < n; i++) out[i] = in[n - 1 - i];
    return 0;
}

FLOATS(extent) {
    float low = in[0], high = in[0];
    for (size_t i = 1; i < n; i++) {
        if (in[i] < low) low = in[i];
        if (in[i] > high) high = in[i];
    }
    out[0] = high - low;
    return 0;
}

TEXT(parse_numbers) {
    uint64_t sum = 0, number = 0;
    for (size_t i = 0; i < n; i++) {
        if (in[i] >= '0' && in[i] <= '9') number = 10 * number + in[i] - '0';
        else sum += number, number = 0;
    }
    return sum + number;
}

BYTES(rolling_hash) {
    size_t window = n < 64 ? 3 : 32, cuts = 0;
    uint32_t hash = 0;
    for (size_t i = 0; i < n; i++) {
        hash = (hash << 1 | hash >> 31) ^ in[i] * 0x9e3779b1u;
        if (i >= window) hash ^= in[i - window] * 0x9e3779b1u;
        if (!(hash & 7)) cuts++;
    }
    return cuts;
}
