/* Fourier transforms of random signals. Arguments: length, rounds, seed. */
#include "driver.h"
#include "kiss_fft.h"

int main(int argc, char **argv)
{
    int length = count_arg(argc, argv, 1);
    Rng rng = rng_arg(argc, argv, 3);
    kiss_fft_cpx *signal = allocate(length, sizeof *signal), *bins = allocate(length, sizeof *bins);
    kiss_fft_cfg plan = kiss_fft_alloc(length, 0, NULL, NULL);
    uint64_t sum = 0;
    for (int round = count_arg(argc, argv, 2); round--;) {
        signal[rng_below(&rng, length)].r = (float)rng_unit(&rng);
        kiss_fft(plan, signal, bins);
        sum = mix_double(sum, bins[rng_below(&rng, length)].i);
    }
    print_checksum(mix_bytes(sum, bins, length * sizeof *bins));
}
