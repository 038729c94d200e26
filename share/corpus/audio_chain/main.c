/* Sends a noisy tone through a chain of links, each of which filters, encodes and decodes it.
   Arguments: samples, filter taps, links, seed. */
#include "../common.h"
#include "audio.h"

#define MAX_TAPS 256

int main(int argc, char **argv)
{
    int samples = int_arg(argc, argv, 1, 1, 10000000);
    int tap_count = int_arg(argc, argv, 2, 1, MAX_TAPS);
    int links = int_arg(argc, argv, 3, 1, 10000);
    Rng rng = rng_arg(argc, argv, 4);

    int16_t taps[MAX_TAPS];
    int16_t *signal = allocate(samples + tap_count, sizeof *signal);
    int16_t *filtered = allocate(samples, sizeof *filtered);
    uint8_t *codes = allocate(samples, 1);
    for (int i = 0; i < samples; i++)
        signal[i] = saturate(abs(i % 600 - 300) * 120 - 21000 + rng_below(&rng, 6000));
    design_low_pass(taps, tap_count);

    uint64_t sum = 0;
    for (int link = 0; link < links; link++) {
        DeltaState encoder = {0, 64}, decoder = {0, 64};
        fir_filter(signal, filtered, samples, taps, tap_count);
        delta_encode(&encoder, filtered, codes, samples);
        delta_decode(&decoder, codes, signal, samples);
        sum = mix_bytes(sum, signal, samples * sizeof *signal);
    }
    print_checksum(sum);

    free(signal);
    free(filtered);
    free(codes);
    return 0;
}
