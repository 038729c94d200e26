/* Preloaded: as each process ends, adds its status, which has its peak memory, to a log.
   The kernel's own figure for a child is never less than that of the process that started it. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((destructor)) static void note_peak(void) {
    char status[4096];
    const char *path = getenv("SMARTCC_PEAK");
    int from = open("/proc/self/status", O_RDONLY), to = path ? open(path, O_WRONLY | O_APPEND) : -1;
    ssize_t length = read(from, status, sizeof status);
    if (length > 0 && write(to, status, length) < 0) return;
}
