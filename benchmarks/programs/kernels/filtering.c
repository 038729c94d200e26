#include "kernels.h"

INTS(keep_positive) {
    size_t kept = 0;
    for (size_t i = 0; i < n; i++)
        if (in[i] > 0) out[kept++] = in[i];
    return kept;
}

TEXT(drop_spaces) {
    size_t kept = 0;
    for (size_t i = 0; i < n; i++) {
        out[kept] = in[i];
        if (in[i] != ' ') kept++;
    }
    return kept;
}

INTS(clamp) {
    for (size_t i = 0; i < n; i++) out[i] = in[i] < -300000 ? -300000 : in[i] > 400000 ? 400000 : in[i];
    return 0;
}

INTS(sum_above) {
    int64_t sum = 0;
    for (size_t i = 0; i < n; i++)
        if (in[i] > 0) sum += in[i];
    return sum;
}

BYTES(median_of_three) {
    for (size_t i = 0; i + 2 < n; i++) {
        uint8_t a = in[i], b = in[i + 1], c = in[i + 2];
        uint8_t low = a < b ? a : b, high = a < b ? b : a;
        out[i] = c < low ? low : c > high ? high : c;
    }
    return 0;
}

BYTES(blur) {
    for (size_t i = 1; i + 1 < n; i++) out[i] = (in[i - 1] + 2 * in[i] + in[i + 1] + 2) / 4;
    return 0;
}

FLOATS(rectify) {
    for (size_t i = 0; i < n; i++) out[i] = in[i] > 0 ? in[i] : 0;
    return 0;
}

BYTES(saturating_add) {
    for (size_t i = 0; i + 1 < n; i++) {
        unsigned sum = in[i] + in[i + 1];
        out[i] = sum > 255 ? 255 : sum;
    }
    return 0;
}

FLOATS(fir) {
    size_t taps = n < 64 ? 3 : 16;
    for (size_t i = 0; i + taps <= n; i++) {
        float sum = 0;
        for (size_t k = 0; k < taps; k++) sum += in[k] * in[i + k];
        out[i] = sum;
    }
    return 0;
}
