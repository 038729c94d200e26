/* Canonical Huffman codes for blocks of bytes. */
#ifndef HUFFMAN_H
#define HUFFMAN_H

#include <stddef.h>
#include <stdint.h>

/* No block of up to MAX_BLOCK bytes needs a code of more than MAX_BITS bits. */
enum { SYMBOLS = 256, MAX_BITS = 31, MAX_BLOCK = 1 << 20 };

typedef struct {
    uint8_t length[SYMBOLS];
    uint32_t word[SYMBOLS];
    uint32_t of_length[MAX_BITS + 1];
    uint8_t in_order[SYMBOLS];
} Code;

void code_build(Code *code, const uint8_t *data, size_t size);
size_t huffman_pack(const Code *code, const uint8_t *data, size_t size, uint8_t *out);
void huffman_unpack(const Code *code, const uint8_t *packed, uint8_t *out, size_t size);

#endif
