/* Compiles regular expressions to nondeterministic automata and finds where their matches end.
   Arguments: text length, alphabet size, seed. */
#include "../common.h"

#define MAX_STATES 128

enum { LETTERS, SPLIT, EMPTY, ACCEPT };

typedef struct {
    int kind;
    uint32_t letters; /* one bit per letter that the state consumes */
    int next, other;
    int visited; /* the last text position at which the state was listed */
} State;

typedef struct {
    int first, last;
} Fragment;

static const char *const patterns[] = {
    "(ab|ba)+c?d", "a[bcd]*a.b", "(a|b|c)(de|ed|.a)*f", "[abc]+d[abef]+(g|cc)",
    "b....a...c",  "((ab?)+|c(d|e)*)b.a",
};
static State states[MAX_STATES];
static int state_count;

static int add_state(int kind, uint32_t letters, int next, int other)
{
    if (state_count == MAX_STATES)
        fail("the pattern is too long");
    states[state_count] = (State){kind, letters, next, other, -1};
    return state_count++;
}

static Fragment parse_choice(const char **pattern);

static Fragment parse_atom(const char **pattern)
{
    char c = *(*pattern)++;
    if (c == '(') {
        Fragment inner = parse_choice(pattern);
        (*pattern)++;
        return inner;
    }
    uint32_t letters = 0;
    if (c == '[') {
        while ((c = *(*pattern)++) != ']')
            letters |= 1u << (c - 'a');
    } else {
        letters = c == '.' ? ~0u : 1u << (c - 'a');
    }
    int state = add_state(LETTERS, letters, -1, -1);
    return (Fragment){state, state};
}

static Fragment parse_repeat(const char **pattern)
{
    Fragment atom = parse_atom(pattern);
    char c = **pattern;
    if (c != '*' && c != '+' && c != '?')
        return atom;
    (*pattern)++;
    int end = add_state(EMPTY, 0, -1, -1);
    int split = add_state(SPLIT, 0, atom.first, end);
    states[atom.last].next = c == '?' ? end : split;
    return (Fragment){c == '+' ? atom.first : split, end};
}

static Fragment parse_choice(const char **pattern)
{
    Fragment left = parse_repeat(pattern);
    while (**pattern && **pattern != '|' && **pattern != ')') {
        Fragment part = parse_repeat(pattern);
        states[left.last].next = part.first;
        left.last = part.last;
    }
    if (**pattern != '|')
        return left;
    (*pattern)++;
    Fragment right = parse_choice(pattern);
    int end = add_state(EMPTY, 0, -1, -1);
    states[left.last].next = states[right.last].next = end;
    return (Fragment){add_state(SPLIT, 0, left.first, right.first), end};
}

static void activate(int index, int position, int *list, int *count)
{
    State *state = &states[index];
    if (state->visited == position)
        return;
    state->visited = position;
    if (state->kind == SPLIT)
        activate(state->other, position, list, count);
    if (state->kind == SPLIT || state->kind == EMPTY)
        activate(state->next, position, list, count);
    else
        list[(*count)++] = index;
}

static uint64_t search(int start, const char *text, int length)
{
    int lists[2][MAX_STATES];
    int count = 0;
    uint64_t ends = 0;
    for (int position = 0; position < length; position++) {
        int *current = lists[position % 2], *next = lists[1 - position % 2];
        int next_count = 0;
        activate(start, position, current, &count);
        for (int i = 0; i < count; i++) {
            const State *state = &states[current[i]];
            if (state->kind == ACCEPT)
                ends = ends * 31 + position;
            else if ((state->letters >> (text[position] - 'a')) & 1)
                activate(state->next, position + 1, next, &next_count);
        }
        count = next_count;
    }
    return ends;
}

int main(int argc, char **argv)
{
    int length = int_arg(argc, argv, 1, 1, 100000000);
    int alphabet = int_arg(argc, argv, 2, 1, 26);
    Rng rng = rng_arg(argc, argv, 3);

    char *text = allocate(length, 1);
    for (int i = 0; i < length; i++)
        text[i] = (char)('a' + rng_below(&rng, alphabet));

    uint64_t sum = 0;
    for (size_t p = 0; p < sizeof patterns / sizeof *patterns; p++) {
        const char *cursor = patterns[p];
        state_count = 0;
        Fragment whole = parse_choice(&cursor);
        states[whole.last].next = add_state(ACCEPT, 0, -1, -1);
        sum = mix(sum, search(whole.first, text, length));
    }
    print_checksum(sum);
    free(text);
    return 0;
}
