/* Plays four in a row against itself, by alpha-beta search on bitboards.
   Arguments: search depth, columns, games, seed. */
#include <stdbool.h>

#include "../common.h"

/* A column takes one bit more than its rows, so that lines cannot wrap. */
enum { ROWS = 6, PITCH = ROWS + 1, WIN = 10000, TABLE_BITS = 14 };

typedef struct {
    uint64_t mover, waiter;
} Position;

typedef struct {
    Position position;
    int16_t lower, upper;
    int8_t depth, column;
} Memo;

static const int directions[4] = {1, PITCH - 1, PITCH, PITCH + 1};
static Memo table[1 << TABLE_BITS];
static int columns;
static uint64_t visited;

static bool has_four(uint64_t stones)
{
    for (int k = 0; k < 4; k++) {
        uint64_t pairs = stones & stones >> directions[k];
        if (pairs & pairs >> 2 * directions[k])
            return true;
    }
    return false;
}

static int count_bits(uint64_t bits)
{
    int count = 0;
    for (; bits; bits &= bits - 1)
        count++;
    return count;
}

static int promise(uint64_t stones)
{
    int score = 0;
    for (int k = 0; k < 4; k++) {
        uint64_t pairs = stones & stones >> directions[k];
        score += count_bits(pairs) + 4 * count_bits(pairs & pairs >> directions[k]);
    }
    return score;
}

static bool drop(Position from, int column, Position *to)
{
    uint64_t foot = (uint64_t)1 << column * PITCH;
    uint64_t stone = ((from.mover | from.waiter) + foot) & foot * ((1 << ROWS) - 1);
    *to = (Position){from.waiter, from.mover | stone};
    return stone != 0;
}

/* Sets `choice` to the best column, if it searches any. */
static int search(Position position, int depth, int alpha, int beta, int *choice)
{
    visited++;
    if (has_four(position.waiter))
        return -WIN - depth;
    if (depth == 0)
        return promise(position.mover) - promise(position.waiter);

    Memo *memo = &table[mix(position.mover * 3, position.waiter) >> (64 - TABLE_BITS)];
    bool known = memo->position.mover == position.mover && memo->position.waiter == position.waiter;
    if (known && !choice && memo->depth >= depth) {
        if (memo->lower >= beta)
            return memo->lower;
        if (memo->upper <= alpha)
            return memo->upper;
    }
    int first = known ? memo->column : columns / 2, best = -2 * WIN, best_column = -1;
    for (int k = 0; k < columns && best < beta; k++) {
        int column = (first + k) % columns;
        Position next;
        if (!drop(position, column, &next))
            continue;
        int score = -search(next, depth - 1, -beta, -(best > alpha ? best : alpha), NULL);
        if (score > best) {
            best = score;
            best_column = column;
        }
    }
    if (best_column < 0)
        return 0;
    *memo = (Memo){position, best > alpha ? best : -2 * WIN, best < beta ? best : 2 * WIN, depth,
                   best_column};
    if (choice)
        *choice = best_column;
    return best;
}

int main(int argc, char **argv)
{
    int depth = int_arg(argc, argv, 1, 1, 20);
    columns = int_arg(argc, argv, 2, 4, 9);
    int games = int_arg(argc, argv, 3, 1, 1000000);
    Rng rng = rng_arg(argc, argv, 4);

    uint64_t sum = 0;
    while (games--) {
        Position position = {0, 0};
        for (int opening = 0; opening < 4; opening++)
            drop(position, rng_below(&rng, columns), &position);
        for (;;) {
            int column = -1;
            sum = mix(sum, search(position, depth, -2 * WIN, 2 * WIN, &column));
            if (column < 0)
                break;
            drop(position, column, &position);
        }
    }
    print_checksum(mix(sum, visited));
    return 0;
}
