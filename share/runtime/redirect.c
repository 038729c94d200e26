/* Makes a workload use the files under trial in place of the user's, without touching those.
 *
 * glibc loads this into each process through LD_AUDIT. SMARTCC_FROM_n names an original and
 * SMARTCC_TO_n its replacement. The file SMARTCC_USED is made when the first one is replaced, and
 * SMARTCC_LOADS gets the path of each program and library. Neither need be set.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *variable(const char *side, int number) {
    char name[32];
    snprintf(name, sizeof name, "SMARTCC_%s_%d", side, number);
    return getenv(name);
}

static const char *replacement(const char *path) {
    struct stat wanted, original;
    const char *from;
    if (stat(path, &wanted)) return NULL;
    for (int number = 0; (from = variable("FROM", number)); number++) {
        if (stat(from, &original)) continue;
        if (original.st_dev != wanted.st_dev || original.st_ino != wanted.st_ino) continue;
        const char *used = number ? NULL : getenv("SMARTCC_USED");
        if (used) close(open(used, O_WRONLY | O_CREAT, 0600));
        return variable("TO", number);
    }
    return NULL;
}

unsigned la_version(unsigned version) { return version < LAV_CURRENT ? version : LAV_CURRENT; }

char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    const char *other = strchr(name, '/') ? replacement(name) : NULL;
    (void)cookie, (void)flag;
    return (char *)(other ? other : name);
}

unsigned la_objopen(struct link_map *object, Lmid_t space, uintptr_t *cookie) {
    const char *log = getenv("SMARTCC_LOADS"), *name = object->l_name;
    char path[PATH_MAX];
    (void)space, (void)cookie;
    if (!log || !realpath(*name ? name : "/proc/self/exe", path)) return 0;
    int file = open(log, O_WRONLY | O_APPEND);
    write(file, path, strlen(path) + 1);
    close(file);
    return 0;
}

__attribute__((constructor)) static void replace_program(int argc, char **argv, char **envp) {
    const char *other = replacement("/proc/self/exe");
    (void)argc;
    if (!other) return;
    execve(other, argv, envp);
    _exit(126);
}
