// Parses scripts by precedence climbing.
#include "../common.h"
#include "script.h"

namespace {

int precedence(char symbol)
{
    switch (symbol) {
    case '<': return 1;
    case '^': case '&': return 2;
    case '+': case '-': return 3;
    case '*': case '%': return 4;
    default: return 0;
    }
}

template <typename Node>
Node *keep(Pool<Node> &pool, const Node &node)
{
    if (pool.unused == pool.end)
        fail("the script is too long");
    return &(*pool.unused++ = node);
}

struct Parser {
    std::string_view rest;
    Arena &arena;

    char peek() const { return rest.empty() ? '\0' : rest.front(); }

    char take(char low, char high)
    {
        char c = peek();
        if (!c || c < low || c > high)
            fail("syntax error");
        rest.remove_prefix(1);
        return c;
    }

    bool accept(char c) { return peek() == c && take(c, c); }

    Operand primary()
    {
        if (accept('(')) {
            Operand inner = expression();
            take(')', ')');
            return inner;
        }
        if (peek() >= 'a')
            return keep(arena.expressions, {Name{take('a', 'z') - 'a'}});
        uint32_t value = 0;
        do
            value = 10 * value + (take('0', '9') - '0');
        while (peek() >= '0' && peek() <= '9');
        return keep(arena.expressions, {value});
    }

    Operand expression(int above = 0)
    {
        Operand left = primary();
        for (char symbol; precedence(symbol = peek()) > above;) {
            accept(symbol);
            Operand right = expression(precedence(symbol));
            left = keep(arena.expressions, {Operation{symbol, left, right}});
        }
        return left;
    }

    Statement statement()
    {
        // Braced initialisers are evaluated from left to right.
        if (accept('?'))
            return {Branch{expression(), block(), block()}, nullptr};
        if (accept('@'))
            return {Repeat{expression(), block()}, nullptr};
        int slot = take('a', 'z') - 'a';
        take('=', '=');
        Operand value = expression();
        take(';', ';');
        return {Assign{slot, value}, nullptr};
    }

    Block block()
    {
        Block first = nullptr, *link = &first;
        take('{', '{');
        while (!accept('}')) {
            Statement *added = keep(arena.statements, statement());
            *link = added;
            link = &added->next;
        }
        return first;
    }
};

} // namespace

Block parse(std::string_view source, Arena &arena)
{
    arena.expressions.unused = arena.expressions.first;
    arena.statements.unused = arena.statements.first;
    return Parser{source, arena}.block();
}
