/* A stack machine on unsigned 32-bit words. It trusts the code that it runs. */
#ifndef VM_H
#define VM_H

#include <stdint.h>

#define VM_MEMORY 4096

typedef enum {
    OP_PUSH, OP_GET, OP_SET, OP_LOAD, OP_STORE, OP_DUP,
    OP_ADD, OP_SUB, OP_MUL, OP_MOD, OP_XOR, OP_SHR, OP_LESS,
    OP_JUMP, OP_JUMP_ZERO, OP_CALL, OP_RETURN, OP_HALT
} Opcode;

typedef struct {
    Opcode opcode;
    int operand;
} Instruction;

typedef struct {
    uint32_t variables[8];
    uint32_t memory[VM_MEMORY];
    uint32_t stack[64];
    int depth;
} Machine;

/* Runs from `entry` to the next halt and returns the number of instructions executed. */
uint64_t vm_run(Machine *machine, const Instruction *code, int entry);

#endif
