/* Linked into a build with counters, so that its counts reach FOLDER however the workload starts it
 * and however it ends. The link wraps _exit, _Exit and quick_exit, which run no destructor.
 */
#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>

#define OURS __attribute__((weak, visibility("hidden")))

#ifdef __clang__
OURS void __llvm_profile_set_filename(const char *), __llvm_profile_reset_counters(void);
OURS int __llvm_profile_write_file(void);

__attribute__((constructor)) static void aim(void) {
    if (__llvm_profile_set_filename) __llvm_profile_set_filename(FOLDER "/%m.profraw");
}

static void write_counts(void) {
    if (!__llvm_profile_write_file) return;
    __llvm_profile_write_file();
    if (__llvm_profile_reset_counters) __llvm_profile_reset_counters();
}
#else
void __gcov_dump(void), __gcov_reset(void);

__attribute__((constructor)) static void aim(void) {
    setenv("GCOV_PREFIX", FOLDER, 1);
    setenv("GCOV_PREFIX_STRIP", STRIP, 1);
}

/* After a vfork, the parent goes on with these very counters. */
static void write_counts(void) {
    __gcov_dump();
    __gcov_reset();
}
#endif

static void end_by(int number) {
    write_counts();
    signal(number, SIG_DFL);
    raise(number);
}

/* A server that does not handle SIGTERM itself would die without a word. */
__attribute__((constructor)) static void guard(void) {
    struct sigaction now;
    if (!sigaction(SIGTERM, NULL, &now) && now.sa_handler == SIG_DFL) signal(SIGTERM, end_by);
}

#define WRAP(name) \
    void __real_##name(int); \
    OURS void __wrap_##name(int status) { write_counts(); __real_##name(status); }
WRAP(_exit)
WRAP(_Exit)
WRAP(quick_exit)
