/* Linked into a build with counters, so that its counts reach FOLDER however the workload starts it
 * and however it ends. The link wraps _exit, _Exit and quick_exit, which run no destructor.
 *
 * Each process gets a writer: another process with the same memory, which keeps the first user and
 * outlives it. That one writes the counts after a kill, an exec or a change of user.
 *
 * With GROUPS, the counts go to one of that many folders in FOLDER, which the command line picks.
 * With SPARE, a process that was forked after a change of user writes to a folder of that user's
 * own, whose name is SPARE and the user's number, and there under SECRET.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define OURS __attribute__((weak, visibility("hidden")))

static char group[16], destination[sizeof FOLDER + 256];

static void choose_destination(const char *file) {
    snprintf(destination, sizeof destination, "%s%s%s", FOLDER, group, file);
#ifdef SPARE
    char own[sizeof SPARE + 16];
    struct stat status;
    if (!euidaccess(FOLDER, W_OK)) return;
    snprintf(own, sizeof own, "%s%u", SPARE, geteuid());
    mkdir(own, 0700);
    if (!lstat(own, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid())
        snprintf(destination, sizeof destination, "%s/%s%s", own, SECRET, file);
#endif
}

#ifdef __clang__
OURS void __llvm_profile_set_filename(const char *), __llvm_profile_reset_counters(void);
OURS int __llvm_profile_write_file(void), __llvm_profile_dump(void);

static void aim(void) {
    choose_destination("/%m.profraw");
    if (__llvm_profile_set_filename) __llvm_profile_set_filename(destination);
}

static void forget_counts(void) {
    if (__llvm_profile_reset_counters) __llvm_profile_reset_counters();
}

static void write_last_counts(void) {
    if (__llvm_profile_dump) __llvm_profile_dump();
}

static void write_counts(void) {
    if (!__llvm_profile_write_file) return;
    __llvm_profile_write_file();
    forget_counts();
}
#else
void __gcov_dump(void), __gcov_reset(void);

static void aim(void) {
    choose_destination("");
    setenv("GCOV_PREFIX", destination, 1);
    setenv("GCOV_PREFIX_STRIP", STRIP, 1);
}

static void forget_counts(void) {} /* gcc's own fork does that */

static void write_last_counts(void) { __gcov_dump(); }

/* After a vfork, the parent goes on with these very counters. */
static void write_counts(void) {
    __gcov_dump();
    __gcov_reset();
}
#endif

enum { STARTING, WATCHING, ASKED, DISMISSED, PATIENCE_SECONDS = 10, USUAL_DESCRIPTORS = 4096 };
static volatile int state;
static volatile pid_t watched, writer; /* the kernel clears the second when the writer is gone */
static char stack[1 << 18] __attribute__((aligned(16)));

/* The writer shares a thread's own data, so it leaves the C library alone while that thread runs. */
static void pause_for(long microseconds) {
    struct timespec moment = {0, 1000 * microseconds};
    syscall(SYS_nanosleep, &moment, NULL);
}

static int watch(void *unused) {
    syscall(SYS_setsid);
    syscall(SYS_prctl, PR_SET_NAME, WRITER, 0, 0, 0);
#ifdef SYS_close_range
    if (syscall(SYS_close_range, 0, ~0U, 0))
#endif
        for (int each = 0; each < USUAL_DESCRIPTORS; each++) syscall(SYS_close, each);
    state = WATCHING;
    while (state == WATCHING && syscall(SYS_getppid) == watched) pause_for(20000);
    if (state == DISMISSED) return 0;
    sigset_t only_alarm;
    sigemptyset(&only_alarm);
    sigaddset(&only_alarm, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only_alarm, NULL);
    alarm(PATIENCE_SECONDS); /* a killed process may have left a lock taken */
    write_last_counts();
    return 0;
}

/* With no signal for its end, the writer is hidden from the program's wait(). */
static void start_writer(void) {
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    state = STARTING, watched = getpid(), writer = 0;
    int flags = CLONE_VM | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
    clone(watch, stack + sizeof stack, flags, NULL, &writer, NULL, &writer);
    while (writer && state == STARTING) sched_yield();
    sigprocmask(SIG_SETMASK, &before, NULL);
}

/* Tells whether the writer has written the counts, as this process no longer may. */
static int end_writer(void) {
    if (!writer || getpid() != watched) return 0;
    int is_shut_out = euidaccess(FOLDER, W_OK);
    state = is_shut_out ? ASKED : DISMISSED;
    pid_t needless = is_shut_out ? 0 : writer;
    if (needless) kill(needless, SIGKILL);
    while (writer) pause_for(100);
    return is_shut_out;
}

static void finish(void) {
    if (!end_writer()) write_counts();
}

static void after_fork(void) {
    forget_counts();
#ifdef SPARE
    if (euidaccess(FOLDER, W_OK)) aim();
#endif
    start_writer();
}

static void end_by(int number) {
    finish();
    signal(number, SIG_DFL);
    raise(number);
}

/* A server that does not handle SIGTERM itself would die without a word. */
__attribute__((constructor)) static void begin(int count, char **words) {
    struct sigaction now;
#ifdef GROUPS
    unsigned hash = 0;
    for (int each = 0; each < count; each++)
        for (const char *letter = words[each]; letter && *letter; letter++)
            hash = (hash ^ (unsigned char)*letter) * 16777619;
    snprintf(group, sizeof group, "/%u", (hash >> 8) % GROUPS);
#endif
    aim();
    if (!sigaction(SIGTERM, NULL, &now) && now.sa_handler == SIG_DFL) signal(SIGTERM, end_by);
    start_writer();
    pthread_atfork(NULL, NULL, after_fork);
    atexit((void (*)(void))end_writer); /* before the compiler's own, and when a library is closed */
}

#define WRAP(name) \
    void __real_##name(int); \
    OURS void __wrap_##name(int status) { finish(); __real_##name(status); }
WRAP(_exit)
WRAP(_Exit)
WRAP(quick_exit)
