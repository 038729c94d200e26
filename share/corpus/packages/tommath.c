/* Modular powers of big integers. Arguments: bytes in each, rounds, seed. */
#include "driver.h"
#include "tommath.h"

int main(int argc, char **argv)
{
    int size = count_arg(argc, argv, 1);
    Rng rng = rng_arg(argc, argv, 3);
    unsigned char *bytes = allocate(size, 1);
    mp_int numbers[4];
    uint64_t sum = 0;
    for (int i = 0; i < 4; i++)
        if (mp_init(&numbers[i]))
            fail("out of memory");
    for (int round = count_arg(argc, argv, 2); round--;) {
        size_t written;
        for (int i = 0; i < 3; i++) {
            for (int at = 0; at < size; at++)
                bytes[at] = (unsigned char)rng_below(&rng, 256) | 1;
            if (mp_from_ubin(&numbers[i], bytes, size))
                fail("out of memory");
        }
        if (mp_exptmod(&numbers[0], &numbers[1], &numbers[2], &numbers[3]) ||
            mp_to_ubin(&numbers[3], bytes, size, &written))
            fail("the power failed");
        sum = mix_bytes(sum, bytes, written);
    }
    print_checksum(sum);
}
