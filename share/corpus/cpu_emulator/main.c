/* Emulates a 16-bit processor whose firmware sorts an array and sends digests to a port.
   Arguments: words in the array, boots, seed. */
#include "../common.h"
#include "cpu.h"

#define I INSTRUCTION

enum { DATA = 0x100, NEXT = 1, SINK = 3, PLACE = 13, DIGEST = 20 };

/* On entry r0 and r1 bound the array. */
static const uint16_t firmware[] = {
    I(MOVE, 2, 0),
    [NEXT] = I(LOAD, 4, 2), I(MOVE, 3, 2),
    [SINK] = I(COMPARE, 3, 0), I(JUMP, IF_ZERO, PLACE),
    I(MOVE, 5, 3), I(ADD_SMALL, 5, -2), I(LOAD, 6, 5),
    I(COMPARE, 4, 6), I(JUMP, IF_NOT_BELOW, PLACE),
    I(STORE, 6, 3), I(MOVE, 3, 5), I(JUMP, ALWAYS, SINK),
    [PLACE] = I(STORE, 4, 3), I(CALL, LINK, DIGEST),
    I(ADD_SMALL, 2, 2), I(COMPARE, 2, 1), I(JUMP, IF_BELOW, NEXT), I(HALT, 0, 0),
    [DIGEST] = I(MOVE, 5, 4), I(SHIFT_RIGHT, 5, 5), I(XOR, 4, 5), I(ADD, 4, 3),
    I(SET, 6, PORT), I(STORE, 4, 6), I(RETURN, LINK, 0),
};

int main(int argc, char **argv)
{
    int words = int_arg(argc, argv, 1, 1, 30000);
    int boots = int_arg(argc, argv, 2, 1, 10000000);
    Rng rng = rng_arg(argc, argv, 3);

    static Cpu cpu;
    for (size_t i = 0; i < sizeof firmware / sizeof *firmware; i++)
        bus_write(&cpu, 2 * i, firmware[i]);

    uint64_t sum = 0;
    while (boots--) {
        for (int i = 0; i < words; i++)
            bus_write(&cpu, DATA + 2 * i, rng_below(&rng, 1 << 16));
        cpu.pc = 0;
        cpu.r[0] = DATA;
        cpu.r[1] = DATA + 2 * words;
        cpu_run(&cpu);
        if (!cpu.halted)
            fail("illegal instruction");
        sum = mix_bytes(mix(sum, cpu.output), cpu.memory + DATA, 2 * words);
    }
    print_checksum(mix(sum, cpu.cycles));
    return 0;
}
