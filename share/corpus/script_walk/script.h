// A small language of unsigned variables a to z, with assignments, branches and counted loops.
#ifndef SCRIPT_H
#define SCRIPT_H

#include <array>
#include <cstdint>
#include <string_view>
#include <variant>

struct Expression;
struct Statement;
using Operand = const Expression *;
using Block = const Statement *; // the first of a list, or null

struct Name { int slot; };
struct Operation { char symbol; Operand left, right; };
struct Expression { std::variant<uint32_t, Name, Operation> form; };

struct Assign { int slot; Operand value; };
struct Branch { Operand test; Block then, otherwise; };
struct Repeat { Operand times; Block body; };
struct Statement { std::variant<Assign, Branch, Repeat> form; Block next; };

// Room, owned by the caller, for the nodes of one script at a time.
template <typename Node>
struct Pool {
    Node *first, *unused, *end;
};

struct Arena {
    Pool<Expression> expressions;
    Pool<Statement> statements;
};

using Variables = std::array<uint32_t, 26>;

Block parse(std::string_view source, Arena &arena);
void execute(Block block, Variables &variables);

#endif
