// Orders batches of sales records three ways: by radix sort, by merge sort and by std::sort.
// Arguments: records per batch, distinct customers, batches, seed.
#include <algorithm>
#include <vector>

#include "../common.h"

namespace {

struct Sale {
    uint32_t id;
    uint32_t time;
    int customer;
    int cents;
};

template <typename T, typename Less>
void insertion_sort(T *items, size_t count, Less less)
{
    for (size_t i = 1; i < count; i++) {
        T item = items[i];
        size_t j = i;
        for (; j > 0 && less(item, items[j - 1]); j--)
            items[j] = items[j - 1];
        items[j] = item;
    }
}

template <typename T, typename Less>
void merge_sort(T *items, T *scratch, size_t count, Less less)
{
    if (count <= 12) {
        insertion_sort(items, count, less);
        return;
    }
    size_t half = count / 2;
    merge_sort(items, scratch, half, less);
    merge_sort(items + half, scratch, count - half, less);
    std::copy(items, items + half, scratch);
    size_t left = 0, right = half, out = 0;
    while (left < half && right < count)
        items[out++] = less(items[right], scratch[left]) ? items[right++] : scratch[left++];
    std::copy(scratch + left, scratch + half, items + out);
}

void sort_by_time(std::vector<Sale> &sales, std::vector<Sale> &scratch)
{
    for (int shift = 0; shift < 32; shift += 8) {
        size_t start[257] = {};
        for (const Sale &sale : sales)
            start[((sale.time >> shift) & 255) + 1]++;
        for (int digit = 0; digit < 256; digit++)
            start[digit + 1] += start[digit];
        for (const Sale &sale : sales)
            scratch[start[(sale.time >> shift) & 255]++] = sale;
        sales.swap(scratch);
    }
}

uint64_t order_checksum(uint64_t sum, const std::vector<Sale> &sales)
{
    for (const Sale &sale : sales)
        sum = sum * 33 + sale.id;
    return mix(sum, sales.size());
}

} // namespace

int main(int argc, char **argv)
{
    int count = int_arg(argc, argv, 1, 1, 10000000);
    int customers = int_arg(argc, argv, 2, 1, 10000000);
    int batches = int_arg(argc, argv, 3, 1, 100000);
    Rng rng = rng_arg(argc, argv, 4);

    std::vector<Sale> sales(count), scratch(count);
    uint64_t sum = 0;
    for (int batch = 0; batch < batches; batch++) {
        uint32_t id = 0;
        for (Sale &sale : sales) {
            sale.id = id++;
            sale.time = rng_next(&rng);
            sale.customer = rng_below(&rng, customers);
            sale.cents = rng_below(&rng, 50000);
        }

        sort_by_time(sales, scratch);
        merge_sort(sales.data(), scratch.data(), sales.size(),
                   [](const Sale &a, const Sale &b) { return a.customer < b.customer; });
        sum = order_checksum(sum, sales);

        std::sort(sales.begin(), sales.end(), [](const Sale &a, const Sale &b) {
            return a.cents != b.cents ? a.cents > b.cents : a.id < b.id;
        });
        sum = order_checksum(sum, sales);
    }
    print_checksum(sum);
    return 0;
}
