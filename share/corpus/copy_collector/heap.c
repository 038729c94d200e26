/* A tuple's header is its tagged length or, once it has moved, its new reference. */
#include "heap.h"

#include "../common.h"

Value heap_tuple(Heap *heap, uint32_t count, const Value *values)
{
    heap->space[heap->used++] = tag(count);
    Value tuple = 2 * heap->used;
    for (uint32_t i = 0; i < count; i++)
        heap->space[heap->used++] = values[i];
    return tuple;
}

static Value evacuate(Heap *heap, Value value)
{
    if (value == NIL || value & 1)
        return value;
    Value *header = heap->reserve + value / 2 - 1;
    if (*header & 1)
        *header = heap_tuple(heap, untag(*header), header + 1);
    return *header;
}

void heap_reserve(Heap *heap, uint32_t words)
{
    if (heap->capacity - heap->used >= words)
        return;
    Value *old = heap->space;
    heap->space = heap->reserve;
    heap->reserve = old;
    heap->used = 0;
    heap->collections++;
    for (int i = 0; i < ROOTS; i++)
        heap->roots[i] = evacuate(heap, heap->roots[i]);
    for (uint32_t scan = 0; scan < heap->used; scan++)
        heap->space[scan] = evacuate(heap, heap->space[scan]);
    if (heap->capacity - heap->used < words)
        fail("the heap is full");
}
