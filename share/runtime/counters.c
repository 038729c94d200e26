/* Linked into a build with counters, so that its counts reach FOLDER however the workload starts it
 * and however it ends. It handles none of the program's signals.
 *
 * Each process gets a writer: another process with the same memory, which keeps the first user and
 * outlives it. That one writes the counts after a kill or a change of user. It also does before
 * _exit and exec, which the link wraps: they run no destructor, and a signal handler may call them
 * while the heap is locked. Unless it is killed, a process waits for its writer to end.
 *
 * With GROUPS, the counts go to one of that many folders in FOLDER, which the command line picks.
 * Such a build is for one tuning, and refuses to run once FOLDER is gone.
 * With SPARE, a process that was forked after a change of user writes to a folder of that user's
 * own, whose name is SPARE and the user's number, and there under SECRET.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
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

/* After an exec that fails, the process goes on with these very counters. */
static void write_counts(void) {
    __gcov_dump();
    __gcov_reset();
}
#endif

enum { STARTING, WATCHING, ASKED, ASKED_LAST, DISMISSED };
enum { TICK_MICROSECONDS = 20000, TICKS_TO_WAIT = 50, TICKS_TO_WRITE = 500, DESCRIPTORS = 4096 };
static volatile int state;
static volatile pid_t watched, writer; /* the kernel clears the second when the writer is gone */
static pid_t child;                    /* the writer, until it has been waited for */
static pid_t starter;                  /* the thread that started it */
static char stack[1 << 18] __attribute__((aligned(16)));

/* The writer shares a thread's own data, so it leaves the C library alone while that thread runs.
 * That includes errno, which a futex would set each time it times out.
 */
static int sleep_for_a_tick(int signals) {
    struct timespec tick = {0, 1000 * TICK_MICROSECONDS};
    struct pollfd awaited = {signals, POLLIN};
    return syscall(SYS_ppoll, &awaited, 1, &tick, NULL, 0);
}

static int is_orphan(void) { return syscall(SYS_getppid) != watched; }

/* The lock that an interrupted system call waits for, if it is such a call. */
static int *awaited_lock(const ucontext_t *context) {
#if defined __x86_64__
    const greg_t *registers = context->uc_mcontext.gregs;
    if (registers[REG_RAX] == SYS_futex && *(unsigned short *)registers[REG_RIP] == 0x050f)
        return (int *)registers[REG_RDI];
#elif defined __aarch64__
    const mcontext_t *machine = &context->uc_mcontext;
    if (machine->regs[8] == SYS_futex && *(unsigned *)machine->pc == 0xd4000001)
        return (int *)machine->regs[0];
#endif
    return NULL;
}

/* A process that was killed may have held a lock, such as the heap's, which nothing else frees. */
static void on_tick(int number, siginfo_t *details, void *context) {
    static int ticks;
    int *lock = is_orphan() ? awaited_lock(context) : NULL;
    if (lock) *lock = 0;
    if (++ticks > TICKS_TO_WRITE) syscall(SYS_exit, 0);
}

static void start_ticks(void) {
    struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct itimerval timer = {{0, TICK_MICROSECONDS}, {0, TICK_MICROSECONDS}};
    sigset_t only_alarm;
    sigemptyset(&only_alarm);
    sigaddset(&only_alarm, SIGALRM);
    sigaction(SIGALRM, &action, NULL);
    sigprocmask(SIG_UNBLOCK, &only_alarm, NULL);
    setitimer(ITIMER_REAL, &timer, NULL);
}

static int watch(void *unused) {
    syscall(SYS_setsid);
    syscall(SYS_prctl, PR_SET_NAME, WRITER, 0, 0, 0);
#ifdef SYS_close_range
    if (syscall(SYS_close_range, 0, ~0U, 0))
#endif
        for (int each = 0; each < DESCRIPTORS; each++) syscall(SYS_close, each);
    unsigned long long wakening = 1ULL << (SIGUSR1 - 1);
    int signals = syscall(SYS_signalfd4, -1, &wakening, sizeof wakening, 0);
    state = WATCHING;
    while (state == WATCHING && !is_orphan() && !sleep_for_a_tick(signals)) continue;
    while (state == WATCHING && !is_orphan()) sleep_for_a_tick(-1); /* someone else's signal */
    if (state == DISMISSED) return 0;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* the heap may be half updated */
    flock(open(FOLDER, O_RDONLY), LOCK_EX); /* a program and its libraries have one heap */
    start_ticks();
    if (state == ASKED) write_counts();
    else write_last_counts();
    return 0;
}

/* With no signal for its end, the writer is hidden from the program's wait(). */
static void start_writer(void) {
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    state = STARTING, watched = getpid(), starter = syscall(SYS_gettid), writer = 0;
    int flags = CLONE_VM | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
    child = clone(watch, stack + sizeof stack, flags, NULL, &writer, NULL, &writer);
    while (writer && state == STARTING) sched_yield();
    sigprocmask(SIG_SETMASK, &before, NULL);
}

/* Gives the writer its last order. One that needs a lock of this process's is left to outlive it. */
static void end_writer(int order) {
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    state = order;
    pid_t running = writer;
    if (running) kill(running, order == DISMISSED ? SIGKILL : SIGUSR1); /* or the next tick does */
    int most = order == ASKED ? TICKS_TO_WAIT : TICKS_TO_WRITE;
    struct timespec tick = {0, 1000 * TICK_MICROSECONDS};
    for (int ticks = 0; writer && ticks < most; ticks++)
        syscall(SYS_futex, &writer, FUTEX_WAIT, running, &tick, NULL, 0);
    if (!writer && child > 0) syscall(SYS_wait4, child, NULL, __WALL, NULL);
    child = 0;
    sigprocmask(SIG_SETMASK, &before, NULL);
}

