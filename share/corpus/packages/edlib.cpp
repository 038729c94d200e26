// Aligns DNA with mutated copies of itself. Arguments: length, rounds, seed.
#include "driver.h"
#include "edlib.h"
#include <string>

int main(int argc, char **argv)
{
    size_t length = count_arg(argc, argv, 1);
    Rng rng = rng_arg(argc, argv, 3);
    uint64_t sum = 0;
    for (int round = count_arg(argc, argv, 2); round--;) {
        std::string target, query;
        while (target.size() < length) {
            int fate = rng_below(&rng, 20);
            target += "ACGT"[rng_below(&rng, 4)];
            query.append(fate == 0 ? 0 : fate == 1 ? 2 : 1, fate == 2 ? 'A' : target.back());
        }
        EdlibAlignMode mode = round % 2 ? EDLIB_MODE_NW : EDLIB_MODE_HW;
        EdlibAlignConfig config = edlibNewAlignConfig(-1, mode, EDLIB_TASK_PATH, NULL, 0);
        auto result = edlibAlign(query.data(), query.size(), target.data(), length, config);
        sum = mix_bytes(mix(sum, result.editDistance), result.alignment, result.alignmentLength);
        edlibFreeAlignResult(result);
    }
    print_checksum(sum);
}
