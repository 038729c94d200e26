/* Encodes and decodes speech. Arguments: file of 16-bit samples, rounds. */
#include "driver.h"
#include "gsm.h"

int main(int argc, char **argv)
{
    File file = file_arg(argc, argv, 1);
    gsm encoder = gsm_create(), decoder = gsm_create();
    gsm_signal samples[160];
    gsm_frame frame;
    uint64_t sum = 0;
    for (int round = count_arg(argc, argv, 2); round--;)
        for (size_t at = 0; at + sizeof samples <= file.size; at += sizeof samples) {
            memcpy(samples, file.bytes + at, sizeof samples);
            gsm_encode(encoder, samples, frame);
            if (gsm_decode(decoder, frame, samples))
                fail("cannot decode");
            sum = mix_bytes(sum, samples, sizeof samples);
        }
    print_checksum(sum);
}
