/* Decodes instructions and dispatches them through a table of functions. */
#include "cpu.h"

static void result(Cpu *cpu, int a, uint32_t wide)
{
    cpu->r[a] = (uint16_t)wide;
    cpu->zero = cpu->r[a] == 0;
    cpu->carry = wide > 0xffff;
}

static void set(Cpu *cpu, int a, int b) { cpu->r[a] = (uint16_t)b; }
static void move(Cpu *cpu, int a, int b) { cpu->r[a] = cpu->r[b & 7]; }
static void add(Cpu *cpu, int a, int b) { result(cpu, a, cpu->r[a] + cpu->r[b & 7]); }
static void add_small(Cpu *cpu, int a, int b) { result(cpu, a, cpu->r[a] + (uint16_t)b); }
static void toggle(Cpu *cpu, int a, int b) { result(cpu, a, cpu->r[a] ^ cpu->r[b & 7]); }
static void shift_right(Cpu *cpu, int a, int b) { result(cpu, a, cpu->r[a] >> (b & 15)); }
static void load(Cpu *cpu, int a, int b) { cpu->r[a] = bus_read(cpu, cpu->r[b & 7]); }
static void store(Cpu *cpu, int a, int b) { bus_write(cpu, cpu->r[b & 7], cpu->r[a]); }
static void return_to(Cpu *cpu, int a, int b) { cpu->pc = cpu->r[a] + 2 * b; }
static void halt(Cpu *cpu, int a, int b) { cpu->r[a] = (uint16_t)b; cpu->halted = true; }

static void compare(Cpu *cpu, int a, int b)
{
    cpu->zero = cpu->r[a] == cpu->r[b & 7];
    cpu->carry = cpu->r[a] < cpu->r[b & 7];
}

static void jump(Cpu *cpu, int condition, int target)
{
    bool flag = condition >= IF_BELOW ? cpu->carry : cpu->zero;
    if (condition == ALWAYS || flag == (condition & 1)) {
        cpu->pc = 2 * target;
        cpu->cycles++;
    }
}

static void call(Cpu *cpu, int a, int target)
{
    cpu->r[a] = cpu->pc;
    jump(cpu, ALWAYS, target);
}

static void (*const handlers[OPCODES])(Cpu *, int, int) = {
    [SET] = set, [MOVE] = move, [ADD] = add, [ADD_SMALL] = add_small, [COMPARE] = compare,
    [XOR] = toggle, [SHIFT_RIGHT] = shift_right, [LOAD] = load, [STORE] = store, [JUMP] = jump,
    [CALL] = call, [RETURN] = return_to, [HALT] = halt,
};

void cpu_run(Cpu *cpu)
{
    for (cpu->halted = false; !cpu->halted;) {
        unsigned word = bus_read(cpu, cpu->pc);
        cpu->pc += 2;
        if (word >> 12 >= OPCODES)
            return;
        handlers[word >> 12](cpu, word >> 9 & 7, (int)((word & 0x1ff) ^ 0x100) - 0x100);
    }
}
