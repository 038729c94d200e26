/* Finds where a workload spends its time. It is loaded into each process through LD_PRELOAD.
 *
 * At exit, each sample is appended to the file SMARTCC_SAMPLES as a line: the address within its
 * executable or library, and that file's inode.
 */
#define _GNU_SOURCE
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <ucontext.h>

#if defined __x86_64__
#define PLACE(machine) (machine).gregs[REG_RIP]
#elif defined __aarch64__
#define PLACE(machine) (machine).pc
#else
#error no sampler for this processor
#endif

enum { MOST_SAMPLES = 1 << 16 };
static unsigned long samples[MOST_SAMPLES], taken;

static void take(int number, siginfo_t *info, void *context) {
    unsigned long at = __atomic_fetch_add(&taken, 1, __ATOMIC_RELAXED);
    (void)number, (void)info;
    if (at < MOST_SAMPLES) samples[at] = PLACE(((ucontext_t *)context)->uc_mcontext);
}

/* Unlike setitimer's, this timer ends at an exec, where its signal would be fatal. */
__attribute__((constructor)) static void start(void) {
    struct sigaction action = {.sa_sigaction = take, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF};
    struct itimerspec each_millisecond = {{0, 1000000}, {0, 1000000}};
    timer_t timer;
    sigaction(SIGPROF, &action, NULL);
    if (!timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer))
        timer_settime(timer, 0, &each_millisecond, NULL);
}

static int report(struct dl_phdr_info *module, size_t size, void *file) {
    struct stat status;
    (void)size;
    if (stat(*module->dlpi_name ? module->dlpi_name : "/proc/self/exe", &status)) return 0;
    for (const ElfW(Phdr) *part = module->dlpi_phdr;
         part < module->dlpi_phdr + module->dlpi_phnum; part++) {
        if (part->p_type != PT_LOAD || !(part->p_flags & PF_X)) continue;
        for (unsigned long at = 0; at < taken && at < MOST_SAMPLES; at++) {
            unsigned long address = samples[at] - module->dlpi_addr;
            if (address - part->p_vaddr < part->p_memsz)
                fprintf(file, "%lu %llu\n", address, (unsigned long long)status.st_ino);
        }
    }
    return 0;
}

__attribute__((destructor)) static void finish(void) {
    const char *path = getenv("SMARTCC_SAMPLES");
    FILE *file = path && taken ? fopen(path, "a") : NULL;
    if (!file) return;
    setvbuf(file, NULL, _IOLBF, 0); /* whole lines, as other processes append too */
    dl_iterate_phdr(report, file);
    fclose(file);
}
