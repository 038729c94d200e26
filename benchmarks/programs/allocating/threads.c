/* Threads that allocate, grow and free blocks, some of them another thread's: app SEED THREADS STEPS
 * The steps are shared among the threads. What it prints does not depend on their order.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "common.h"

enum { MOST_THREADS = 64, OWN_SLOTS = 2048, SHARED_SLOTS = 1024 };

struct worker {
    pthread_t thread;
    uint64_t random, sum;
    long steps;
};

static _Atomic(uint64_t *) shared[SHARED_SLOTS];

static uint32_t draw(struct worker *worker)
{
    worker->random = worker->random * 6364136223846793005u + 1442695040888963407u;
    return worker->random >> 33;
}

/* Most are small, and one in 64 has up to 8 KB. */
static size_t draw_size(struct worker *worker)
{
    size_t most = draw(worker) % 64 ? 200 : 8192;
    return sizeof(uint64_t) + draw(worker) % most;
}

static uint64_t *checked(void *block)
{
    if (!block)
        exit(1);
    return block;
}

/* Frees a block, if there is one, and returns the number that it held. */
static uint64_t release(uint64_t *block)
{
    uint64_t number = block ? *block : 0;
    free(block);
    return number;
}

static void *work(void *argument)
{
    struct worker worker = { .random = ((struct worker *)argument)->random };
    uint64_t *own[OWN_SLOTS] = { 0 };
    for (long step = ((struct worker *)argument)->steps; step > 0; step--) {
        uint64_t **slot = &own[draw(&worker) % OWN_SLOTS];
        uint32_t action = draw(&worker) % 8;
        size_t size = draw_size(&worker);
        if (*slot && action == 0) {
            *slot = checked(realloc(*slot, size));
            continue;
        }
        if (action == 1)
            *slot = atomic_exchange(&shared[draw(&worker) % SHARED_SLOTS], *slot);
        worker.sum += release(*slot);
        *slot = checked(malloc(size));
        memset(*slot, 1, size);
        **slot = draw(&worker);
    }
    for (int index = 0; index < OWN_SLOTS; index++)
        worker.sum += release(own[index]);
    ((struct worker *)argument)->sum = worker.sum;
    return NULL;
}

int main(int argc, char **argv)
{
    static struct worker workers[MOST_THREADS];
    int count = argc == 4 ? atoi(argv[2]) : 0;
    if (count < 1 || count > MOST_THREADS)
        return 2;
    for (int index = 0; index < count; index++) {
        workers[index].random = atol(argv[1]) * MOST_THREADS + index;
        workers[index].steps = atol(argv[3]) / count;
        if (pthread_create(&workers[index].thread, NULL, work, &workers[index]))
            return 1;
    }
    uint64_t sum = 0;
    for (int index = 0; index < count; index++) {
        pthread_join(workers[index].thread, NULL);
        sum += workers[index].sum;
    }
    for (int index = 0; index < SHARED_SLOTS; index++)
        sum += release(shared[index]);
    printf("%llu\n", (unsigned long long)sum);
    return 0;
}
