/* Rice-codes the differences of a sensor trace bit by bit with several block sizes and
   decodes them again. Arguments: samples, noise amplitude, trials, seed. */
#include "../common.h"

#define ESCAPE 20 /* a quotient this large is followed by the raw value */
#define RAW_BITS 18

typedef struct {
    uint8_t *bytes;
    size_t position; /* in bits */
} BitStream;

static void put_bit(BitStream *stream, unsigned bit)
{
    if (stream->position % 8 == 0)
        stream->bytes[stream->position / 8] = 0;
    stream->bytes[stream->position / 8] |= bit << (7 - stream->position % 8);
    stream->position++;
}

static unsigned get_bit(BitStream *stream)
{
    size_t position = stream->position++;
    return (stream->bytes[position / 8] >> (7 - position % 8)) & 1;
}

static void put_bits(BitStream *stream, unsigned value, int count)
{
    while (count-- > 0)
        put_bit(stream, (value >> count) & 1);
}

static unsigned get_bits(BitStream *stream, int count)
{
    unsigned value = 0;
    while (count-- > 0)
        value = (value << 1) | get_bit(stream);
    return value;
}

static unsigned fold_sign(int value)
{
    return value >= 0 ? 2 * value : -2 * value - 1;
}

static int choose_shift(const int *trace, int start, int end)
{
    unsigned total = 0;
    for (int i = start; i < end; i++)
        total += fold_sign(trace[i] - trace[i - 1]);
    int shift = 0;
    while (shift < 15 && ((unsigned)(end - start) << (shift + 1)) < total)
        shift++;
    return shift;
}

/* trace[0] is zero and is not stored. */
static void encode(BitStream *stream, const int *trace, int count, int block)
{
    for (int start = 1; start < count; start += block) {
        int end = start + block < count ? start + block : count;
        int shift = choose_shift(trace, start, end);
        put_bits(stream, shift, 4);
        for (int i = start; i < end; i++) {
            unsigned value = fold_sign(trace[i] - trace[i - 1]);
            unsigned quotient = value >> shift;
            for (unsigned q = 0; q < quotient && q < ESCAPE; q++)
                put_bit(stream, 1);
            if (quotient >= ESCAPE) {
                put_bits(stream, value, RAW_BITS);
            } else {
                put_bit(stream, 0);
                put_bits(stream, value, shift);
            }
        }
    }
}

static void decode(BitStream *stream, int *trace, int count, int block)
{
    trace[0] = 0;
    for (int start = 1; start < count; start += block) {
        int shift = get_bits(stream, 4);
        for (int i = start; i < start + block && i < count; i++) {
            unsigned quotient = 0;
            while (quotient < ESCAPE && get_bit(stream))
                quotient++;
            int value = quotient == ESCAPE ? get_bits(stream, RAW_BITS)
                                           : (quotient << shift) | get_bits(stream, shift);
            trace[i] = trace[i - 1] + (value & 1 ? -(value + 1) / 2 : value / 2);
        }
    }
}

int main(int argc, char **argv)
{
    int count = int_arg(argc, argv, 1, 2, 10000000);
    int noise = int_arg(argc, argv, 2, 1, 10000);
    int trials = int_arg(argc, argv, 3, 1, 500);
    Rng rng = rng_arg(argc, argv, 4);

    int *trace = allocate(count, sizeof *trace);
    int *decoded = allocate(count, sizeof *decoded);
    uint8_t *bytes = allocate(count, 6);
    int level = 0;
    for (int i = 1; i < count; i++) {
        if (rng_below(&rng, 300) == 0)
            level = rng_below(&rng, 30000);
        trace[i] = level + rng_below(&rng, noise);
    }

    uint64_t sum = 0;
    for (int trial = 1; trial <= trials; trial++) {
        BitStream writer = {bytes, 0}, reader = {bytes, 0};
        encode(&writer, trace, count, 8 * trial);
        decode(&reader, decoded, count, 8 * trial);
        if (memcmp(trace, decoded, count * sizeof *trace) != 0)
            fail("the decoded trace differs");
        sum = mix_bytes(sum, bytes, (writer.position + 7) / 8);
    }
    print_checksum(sum);

    free(trace);
    free(decoded);
    free(bytes);
    return 0;
}
