// Writes random scripts, parses them, and runs them by walking trees of variants.
// Arguments: nesting depth, runs of each script, scripts, seed.
#include <string>
#include <vector>

#include "../common.h"
#include "script.h"

namespace {

struct Walker {
    Variables &variables;

    uint32_t value(Operand operand) { return std::visit(*this, operand->form); }
    uint32_t operator()(uint32_t literal) { return literal; }
    uint32_t operator()(Name name) { return variables[name.slot]; }
    uint32_t operator()(const Operation &operation)
    {
        uint32_t a = value(operation.left), b = value(operation.right);
        switch (operation.symbol) {
        case '<': return a < b;
        case '^': return a ^ b;
        case '&': return a & b;
        case '+': return a + b;
        case '-': return a - b;
        case '*': return a * b;
        default: return b ? a % b : a;
        }
    }

    void operator()(const Assign &assign) { variables[assign.slot] = value(assign.value); }
    void operator()(const Branch &branch)
    {
        execute(value(branch.test) ? branch.then : branch.otherwise, variables);
    }
    void operator()(const Repeat &repeat)
    {
        for (uint32_t left = value(repeat.times); left > 0; left--)
            execute(repeat.body, variables);
    }
};

// Expands a pattern, in which V, E, S and B stand for a variable, expression, statement and block.
void expand(const char *pattern, int depth, Rng &rng, std::string &out)
{
    static const char *const expressions[] = {"V", "V+17", "E*V+E", "(E^E)", "E-V%1021", "(E&V)"};
    static const char *const statements[] = {"V=E;", "?V<(E)BB", "@2+V%4B"};
    for (; *pattern; pattern++) {
        if (*pattern == 'V')
            out += char('a' + rng_below(&rng, 26));
        else if (*pattern == 'E')
            expand(expressions[rng_below(&rng, depth < 0 ? 2 : 6)], depth - 2, rng, out);
        else if (*pattern == 'S')
            expand(statements[depth > 0 ? rng_below(&rng, 3) : 0], depth, rng, out);
        else if (*pattern == 'B')
            expand("{SSS}", depth - 1, rng, out);
        else
            out += *pattern;
    }
}

template <typename Node>
Pool<Node> pool_over(std::vector<Node> &room)
{
    return {room.data(), room.data(), room.data() + room.size()};
}

} // namespace

void execute(Block block, Variables &variables)
{
    for (; block; block = block->next)
        std::visit(Walker{variables}, block->form);
}

int main(int argc, char **argv)
{
    int depth = int_arg(argc, argv, 1, 1, 6);
    int runs = int_arg(argc, argv, 2, 1, 1000000);
    int scripts = int_arg(argc, argv, 3, 1, 1000000);
    Rng rng = rng_arg(argc, argv, 4);

    std::vector<Expression> expressions(1 << 17);
    std::vector<Statement> statements(1 << 15);
    Arena arena{pool_over(expressions), pool_over(statements)};
    uint64_t sum = 0;
    while (scripts--) {
        std::string source;
        expand("B", depth, rng, source);
        Block script = parse(source, arena);
        for (int run = 0; run < runs; run++) {
            Variables variables;
            for (uint32_t &variable : variables)
                variable = rng_next(&rng);
            execute(script, variables);
            sum = mix_bytes(sum, variables.data(), sizeof variables);
        }
    }
    print_checksum(sum);
    return 0;
}
