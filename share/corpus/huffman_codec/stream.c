/* Writes and reads code words, most significant bit first. */
#include "huffman.h"

size_t huffman_pack(const Code *code, const uint8_t *data, size_t size, uint8_t *out)
{
    uint64_t pending = 0;
    size_t used = 0;
    int held = 0;
    for (size_t i = 0; i < size; i++) {
        pending = pending << code->length[data[i]] | code->word[data[i]];
        for (held += code->length[data[i]]; held >= 8; held -= 8)
            out[used++] = (uint8_t)(pending >> (held - 8));
    }
    if (held)
        out[used++] = (uint8_t)(pending << (8 - held));
    return used;
}

void huffman_unpack(const Code *code, const uint8_t *packed, uint8_t *out, size_t size)
{
    size_t bit = 0;
    while (size--) {
        uint32_t offset = 0, shorter = 0;
        for (const uint32_t *count = code->of_length + 1;; count++) {
            offset = 2 * offset + (packed[bit / 8] >> (7 - bit % 8) & 1);
            bit++;
            if (offset < *count)
                break;
            offset -= *count;
            shorter += *count;
        }
        *out++ = code->in_order[shorter + offset];
    }
}
