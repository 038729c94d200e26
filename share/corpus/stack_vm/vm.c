/* The instruction dispatch loop. */
#include "vm.h"

static void push(Machine *machine, uint32_t value)
{
    machine->stack[machine->depth++] = value;
}

static uint32_t pop(Machine *machine)
{
    return machine->stack[--machine->depth];
}

uint64_t vm_run(Machine *m, const Instruction *code, int entry)
{
    int returns[16] = {0};
    int calls = 0, pc = entry;
    for (uint64_t executed = 1;; executed++) {
        Instruction in = code[pc++];
        uint32_t top;
        switch (in.opcode) {
        case OP_PUSH:  push(m, in.operand); break;
        case OP_GET:   push(m, m->variables[in.operand]); break;
        case OP_SET:   m->variables[in.operand] = pop(m); break;
        case OP_LOAD:  top = pop(m); push(m, m->memory[top % VM_MEMORY]); break;
        case OP_STORE: top = pop(m); m->memory[top % VM_MEMORY] = pop(m); break;
        case OP_DUP:   push(m, m->stack[m->depth - 1]); break;
        case OP_ADD:   top = pop(m); push(m, pop(m) + top); break;
        case OP_SUB:   top = pop(m); push(m, pop(m) - top); break;
        case OP_MUL:   top = pop(m); push(m, pop(m) * top); break;
        case OP_MOD:   top = pop(m); push(m, pop(m) % top); break;
        case OP_XOR:   top = pop(m); push(m, pop(m) ^ top); break;
        case OP_SHR:   top = pop(m); push(m, pop(m) >> (top & 31)); break;
        case OP_LESS:  top = pop(m); push(m, pop(m) < top); break;
        case OP_JUMP:  pc = in.operand; break;
        case OP_JUMP_ZERO:
            if (pop(m) == 0)
                pc = in.operand;
            break;
        case OP_CALL:
            returns[calls++] = pc;
            pc = in.operand;
            break;
        case OP_RETURN:
            pc = returns[--calls];
            break;
        case OP_HALT:
            return executed;
        }
    }
}
