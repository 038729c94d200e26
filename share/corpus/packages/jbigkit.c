/* Encodes the bit planes of a picture of 512 columns, and decodes them. Arguments: file, rounds. */
#include "driver.h"
#include "jbig.h"

enum { WIDTH = 512, PLANES = 4 };

static void put(unsigned char *bytes, size_t size, void *file)
{
    File *stream = file;
    memcpy(stream->bytes + stream->size, bytes, size);
    stream->size += size;
}

int main(int argc, char **argv)
{
    File file = file_arg(argc, argv, 1), stream = {allocate(file.size + 4096, 1), 0};
    unsigned long height = file.size / WIDTH;
    unsigned char *planes[PLANES];
    uint64_t sum = 0;
    for (int i = 0; i < PLANES; i++)
        planes[i] = allocate(height, WIDTH / 8);
    for (int round = count_arg(argc, argv, 2); round--;) {
        struct jbg_enc_state encoder;
        struct jbg_dec_state decoder;
        stream.size = 0;
        jbg_split_planes(WIDTH, height, 8, PLANES, (unsigned char *)file.bytes, planes, 1);
        jbg_enc_init(&encoder, WIDTH, height, PLANES, planes, put, &stream);
        jbg_enc_layers(&encoder, round % 2);
        jbg_enc_out(&encoder);
        jbg_enc_free(&encoder);
        jbg_dec_init(&decoder);
        if (jbg_dec_in(&decoder, (unsigned char *)stream.bytes, stream.size, NULL))
            fail("cannot decode");
        sum = mix_bytes(sum, stream.bytes, stream.size);
        sum = mix_bytes(sum, jbg_dec_getimage(&decoder, 0), jbg_dec_getsize(&decoder));
        jbg_dec_free(&decoder);
    }
    print_checksum(sum);
}
