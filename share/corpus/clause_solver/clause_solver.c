/* Decides random formulas of three-literal clauses, by backtracking with watched literals.
   Arguments: variables, clauses per hundred variables, formulas, seed. */
#include <stdbool.h>

#include "../common.h"

enum { MAX_VARIABLES = 200, MAX_CLAUSES = 10 * MAX_VARIABLES, WIDTH = 3 };

/* Literal 2v is variable v, and 2v + 1 its negation. A clause watches its first two. */
typedef struct {
    short literals[WIDTH];
} Clause;

typedef struct {
    int variables, assigned;
    unsigned long decisions;
    bool holds[2 * MAX_VARIABLES];
    unsigned blame[2 * MAX_VARIABLES];
    short trail[MAX_VARIABLES];
    int watching[2 * MAX_VARIABLES];
    Clause *watchers[2 * MAX_VARIABLES][MAX_CLAUSES];
} Solver;

static void watch(Solver *s, int literal, Clause *clause)
{
    s->watchers[literal][s->watching[literal]++] = clause;
}

static void assign(Solver *s, int literal)
{
    s->holds[literal] = true;
    s->trail[s->assigned++] = literal;
}

static bool propagate(Solver *s, int from)
{
    for (; from < s->assigned; from++) {
        int lost = s->trail[from] ^ 1;
        for (int i = s->watching[lost] - 1; i >= 0; i--) {
            Clause *clause = s->watchers[lost][i];
            short *literals = clause->literals;
            int side = literals[1] == lost, other = literals[!side];
            if (s->holds[other])
                continue;
            if (!s->holds[literals[2] ^ 1]) {
                literals[side] = literals[2];
                literals[2] = lost;
                watch(s, literals[side], clause);
                s->watchers[lost][i] = s->watchers[lost][--s->watching[lost]];
            } else if (!s->holds[other ^ 1]) {
                assign(s, other);
            } else {
                for (int k = 0; k < WIDTH; k++)
                    s->blame[literals[k]]++;
                return false;
            }
        }
    }
    return true;
}

static bool solve(Solver *s)
{
    int choice = -1, mark = s->assigned;
    for (int literal = 0; literal < 2 * s->variables; literal++)
        if (!s->holds[literal] && !s->holds[literal ^ 1] &&
            (choice < 0 || s->blame[literal] > s->blame[choice]))
            choice = literal;
    if (choice < 0)
        return true;
    for (int flip = 0; flip < 2; flip++) {
        s->decisions++;
        assign(s, choice ^ flip);
        if (propagate(s, mark) && solve(s))
            return true;
        while (s->assigned > mark)
            s->holds[s->trail[--s->assigned]] = false;
    }
    return false;
}

static Clause random_clause(int variables, Rng *rng)
{
    Clause clause;
    short *l = clause.literals;
    do {
        for (int k = 0; k < WIDTH; k++)
            l[k] = rng_below(rng, 2 * variables);
    } while (l[0] / 2 == l[1] / 2 || l[0] / 2 == l[2] / 2 || l[1] / 2 == l[2] / 2);
    return clause;
}

int main(int argc, char **argv)
{
    static Solver solver;
    static Clause clauses[MAX_CLAUSES];
    solver.variables = int_arg(argc, argv, 1, WIDTH, MAX_VARIABLES);
    int count = solver.variables * int_arg(argc, argv, 2, 1, 1000) / 100;
    int formulas = int_arg(argc, argv, 3, 1, 1000000);
    Rng rng = rng_arg(argc, argv, 4);

    uint64_t sum = 0;
    while (formulas--) {
        solver.assigned = 0;
        for (int literal = 0; literal < 2 * solver.variables; literal++) {
            solver.holds[literal] = false;
            solver.blame[literal] = 0;
            solver.watching[literal] = 0;
        }
        for (Clause *clause = clauses; clause < clauses + count; clause++) {
            *clause = random_clause(solver.variables, &rng);
            watch(&solver, clause->literals[0], clause);
            watch(&solver, clause->literals[1], clause);
        }
        sum = mix(sum, solve(&solver));
        sum = mix_bytes(sum, solver.trail, solver.assigned * sizeof(short));
    }
    print_checksum(mix(sum, solver.decisions));
    return 0;
}
