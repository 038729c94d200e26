/* Compresses with LZO1X at its best level, and expands again. Arguments: file, rounds. */
#include "driver.h"
#include "lzo/lzo1x.h"

int main(int argc, char **argv)
{
    File file = file_arg(argc, argv, 1);
    unsigned char *packed = allocate(file.size + file.size / 16 + 67, 1);
    unsigned char *again = allocate(file.size, 1), *work = allocate(LZO1X_999_MEM_COMPRESS, 1);
    uint64_t sum = 0;
    if (lzo_init())
        fail("cannot start LZO");
    for (int round = count_arg(argc, argv, 2); round--;) {
        lzo_uint size, whole = file.size;
        if (lzo1x_999_compress((unsigned char *)file.bytes, file.size, packed, &size, work) ||
            lzo1x_decompress_safe(packed, size, again, &whole, NULL) ||
            memcmp(again, file.bytes, file.size))
            fail("the round trip failed");
        sum = mix_bytes(sum, packed, size);
    }
    print_checksum(sum);
}
