/* Asks for huge pages for the first 512 MB of glibc's heap, which takes address space only.
   glibc.malloc.hugetlb=1 does much the same, but a program cannot carry that variable. */
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HEAP = 512 << 20, LARGEST_IN_HEAP = 32 << 20, USUAL_PADDING = 128 << 10, PAGE = 2 << 20 };

static void smartcc_huge_pages(void) {
    uintptr_t start = ((uintptr_t)sbrk(0) + PAGE - 1) / PAGE * PAGE;
    mallopt(M_TOP_PAD, HEAP);
    mallopt(M_TRIM_THRESHOLD, 2 * HEAP);
    mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
    void *volatile first = malloc(2 * USUAL_PADDING);
    free(first);
    mallopt(M_TOP_PAD, USUAL_PADDING);
    uintptr_t end = (uintptr_t)sbrk(0);
    if (end > start) madvise((void *)start, end - start, MADV_HUGEPAGE);
}

/* Before any constructor, so that their order stays as it is. */
__attribute__((section(".preinit_array"), used)) static void (*entry)(void) = smartcc_huge_pages;
