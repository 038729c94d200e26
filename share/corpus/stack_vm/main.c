/* Compiles a random script of assignments, branches and calls to bytecode and runs it in a loop.
   Arguments: statements, expression depth, iterations, seed. */
#include "../common.h"
#include "vm.h"

#define MAX_CODE 65536
#define COUNTER 7 /* the variable that counts iterations */
#define SCRAMBLE 0 /* the address of the script's one subroutine */

static Instruction code[MAX_CODE] = {
    {OP_PUSH, 40503}, {OP_MUL, 0}, {OP_DUP, 0}, {OP_PUSH, 11}, {OP_SHR, 0}, {OP_XOR, 0},
    {OP_RETURN, 0},
};
static int code_size = 7;
static Machine machine;

static int emit(Opcode opcode, int operand)
{
    if (code_size == MAX_CODE)
        fail("the script is too long");
    code[code_size] = (Instruction){opcode, operand};
    return code_size++;
}

static void emit_expression(int depth, Rng *rng)
{
    static const Opcode binary[] = {OP_ADD, OP_ADD, OP_SUB, OP_MUL, OP_XOR};
    if (depth == 0) {
        emit(OP_GET, rng_below(rng, 8));
        return;
    }
    emit_expression(depth - 1, rng);
    int choice = rng_below(rng, 8);
    if (choice < 5) {
        emit_expression(rng_below(rng, depth), rng);
        emit(binary[choice], 0);
    } else if (choice == 5) {
        emit(OP_PUSH, 3 + rng_below(rng, 5000));
        emit(OP_MOD, 0);
    } else {
        emit(choice == 6 ? OP_LOAD : OP_CALL, SCRAMBLE);
    }
}

static void emit_statement(int depth, Rng *rng)
{
    int choice = rng_below(rng, 5);
    emit_expression(depth, rng);
    if (choice == 0) {
        emit_expression(1, rng);
        emit(OP_LESS, 0);
        int branch = emit(OP_JUMP_ZERO, 0);
        emit_statement(depth, rng);
        code[branch].operand = code_size;
    } else if (choice == 1) {
        emit_expression(1, rng);
        emit(OP_STORE, 0);
    } else {
        int variable = rng_below(rng, COUNTER);
        emit(OP_GET, variable);
        emit(OP_ADD, 0);
        emit(OP_SET, variable);
    }
}

int main(int argc, char **argv)
{
    int statements = int_arg(argc, argv, 1, 1, 5000);
    int depth = int_arg(argc, argv, 2, 0, 10);
    machine.variables[COUNTER] = int_arg(argc, argv, 3, 1, 100000000);
    Rng rng = rng_arg(argc, argv, 4);

    int entry = emit(OP_GET, COUNTER);
    int exit_branch = emit(OP_JUMP_ZERO, 0);
    for (int i = 0; i < statements; i++)
        emit_statement(depth, &rng);
    emit(OP_GET, COUNTER);
    emit(OP_PUSH, 1);
    emit(OP_SUB, 0);
    emit(OP_SET, COUNTER);
    emit(OP_JUMP, entry);
    code[exit_branch].operand = emit(OP_HALT, 0);
    for (int i = 0; i < VM_MEMORY; i++)
        machine.memory[i] = rng_next(&rng);

    uint64_t sum = vm_run(&machine, code, entry);
    sum = mix_bytes(sum, machine.variables, sizeof machine.variables);
    print_checksum(mix_bytes(sum, machine.memory, sizeof machine.memory));
    return 0;
}
