/* Linked into a program that is recorded. It runs from a copy under ROOT, but /proc/self/exe must
 * still lead it to the user's folder, where it may keep files.
 */
#undef _FORTIFY_SOURCE
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WEAK __attribute__((weak))

static size_t root_in(const char *path, size_t length) {
    return length >= sizeof ROOT && !memcmp(path, ROOT "/", sizeof ROOT) ? sizeof ROOT - 1 : 0;
}

__attribute__((constructor(101))) static void correct_file_name(void) {
    char *path = (char *)getauxval(AT_EXECFN);
    size_t length = path ? strlen(path) : 0, start = root_in(path, length);
    if (start) memmove(path, path + start, length - start + 1);
}

WEAK ssize_t readlinkat(int folder, const char *link, char *result, size_t room) {
    char path[PATH_MAX];
    ssize_t length = syscall(SYS_readlinkat, folder, link, path, room ? sizeof path : 0);
    if (length < 0) return length;
    size_t start = root_in(path, length), kept = length - start < room ? length - start : room;
    memcpy(result, path + start, kept);
    return kept;
}

WEAK ssize_t readlink(const char *link, char *result, size_t room) {
    return readlinkat(AT_FDCWD, link, result, room);
}

WEAK char *realpath(const char *name, char *result) {
    char *path = canonicalize_file_name(name);
    if (!path) return NULL;
    size_t length = strlen(path), start = root_in(path, length);
    result = memmove(result ? result : path, path + start, length - start + 1);
    if (result != path) free(path);
    return result;
}

WEAK ssize_t __readlink_chk(const char *link, char *result, size_t room, size_t size) {
    return readlink(link, result, room);
}

WEAK char *__realpath_chk(const char *name, char *result, size_t size) {
    return realpath(name, result);
}
