/* Compresses text with a byte-oriented LZ77 scheme at rising search depths and unpacks it.
   Arguments: text size, vocabulary size, levels, seed. */
#include "../common.h"

#define WINDOW 65536
#define BUCKETS 8192
#define MIN_MATCH 4
#define MAX_MATCH (MIN_MATCH + 127)
#define MAX_LITERALS 128

static int newest[BUCKETS];
static int older[WINDOW];

static unsigned bucket_of(const uint8_t *text)
{
    return (((text[0] * 61u + text[1]) * 61u + text[2]) * 61u + text[3]) % BUCKETS;
}

static void remember(const uint8_t *text, int position)
{
    unsigned bucket = bucket_of(text + position);
    older[position % WINDOW] = newest[bucket];
    newest[bucket] = position;
}

static int longest_match(const uint8_t *text, int position, int size, int depth, int *distance)
{
    int limit = size - position < MAX_MATCH ? size - position : MAX_MATCH;
    int best = 0;
    int candidate = newest[bucket_of(text + position)];
    while (candidate >= 0 && position - candidate < WINDOW && depth-- > 0) {
        int length = 0;
        while (length < limit && text[candidate + length] == text[position + length])
            length++;
        if (length > best) {
            best = length;
            *distance = position - candidate;
        }
        candidate = older[candidate % WINDOW];
    }
    return best;
}

static uint8_t *put_literals(uint8_t *out, const uint8_t *text, int count)
{
    while (count > 0) {
        int run = count < MAX_LITERALS ? count : MAX_LITERALS;
        *out++ = (uint8_t)(run - 1);
        memcpy(out, text, run);
        out += run;
        text += run;
        count -= run;
    }
    return out;
}

static size_t pack(const uint8_t *text, int size, uint8_t *packed, int depth)
{
    uint8_t *out = packed;
    int position = 0, written = 0;
    for (int i = 0; i < BUCKETS; i++)
        newest[i] = -1;
    while (position + MIN_MATCH <= size) {
        int distance = 0;
        int length = longest_match(text, position, size, depth, &distance);
        if (length < MIN_MATCH) {
            remember(text, position++);
            continue;
        }
        out = put_literals(out, text + written, position - written);
        *out++ = (uint8_t)(128 + length - MIN_MATCH);
        *out++ = (uint8_t)distance;
        *out++ = (uint8_t)(distance >> 8);
        for (written = position + length; position < written; position++)
            if (position + MIN_MATCH <= size)
                remember(text, position);
    }
    return put_literals(out, text + written, size - written) - packed;
}

static void unpack(const uint8_t *in, const uint8_t *end, uint8_t *out)
{
    while (in < end) {
        int tag = *in++;
        if (tag < 128) {
            for (int i = 0; i <= tag; i++)
                *out++ = *in++;
        } else {
            const uint8_t *source = out - (in[0] | in[1] << 8);
            in += 2;
            for (int i = 0; i < tag - 128 + MIN_MATCH; i++)
                *out++ = *source++;
        }
    }
}

static void write_text(uint8_t *text, int size, int vocabulary, Rng *rng)
{
    int used = 0;
    while (used < size) {
        int rank = rng_below(rng, 1 + rng_below(rng, vocabulary));
        Rng spelling = {mix(0, rank)};
        for (int left = 2 + rank % 9; left >= 0 && used < size; left--)
            text[used++] = left ? 'a' + rng_below(&spelling, 20) : ' ';
    }
}

int main(int argc, char **argv)
{
    int size = int_arg(argc, argv, 1, 1, 100000000);
    int vocabulary = int_arg(argc, argv, 2, 1, 1000000);
    int levels = int_arg(argc, argv, 3, 1, 20);
    Rng rng = rng_arg(argc, argv, 4);

    uint8_t *text = allocate(size, 1);
    uint8_t *packed = allocate(size + size / 64 + 16, 1);
    uint8_t *restored = allocate(size, 1);
    write_text(text, size, vocabulary, &rng);

    uint64_t sum = 0;
    for (int level = 1; level <= levels; level++) {
        size_t packed_size = pack(text, size, packed, level * level);
        unpack(packed, packed + packed_size, restored);
        if (memcmp(text, restored, size) != 0)
            fail("the unpacked text differs");
        sum = mix_bytes(sum, packed, packed_size);
    }
    print_checksum(sum);

    free(text);
    free(packed);
    free(restored);
    return 0;
}
