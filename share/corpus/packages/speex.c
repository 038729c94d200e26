/* Encodes and decodes wide-band speech. Arguments: file of 16-bit samples, quality, rounds. */
#include "driver.h"
#include <speex/speex.h>

enum { FRAME = 320 };

int main(int argc, char **argv)
{
    File file = file_arg(argc, argv, 1);
    int quality = int_arg(argc, argv, 2, 0, 10);
    void *encoder = speex_encoder_init(&speex_wb_mode);
    void *decoder = speex_decoder_init(&speex_wb_mode);
    spx_int16_t frame[FRAME];
    SpeexBits bits;
    uint64_t sum = 0;
    speex_encoder_ctl(encoder, SPEEX_SET_QUALITY, &quality);
    speex_bits_init(&bits);
    for (int round = count_arg(argc, argv, 3); round--;)
        for (size_t at = 0; at + sizeof frame <= file.size; at += sizeof frame) {
            memcpy(frame, file.bytes + at, sizeof frame);
            speex_bits_reset(&bits);
            speex_encode_int(encoder, frame, &bits);
            speex_bits_rewind(&bits);
            if (speex_decode_int(decoder, &bits, frame))
                fail("cannot decode");
            sum = mix_bytes(sum, frame, sizeof frame);
        }
    print_checksum(sum);
}
