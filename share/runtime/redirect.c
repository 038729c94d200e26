/* Makes a workload use the files under trial in place of the user's, without touching those.
 *
 * glibc loads this into each process through LD_AUDIT. SMARTCC_FROM_n names an original and
 * SMARTCC_TO_n its replacement. The file SMARTCC_USED is made when the first one is replaced, if
 * that variable is set.
 *
 * A recording also sets SMARTCC_ROOT, the folder under which each replacement has its original's
 * path, and SMARTCC_STAMP_n. A library is then told its original's path, and an original that has
 * been built again since its stamp was taken is used as it is.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *variable(const char *side, int number) {
    char name[32];
    snprintf(name, sizeof name, "SMARTCC_%s_%d", side, number);
    return getenv(name);
}

static int was_rebuilt(const struct stat *file, int number) {
    const char *stamp = variable("STAMP", number);
    char now[64];
    snprintf(now, sizeof now, "%lld %lld", (long long)file->st_size,
             file->st_mtim.tv_sec * 1000000000LL + file->st_mtim.tv_nsec);
    return stamp && strcmp(stamp, now);
}

/* The length of the recording's folder at the start of this path, or else zero. */
static size_t root_in(const char *path) {
    const char *root = getenv("SMARTCC_ROOT");
    size_t length = root ? strlen(root) : 0;
    return length && !strncmp(path, root, length) && path[length] == '/' ? length : 0;
}

static const char *replacement(const char *path) {
    struct stat wanted, original;
    const char *from;
    if (stat(path, &wanted)) return NULL;
    for (int number = 0; (from = variable("FROM", number)); number++) {
        if (stat(from, &original)) continue;
        if (original.st_dev != wanted.st_dev || original.st_ino != wanted.st_ino) continue;
        if (was_rebuilt(&original, number)) return NULL;
        const char *used = number ? NULL : getenv("SMARTCC_USED");
        if (used) close(open(used, O_WRONLY | O_CREAT, 0600));
        return variable("TO", number);
    }
    return NULL;
}

unsigned la_version(unsigned version) { return version < LAV_CURRENT ? version : LAV_CURRENT; }

char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    name += root_in(name);
    const char *other = strchr(name, '/') ? replacement(name) : NULL;
    (void)cookie, (void)flag;
    return (char *)(other ? other : name);
}

/* dladdr and dl_iterate_phdr give this name, by which a plug-in finds the files beside it. */
unsigned la_objopen(struct link_map *object, Lmid_t space, uintptr_t *cookie) {
    char *name = object->l_name;
    size_t root = root_in(name);
    (void)space, (void)cookie;
    if (root) memmove(name, name + root, strlen(name + root) + 1);
    return 0;
}

/* Whether the program defines or needs this dynamic symbol. */
static int has_symbol(const char *name) {
    const ElfW(Phdr) *headers = (const void *)getauxval(AT_PHDR);
    uintptr_t base = 0, dynamic = 0, strings = 0, size = 0;
    for (size_t each = 0; each < getauxval(AT_PHNUM); each++) {
        if (headers[each].p_type == PT_PHDR) base = (uintptr_t)headers - headers[each].p_vaddr;
        if (headers[each].p_type == PT_DYNAMIC && headers->p_type == PT_PHDR)
            dynamic = base + headers[each].p_vaddr;
    }
    for (const ElfW(Dyn) *entry = (const void *)dynamic; entry && entry->d_tag; entry++) {
        if (entry->d_tag == DT_STRTAB) strings = entry->d_un.d_ptr;
        if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
    }
    if (strings < base) strings += base; /* the loader has done that on most processors */
    return size && memmem((const void *)strings, size, name, strlen(name) + 1);
}

/* ThreadSanitizer and MemorySanitizer cannot start under LD_AUDIT, so they run without it. */
static void restart_unaudited(char **argv, char **envp) {
    char path[PATH_MAX], **kept = envp;
    if (!realpath("/proc/self/exe", path)) return;
    for (char **each = envp; *each; each++)
        if (strncmp(*each, "LD_AUDIT=", 9) && strncmp(*each, "GLIBC_TUNABLES=", 15)) *kept++ = *each;
    if (!*kept) return;
    *kept = NULL;
    execve(path, argv, envp);
    _exit(126);
}

__attribute__((constructor)) static void replace_program(int argc, char **argv, char **envp) {
    const char *other = replacement("/proc/self/exe");
    (void)argc;
    if (!other && (has_symbol("__tsan_init") || has_symbol("__msan_init")))
        restart_unaudited(argv, envp);
    if (!other) return;
    execve(other, argv, envp);
    _exit(126);
}
