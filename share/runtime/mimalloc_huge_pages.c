/* Gives mimalloc 512 MB of address space on huge pages, which it fills before it asks for more.
   Its own option for this would first draw on the pool that the administrator has set aside. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

bool mi_manage_os_memory(void *, size_t, bool is_committed, bool is_large, bool is_zero, int node);

enum { HEAP = 512 << 20, SEGMENT = 64 << 20, ANY_NODE = -1 };

static void smartcc_mimalloc_huge_pages(void) {
    int kind = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char *region = mmap(NULL, HEAP + SEGMENT, PROT_READ | PROT_WRITE, kind, -1, 0);
    if (region == MAP_FAILED) return;
    char *start = region + -(uintptr_t)region % SEGMENT;
    if (madvise(start, HEAP, MADV_HUGEPAGE) ||
        !mi_manage_os_memory(start, HEAP, true, false, true, ANY_NODE))
        munmap(region, HEAP + SEGMENT);
}

/* Before any constructor, so that their order stays as it is. */
__attribute__((section(".preinit_array"), used)) static void (*entry)(void) =
    smartcc_mimalloc_huge_pages;
