/* Preloaded: adds the path of each file that a process opens only to read to a log. */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int noted(int file) {
    char name[32], path[4096];
    const char *log = getenv("SMARTCC_READS");
    int saved = errno;
    if (file < 0 || !log || (fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY) return file;
    snprintf(name, sizeof name, "/proc/self/fd/%d", file);
    ssize_t length = readlink(name, path, sizeof path - 1);
    int to = length > 0 ? syscall(SYS_openat, AT_FDCWD, log, O_WRONLY | O_APPEND) : -1;
    if (to >= 0) {
        path[length] = 0;
        length = write(to, path, length + 1);
        close(to);
    }
    errno = saved;
    return file;
}

#define OPENER(name, folder, ...)                                                  \
    int name(__VA_ARGS__, int flags, ...) {                                        \
        va_list rest;                                                              \
        va_start(rest, flags);                                                     \
        int mode = flags & (O_CREAT | O_TMPFILE) ? va_arg(rest, int) : 0;          \
        va_end(rest);                                                              \
        return noted(syscall(SYS_openat, folder, path, flags | O_LARGEFILE, mode)); \
    }
OPENER(open, AT_FDCWD, const char *path)
OPENER(open64, AT_FDCWD, const char *path)
OPENER(openat, folder, int folder, const char *path)
OPENER(openat64, folder, int folder, const char *path)

#define STREAM_OPENER(name)                                                 \
    FILE *name(const char *path, const char *mode) {                        \
        FILE *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, #name); \
        FILE *stream = next(path, mode);                                    \
        if (stream) noted(fileno(stream));                                  \
        return stream;                                                      \
    }
STREAM_OPENER(fopen)
STREAM_OPENER(fopen64)
