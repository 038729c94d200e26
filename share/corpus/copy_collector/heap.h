/* A heap of tuples of tagged words, with a two-space copying collector. */
#ifndef HEAP_H
#define HEAP_H

#include <stdint.h>

/* Odd values are integers; even ones refer to a tuple, except NIL. */
typedef uint32_t Value;
enum { NIL = 0, ROOTS = 8 };

typedef struct {
    Value *space, *reserve;
    uint32_t used, capacity, collections;
    Value roots[ROOTS];
} Heap;

static inline Value tag(uint32_t number) { return number << 1 | 1; }
static inline uint32_t untag(Value value) { return value >> 1; }
static inline Value *fields(const Heap *heap, Value tuple) { return heap->space + tuple / 2; }

/* Makes room for `words`, which may move every tuple. */
void heap_reserve(Heap *heap, uint32_t words);
/* Takes count + 1 of the reserved words. */
Value heap_tuple(Heap *heap, uint32_t count, const Value *values);

#endif
