/* libgibbous-host.so, by which `gibbous --host` runs a program on the libraries in this file's own folder.

   The dynamic linker loads it twice. As an auditor it is asked about each library before any RPATH is, and answers with
   ours. As a preloaded library it takes the variables that have brought it there out of the environment, so that the
   programs which the host starts are left as they are. It puts them back only for the host's own executable: Neovim,
   for one, starts itself again to do its editing. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SELF "libgibbous-host.so"

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* The path of the file in our folder that has this name. It lasts until the next call. */
static char *sibling(const char *name) {
    static char path[PATH_MAX];
    Dl_info own;
    if (!dladdr(path, &own)) return NULL;
    snprintf(path, sizeof path, "%.*s%s", (int)(basename(own.dli_fname) - own.dli_fname), own.dli_fname, name);
    return path;
}

/* The auditor */

unsigned int la_version(unsigned int version) {
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* cppcheck-suppress constParameter */
char *la_objsearch(const char *name, uintptr_t *cookie, unsigned int stage) {
    (void)cookie;
    const char *file = basename(name);
    char *ours = stage == LA_SER_ORIG && (starts_with(file, "liblua") || !strcmp(file, SELF)) ? sibling(file) : NULL;
    return ours && access(ours, R_OK) == 0 ? ours : (char *)name;
}

/* The preloaded library */

enum { OPTIONS, PRELOAD, AUDIT, VARIABLES };
static const char *const names[VARIABLES] = {"GIBBOUS_HOST_OPTIONS=", "LD_PRELOAD=", "LD_AUDIT="};

/* The entries that the environment had for those. In the last two, the user's own value follows a colon. */
static char *entries[VARIABLES];
static struct stat executable;
static pid_t first_process;

static int variable_of(const char *entry) {
    int variable = 0;
    while (variable < VARIABLES && !starts_with(entry, names[variable])) variable++;
    return variable;
}

/* It changes the array itself, which `main` may take as an argument. */
static void hide_variables(void) {
    char **kept = environ;
    for (char **entry = environ; *entry; entry++) {
        int variable = variable_of(*entry);
        if (variable == VARIABLES) {
            *kept++ = *entry;
            continue;
        }
        const char *others = variable == OPTIONS ? NULL : strchr(*entry, ':');
        entries[variable] = strdup(*entry);
        if (others && asprintf(kept, "%s%s", names[variable], others + 1) >= 0) kept++;
    }
    *kept = NULL;
}

typedef int (*Execute)(const char *, char *const[], char *const[]);
typedef int (*Spawn)(pid_t *, const char *, const posix_spawn_file_actions_t *, const posix_spawnattr_t *, char *const[],
                     char *const[]);

/* The C library's. They are found at the start, as the child of a program with threads may not look for them. */
static Execute next_execve, next_execvpe;
static Spawn next_spawn, next_spawnp;

/* The initializer of another library may come first, and call one of the functions below. */
static void start(void) {
    if (first_process) return;
    first_process = getpid();
    next_execve = (Execute)dlsym(RTLD_NEXT, "execve");
    next_execvpe = (Execute)dlsym(RTLD_NEXT, "execvpe");
    next_spawn = (Spawn)dlsym(RTLD_NEXT, "posix_spawn");
    next_spawnp = (Spawn)dlsym(RTLD_NEXT, "posix_spawnp");
    stat("/proc/self/exe", &executable);
    hide_variables();
}

/* The auditor's initializer runs before it is known to be that, but it is not in the first namespace. */
__attribute__((constructor)) static void start_if_preloaded(void) {
    Dl_info own;
    void *handle;
    Lmid_t space;
    if (!dladdr1(&first_process, &own, &handle, RTLD_DL_LINKMAP) || dlinfo(handle, RTLD_DI_LMID, &space) != 0) return;
    if (space == LM_ID_BASE) start();
}

/* Each new state asks for these. */
const char *gibbous_host_options(void) {
    start();
    return entries[OPTIONS] ? entries[OPTIONS] + strlen(names[OPTIONS]) : "";
}

static size_t room_for(char *const *environment) {
    size_t count = 0;
    while (environment && environment[count]) count++;
    return count + VARIABLES + 1;
}

/* The environment in which to run `path`. Another than `given` is made in `room`. */
static char *const *environment_for(const char *path, char *const given[], char *room[]) {
    struct stat file;
    start();
    if (!strchr(path, '/') || stat(path, &file) != 0) return given;
    if (file.st_dev != executable.st_dev || file.st_ino != executable.st_ino) return given;
    char **next = room;
    for (int variable = 0; variable < VARIABLES; variable++) {
        if (entries[variable]) *next++ = entries[variable];
    }
    for (; given && *given; given++) {
        if (variable_of(*given) == VARIABLES) *next++ = *given;
    }
    *next = NULL;
    return room;
}

int execve(const char *path, char *const words[], char *const given[]) {
    char *room[room_for(given)];
    char *const *environment = environment_for(path, given, room);
    return next_execve(path, words, environment);
}

int execvpe(const char *path, char *const words[], char *const given[]) {
    char *room[room_for(given)];
    char *const *environment = environment_for(path, given, room);
    return next_execvpe(path, words, environment);
}

int execv(const char *path, char *const words[]) {
    return execve(path, words, environ);
}

int execvp(const char *path, char *const words[]) {
    return execvpe(path, words, environ);
}

/* Runs `path` with `first` and the words of `rest`, up to a null one. If `has_environment`, that is what follows them. */
static int execute_list(Execute execute, const char *path, const char *first, va_list rest, bool has_environment) {
    va_list counted;
    size_t count = 0;
    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, const char *)) count++;
    va_end(counted);
    char *words[count + 1];
    words[0] = (char *)first;
    for (size_t index = 1; index <= count; index++) words[index] = va_arg(rest, char *);
    return execute(path, words, has_environment ? va_arg(rest, char **) : environ);
}

#define LIST_FORM(name, execute, has_environment)                                \
    int name(const char *path, const char *first, ...) {                         \
        va_list rest;                                                            \
        va_start(rest, first);                                                   \
        int result = execute_list(execute, path, first, rest, has_environment);  \
        va_end(rest);                                                            \
        return result;                                                           \
    }

LIST_FORM(execl, execve, false)
LIST_FORM(execle, execve, true)
LIST_FORM(execlp, execvpe, false)

int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const words[], char *const given[]) {
    char *room[room_for(given)];
    char *const *environment = environment_for(path, given, room);
    return next_spawn(child, path, actions, attributes, words, environment);
}

int posix_spawnp(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const words[], char *const given[]) {
    char *room[room_for(given)];
    char *const *environment = environment_for(path, given, room);
    return next_spawnp(child, path, actions, attributes, words, environment);
}

/* cppcheck-suppress constParameter */
static int is_our_lua(struct dl_phdr_info *library, size_t size, void *start_of_path) {
    (void)size;
    return starts_with(library->dlpi_name, start_of_path);
}

/* Whether a program with plug-ins uses Lua is known only when it ends. Our libraries are never unloaded. */
__attribute__((destructor)) static void report_if_unused(void) {
    if (getpid() != first_process) return;
    char *start_of_path = sibling("liblua");
    if (start_of_path && !dl_iterate_phdr(is_our_lua, start_of_path)) {
        fputs("gibbous: the program has loaded no Lua library that Gibbous can replace\n", stderr);
    }
}
