#include <string.h>

#include "kernels.h"

INTS(insertion_sort) {
    for (size_t i = 0; i < n; i++) {
        size_t at = i;
        for (; at % 32 && out[at - 1] > in[i]; at--) out[at] = out[at - 1];
        out[at] = in[i];
    }
    return 0;
}

static void merge(const int32_t *from, size_t middle, size_t end, int32_t *to) {
    size_t left = 0, right = middle;
    while (left < middle && right < end) *to++ = from[right] < from[left] ? from[right++] : from[left++];
    while (left < middle) *to++ = from[left++];
    while (right < end) *to++ = from[right++];
}

INTS(merge_sort) {
    int32_t *from = memcpy(out, in, n * sizeof *in), *to = out + n;
    for (size_t width = 1; width < n; width *= 2) {
        for (size_t at = 0; at < n; at += 2 * width) {
            size_t rest = n - at;
            merge(from + at, width < rest ? width : rest, 2 * width < rest ? 2 * width : rest, to + at);
        }
        int32_t *sorted = to;
        to = from, from = sorted;
    }
    return from[n / 2];
}

static void swap(int32_t *a, int32_t *b) {
    int32_t kept = *a;
    *a = *b, *b = kept;
}

static void partition_and_sort(int32_t *values, size_t n) {
    while (n > 1) {
        size_t smaller = 0;
        for (size_t i = 0; i + 1 < n; i++)
            if (ascending(values[i], values[n - 1])) swap(values + i, values + smaller++);
        swap(values + smaller, values + n - 1);
        partition_and_sort(values, smaller);
        values += smaller + 1, n -= smaller + 1;
    }
}

INTS(quick_sort) {
    partition_and_sort(memcpy(out, in, n * sizeof *in), n);
    return out[n / 2];
}

static void sift_down(int32_t *heap, size_t at, size_t n) {
    for (size_t child; (child = 2 * at + 1) < n; at = child) {
        if (child + 1 < n && heap[child] < heap[child + 1]) child++;
        if (heap[at] >= heap[child]) break;
        swap(heap + at, heap + child);
    }
}

INTS(heap_sort) {
    memcpy(out, in, n * sizeof *in);
    for (size_t at = n / 2; at--;) sift_down(out, at, n);
    for (size_t end = n; --end;) swap(out, out + end), sift_down(out, 0, end);
    return out[n / 2];
}

INTS(radix_sort) {
    uint32_t *from = memcpy(out, in, n * sizeof *in), *to = from + n;
    for (int shift = 0; shift < 32; shift += 8) {
        size_t starts[257] = {0};
        for (size_t i = 0; i < n; i++) starts[(from[i] >> shift & 255) + 1]++;
        for (int digit = 0; digit < 256; digit++) starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < n; i++) to[starts[from[i] >> shift & 255]++] = from[i];
        uint32_t *sorted = to;
        to = from, from = sorted;
    }
    return from[n / 2];
}

BYTES(counting_sort) {
    size_t counts[256] = {0};
    for (size_t i = 0; i < n; i++) counts[in[i]]++;
    for (int value = 0; value < 256; value++)
        for (size_t k = 0; k < counts[value]; k++) *out++ = value;
    return 0;
}

static void order(int32_t *a, int32_t *b) {
    if (*a > *b) swap(a, b);
}

INTS(sorting_network) {
    for (size_t i = 0; i + 4 <= n; i += 4) {
        int32_t a = in[i], b = in[i + 1], c = in[i + 2], d = in[i + 3];
        order(&a, &b), order(&c, &d), order(&a, &c), order(&b, &d), order(&b, &c);
        out[i] = a, out[i + 1] = b, out[i + 2] = c, out[i + 3] = d;
    }
    return 0;
}
