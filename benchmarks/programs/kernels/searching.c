#include "kernels.h"

int ascending(int32_t a, int32_t b) { return a < b; }

TEXT(count_byte) {
    size_t count = 0;
    for (size_t i = 0; i < n; i++) count += in[i] == 'l';
    return count;
}

TEXT(count_words) {
    size_t words = 0;
    int inside = 0;
    for (size_t i = 0; i < n; i++) {
        if (in[i] == ' ' || in[i] == '\n') inside = 0;
        else if (!inside) inside = 1, words++;
    }
    return words;
}

TEXT(find_substring) {
    static const char wanted[] = "World";
    for (size_t i = 0; i + 5 <= n; i++) {
        size_t k = 0;
        while (wanted[k] && in[i + k] == wanted[k]) k++;
        if (!wanted[k]) return i;
    }
    return n;
}

BYTES(longest_run) {
    size_t best = 0, run = 0;
    for (size_t i = 0; i < n; i++) {
        run = in[i] < 128 ? run + 1 : 0;
        if (run > best) best = run;
    }
    return best;
}

INTS(largest) {
    int32_t best = in[0];
    for (size_t i = 1; i < n; i++)
        if (in[i] > best) best = in[i];
    return best;
}

INTS(place_of_least) {
    size_t place = 0;
    for (size_t i = 1; i < n; i++)
        if (in[i] < in[place]) place = i;
    return place;
}

INTS(binary_search) {
    uint64_t sum = 0;
    for (size_t i = 0; i < n; i++) out[i] = (int32_t)(i * 2000000 / n) - 1000000;
    for (size_t i = 0; i < n; i++) {
        size_t low = 0, high = n;
        while (low < high) {
            size_t middle = (low + high) / 2;
            if (out[middle] < in[i]) low = middle + 1;
            else high = middle;
        }
        sum += low;
    }
    return sum;
}

INTS(best_stretch) {
    int64_t best = 0, sum = 0;
    for (size_t i = 0; i < n; i++) {
        sum = sum + in[i] > 0 ? sum + in[i] : 0;
        best = sum > best ? sum : best;
    }
    return best;
}

TEXT(edit_distance) {
    size_t width = n < 48 ? n / 2 : 24;
    unsigned row[25];
    for (size_t k = 0; k <= width; k++) row[k] = k;
    for (size_t i = width; i < n; i++) {
        unsigned diagonal = row[0];
        for (size_t k = 1; k <= width; k++) {
            unsigned cost = diagonal + (in[i] % 4 != in[k - 1] % 4);
            diagonal = row[k];
            if (row[k] + 1 < cost) cost = row[k] + 1;
            if (row[k - 1] + 1 < cost) cost = row[k - 1] + 1;
            row[k] = cost;
        }
    }
    return row[width];
}
