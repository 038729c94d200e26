/* Loaded through LD_AUDIT: adds the path of each program and shared library that a process loads
   to the log SMARTCC_LOADED, with a zero byte after it. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

unsigned la_version(unsigned version) { return version < LAV_CURRENT ? version : LAV_CURRENT; }

unsigned la_objopen(struct link_map *object, Lmid_t space, uintptr_t *cookie) {
    char path[PATH_MAX];
    const char *log = getenv("SMARTCC_LOADED");
    (void)space, (void)cookie;
    if (!log || !realpath(*object->l_name ? object->l_name : "/proc/self/exe", path)) return 0;
    int file = open(log, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (file >= 0) (void)!write(file, path, strlen(path) + 1), close(file);
    return 0;
}
