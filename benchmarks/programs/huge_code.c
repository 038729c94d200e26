/* A library that moves its program's code to huge pages, or else ends the program.
   The program's segments must be aligned to such a page. */
#define _GNU_SOURCE
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, COLLAPSE = 25 /* Linux 6.1's MADV_COLLAPSE */ };

static uintptr_t rounded(uintptr_t size) { return (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE; }

static int move_code(struct dl_phdr_info *program, size_t size, void *unused) {
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X)) continue;
        char *code = (char *)(program->dlpi_addr + segment->p_vaddr);
        size_t length = rounded(segment->p_memsz);
        void *room = mmap(0, length + HUGE_PAGE, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        char *copy = (char *)rounded((uintptr_t)room);
        if ((uintptr_t)code % HUGE_PAGE || madvise(copy, length, MADV_HUGEPAGE)) abort();
        memcpy(copy, code, segment->p_memsz);
        if (madvise(copy, length, COLLAPSE) || mprotect(copy, length, PROT_READ | PROT_EXEC) ||
            mremap(copy, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, code) != code)
            abort();
    }
    return 1;
}

__attribute__((constructor)) static void start(void) { dl_iterate_phdr(move_code, 0); }