/* The program and each of its libraries has a copy of this file, and they share this list. */
struct module {
    struct module *next;
    void (*before_leaving)(void), (*after_staying)(void);
};
static struct module **modules __asm__("smartcc_modules") __attribute__((used));

/* A note leads the later copies to the list, as a version script or RTLD_LOCAL hides a symbol. */
struct note {
    int name_size, offset_size, type;
    char name[8];
    int offset;
};
__asm__(".pushsection .note.smartcc, \"a\", %note\n.balign 4\n.long 8, 4, 1\n.asciz \"smartcc\"\n"
        ".long smartcc_modules - .\n.popsection");

static int find_modules(struct dl_phdr_info *file, size_t size, void *unused) {
    static const struct note wanted = {8, 4, 1, "smartcc"};
    for (int each = 0; each < file->dlpi_phnum && !modules; each++) {
        const ElfW(Phdr) *header = &file->dlpi_phdr[each];
        if (header->p_type != PT_NOTE) continue;
        const struct note *note = memmem((char *)file->dlpi_addr + header->p_vaddr, header->p_memsz,
                                         &wanted, offsetof(struct note, offset));
        if (note) modules = *(struct module ***)((uintptr_t)&note->offset + note->offset);
    }
    return modules != NULL;
}

/* Only the thread that started the writer can lend it its data; else the writer acts after the end.
 * After a vfork, the parent keeps the counts.
 */
static void before_leaving(void) {
    if (syscall(SYS_gettid) != starter) return;
    if (child > 0) end_writer(ASKED);
    else if (!writer) write_counts();
}

static void after_staying(void) {
    if (getpid() == watched && !writer && !child) start_writer();
}

static struct module this_module = {NULL, before_leaving, after_staying};

/* This runs before the compiler's own handler, and also when a library is closed. */
static void at_exit(void) {
    struct module **link = modules;
    while (*link && *link != &this_module) link = &(*link)->next;
    if (*link) *link = this_module.next;
    if (getpid() == watched) end_writer(euidaccess(FOLDER, W_OK) ? ASKED_LAST : DISMISSED);
}

/* It outlives a library that is closed, and is not on the heap, where it would look like a leak. */
static struct module **new_list(void) {
    static struct module *own;
    void *page = mmap(NULL, sizeof own, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return page == MAP_FAILED ? &own : page;
}

static void after_fork(void) {
    forget_counts();
#ifdef SPARE
    if (euidaccess(FOLDER, W_OK)) aim();
#endif
    start_writer();
}

__attribute__((constructor)) static void begin(int count, char **words) {
#ifdef GROUPS
    static const char stray[] = "smartcc: this file was built with counters for a tuning that has "
                                "ended, and is no result; build it again.\n";
    if (access(FOLDER, F_OK) && errno == ENOENT && write(2, stray, sizeof stray - 1))
        syscall(SYS_exit_group, 70);
    unsigned hash = 0;
    for (int each = 0; each < count; each++)
        for (const char *letter = words[each]; letter && *letter; letter++)
            hash = (hash ^ (unsigned char)*letter) * 16777619;
    snprintf(group, sizeof group, "/%u", (hash >> 8) % GROUPS);
#endif
    aim();
    start_writer();
    if (!dl_iterate_phdr(find_modules, NULL)) modules = new_list();
    this_module.next = *modules;
    *modules = &this_module;
    pthread_atfork(NULL, NULL, after_fork);
    atexit(at_exit);
}

static void leave(void) {
    before_leaving(); /* which is no longer in the list if a destructor calls _exit */
    for (struct module *each = modules ? *modules : NULL; each; each = each->next)
        if (each != &this_module) each->before_leaving();
}

static int stay(void) {
    int error = errno;
    for (struct module *each = modules ? *modules : NULL; each; each = each->next)
        each->after_staying();
    errno = error;
    return -1;
}

#define WRAP_EXIT(name) \
    void __real_##name(int); \
    OURS void __wrap_##name(int status) { leave(); __real_##name(status); }
WRAP_EXIT(_exit)
WRAP_EXIT(_Exit)
WRAP_EXIT(quick_exit)

#define WRAP_EXEC(name, parameters, arguments) \
    int __real_##name parameters; \
    OURS int __wrap_##name parameters { leave(); __real_##name arguments; return stay(); }
WRAP_EXEC(execv, (const char *file, char **words), (file, words))
WRAP_EXEC(execvp, (const char *file, char **words), (file, words))
WRAP_EXEC(execve, (const char *file, char **words, char **variables), (file, words, variables))
WRAP_EXEC(execvpe, (const char *file, char **words, char **variables), (file, words, variables))

/* The same for those that take their words one by one. */
#define WRAP_EXEC_LIST(name, call) \
    OURS int __wrap_##name(const char *file, char *first, ...) { \
        va_list rest; \
        int count = 1; \
        va_start(rest, first); \
        for (char *word = first; word; word = va_arg(rest, char *)) count++; \
        va_end(rest); \
        char *words[count]; \
        words[0] = first; \
        va_start(rest, first); \
        for (int each = 1; each < count; each++) words[each] = va_arg(rest, char *); \
        int result = call; \
        va_end(rest); \
        return result; \
    }
WRAP_EXEC_LIST(execl, __wrap_execv(file, words))
WRAP_EXEC_LIST(execlp, __wrap_execvp(file, words))
WRAP_EXEC_LIST(execle, __wrap_execve(file, words, va_arg(rest, char **)))
