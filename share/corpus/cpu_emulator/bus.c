/* Memory access, a little-endian word at a time. */
#include "cpu.h"

uint16_t bus_read(Cpu *cpu, uint16_t address)
{
    cpu->cycles += 1 + (address & 1);
    return cpu->memory[address] | cpu->memory[(uint16_t)(address + 1)] << 8;
}

void bus_write(Cpu *cpu, uint16_t address, uint16_t word)
{
    cpu->cycles += 2;
    if (address == PORT) {
        cpu->output = cpu->output * 65599 + word;
        return;
    }
    cpu->memory[address] = word & 0xff;
    cpu->memory[(uint16_t)(address + 1)] = word >> 8;
}
