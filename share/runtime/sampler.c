/* Finds where a workload spends its time. It is loaded into each process through LD_PRELOAD.
 *
 * Each sample is appended at once to the file SMARTCC_SAMPLES, so that none is lost however a
 * process ends. It is a line of the process's id and the offset within the running file, both in
 * hexadecimal, then "k" if the time went to the kernel or else "u", and the file's path. A line with
 * "m" is no sample, and names a file whose code the process has loaded.
 * The signal handler calls only what is safe there.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#if defined __x86_64__
#define PLACE(machine) (machine).gregs[REG_RIP]
#elif defined __aarch64__
#define PLACE(machine) (machine).pc
#else
#error no sampler for this processor
#endif

static char log_path[PATH_MAX], maps[1 << 20], line[PATH_MAX + 64], busy;

static unsigned long hexadecimal(const char **text) {
    unsigned long value = 0;
    for (; **text != ' ' && **text != '-' && **text; ++*text)
        value = value * 16 + (**text <= '9' ? **text - '0' : **text - 'a' + 10);
    *text += **text != 0;
    return value;
}

static char *put_hexadecimal(char *text, unsigned long value) {
    for (int digit = 16; digit--; value /= 16) text[digit] = "0123456789abcdef"[value % 16];
    text[16] = ' ';
    return text + 17;
}

/* The path ends with the newline at the address end. */
static void put_line(unsigned long offset, char kind, const char *path, const char *end) {
    if (!path || end - path >= PATH_MAX) return;
    char *rest = put_hexadecimal(put_hexadecimal(line, getpid()), offset);
    *rest++ = kind, *rest++ = ' ';
    rest = mempcpy(rest, path, end + 1 - path);
    int file = open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (file >= 0) write(file, line, rest - line), close(file);
}

static void read_maps(void) {
    int file = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    long size = 0, more;
    while (file >= 0 && (more = read(file, maps + size, sizeof maps - 1 - size)) > 0) size += more;
    maps[size] = 0;
    close(file);
    for (const char *at = maps, *end; (end = strchr(at, '\n')); at = end + 1)
        if (strchr(at, ' ')[sizeof "r-"] == 'x') put_line(0, 'm', memchr(at, '/', end - at), end);
}

/* Returns "k" if most of the time since the last call went to the kernel. */
static char mode(void) {
    static long before;
    struct rusage used;
    getrusage(RUSAGE_SELF, &used);
    long lead = (used.ru_stime.tv_sec - used.ru_utime.tv_sec) * 1000000 + used.ru_stime.tv_usec -
                used.ru_utime.tv_usec;
    char found = lead > before ? 'k' : 'u';
    before = lead;
    return found;
}

/* Returns whether the address is in a mapping that is known. */
static int report(unsigned long address) {
    for (const char *at = maps, *end; (end = strchr(at, '\n')); at = end + 1) {
        unsigned long start = hexadecimal(&at), stop = hexadecimal(&at);
        const char *path = memchr(at, '/', end - at);
        if (address < start || address >= stop) continue;
        at += sizeof "r-xp";
        put_line(hexadecimal(&at) + address - start, mode(), path, end);
        return 1;
    }
    return 0;
}

static void take(int number, siginfo_t *info, void *context) {
    unsigned long address = PLACE(((ucontext_t *)context)->uc_mcontext);
    int error = errno;
    (void)number, (void)info;
    if (__atomic_test_and_set(&busy, __ATOMIC_ACQUIRE)) return;
    if (!report(address)) read_maps(), report(address);
    __atomic_clear(&busy, __ATOMIC_RELEASE);
    errno = error;
}

/* Unlike setitimer's, this timer ends at an exec, where its signal would be fatal. */
static void start_timer(void) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF};
    struct itimerspec each_millisecond = {{0, 1000000}, {0, 1000000}};
    timer_t timer;
    busy = maps[0] = 0;
    if (!timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer))
        timer_settime(timer, 0, &each_millisecond, NULL);
}

__attribute__((constructor)) static void start(void) {
    struct sigaction action = {.sa_sigaction = take, .sa_flags = SA_SIGINFO | SA_RESTART};
    const char *path = getenv("SMARTCC_SAMPLES");
    if (!path) return;
    strncpy(log_path, path, sizeof log_path - 1);
    sigaction(SIGPROF, &action, NULL);
    pthread_atfork(NULL, NULL, start_timer);
    start_timer();
}
