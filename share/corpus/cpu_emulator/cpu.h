/* A 16-bit processor with eight registers, condition flags and a port in its address space. */
#ifndef CPU_H
#define CPU_H

#include <stdbool.h>
#include <stdint.h>

enum { SET, MOVE, ADD, ADD_SMALL, COMPARE, XOR, SHIFT_RIGHT, LOAD, STORE, JUMP, CALL, RETURN,
       HALT, OPCODES };
enum { ALWAYS, IF_ZERO, IF_NOT_ZERO, IF_BELOW, IF_NOT_BELOW };
enum { LINK = 7, PORT = 0xfffe };

/* Opcode in 4 bits, register or condition in 3, and register or constant in 9. */
#define INSTRUCTION(opcode, a, b) ((opcode) << 12 | (a) << 9 | ((b) & 0x1ff))

typedef struct {
    uint16_t r[8], pc;
    bool zero, carry, halted;
    uint64_t cycles, output;
    uint8_t memory[1 << 16];
} Cpu;

uint16_t bus_read(Cpu *cpu, uint16_t address);
void bus_write(Cpu *cpu, uint16_t address, uint16_t word);
void cpu_run(Cpu *cpu);

#endif
