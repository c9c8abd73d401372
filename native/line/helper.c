// Finds or starts the helper. A line tells it only what differs between the lines of a build. All
// else that a process inherits goes into the name of the helper's socket, so lines that differ in any
// of it have different helpers.
#include "line.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LISTENER_FD = 3, BACKLOG = 4096, MOST_GROUPS = 65536, MOST_CPUS = 8192, PATH_BYTES = 4096 };

// FNV-1a.
static uint64_t hash;

static void mix(const void *data, size_t bytes) {
  for (const unsigned char *byte = data; bytes-- > 0;) hash = (hash ^ *byte++) * 0x100000001b3;
}

static void mix_number(int64_t number) { mix(&number, sizeof number); }

static void mix_text(const char *text) { mix(text, strlen(text) + 1); }

static const char *variable(const char *name) { return getenv(name) ?: ""; }

static void mix_path(const char *path) {
  char folder[PATH_BYTES];
  if (*path && *path != '/' && getcwd(folder, sizeof folder)) mix_text(folder);
  mix(path, strlen(path));
}

static bool mix_file(const char *path, bool with_time) {
  struct stat file;
  if (stat(path, &file) != 0) return false;
  mix_number((int64_t)file.st_dev);
  mix_number((int64_t)file.st_ino);
  if (with_time) mix_number(file.st_ctim.tv_sec * 1000000000LL + file.st_ctim.tv_nsec);
  return true;
}

// A run has SNUG_HOME set, so this is spelled as src/system/home.ts would, to match outside it.
static void mix_home(void) {
  const char *home = variable("SNUG_HOME"), *state = variable("XDG_STATE_HOME");
  mix_path(*home ? home : *state ? state : variable("HOME"));
  mix_text(*home ? "" : *state ? "/snug" : "/.local/state/snug");
}

static void mix_server(void) {
  static const char *const NAMES[] = {"HOME", "SNUG_SERVER", "SNUG_TOKEN", "NODE_EXTRA_CA_CERTS",
                                      "SLURM_JOB_ID"};
  for (size_t index = 0; index < sizeof NAMES / sizeof *NAMES; index++) {
    mix_text(variable(NAMES[index]));
  }
  // A server that the helper has to start takes its settings from these.
  for (char **entry = environ; *entry; entry++) {
    if (strncmp(*entry, "SNUG_SERVER_", strlen("SNUG_SERVER_")) == 0) mix_text(*entry);
  }
  mix_home();
  mix_path(variable("SNUG_CA_FILE"));
}

static void mix_surroundings(void) {
  static gid_t groups[MOST_GROUPS];
  int count = getgroups(MOST_GROUPS, groups);
  if (count > 0) mix(groups, count * sizeof *groups);
  mix_number(getegid());
  mode_t mask = umask(0);
  umask(mask);
  mix_number(mask);
  mix_number(getpriority(PRIO_PROCESS, 0));
  for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0) mix(&limit, sizeof limit);
  }
  cpu_set_t cpus[MOST_CPUS / CPU_SETSIZE];
  if (sched_getaffinity(0, sizeof cpus, cpus) == 0) mix(cpus, sizeof cpus);
}

// False while an upgrade has taken the package away.
static bool choose_name(const char *script) {
  hash = 0xcbf29ce484222325;
  struct utsname machine;
  if (uname(&machine) == 0) mix_text(machine.nodename);
  static const char *const VIEWS[] = {"/", "/proc/self/ns/mnt", "/proc/self/ns/pid",
                                      "/proc/self/ns/net", "/proc/self/ns/user"};
  for (size_t index = 0; index < sizeof VIEWS / sizeof *VIEWS; index++) {
    mix_file(VIEWS[index], false);
  }
  mix_server();
  mix_surroundings();
  char code[PATH_BYTES];
  const char *name = strrchr(script, '/');
  snprintf(code, sizeof code, "%.*s/tools.cjs", name ? (int)(name - script) : 0, script);
  return mix_file(code, true);
}

// Environments are sent to it, so it must be closed to all others. `snug-sh` has the same folder.
static int open_folder(void) {
  const char *runtime = variable("XDG_RUNTIME_DIR"), *temporary = variable("TMPDIR");
  char path[PATH_BYTES];
  snprintf(path, sizeof path, "%s/snug-sh-%u",
           *runtime ? runtime : *temporary ? temporary : "/tmp", geteuid());
  int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC, fd = open(path, flags);
  if (fd < 0) {
    mkdir(path, 0700);
    fd = open(path, flags);
  }
  struct stat folder;
  if (fstat(fd, &folder) == 0 && folder.st_uid == geteuid() && !(folder.st_mode & 077)) return fd;
  close(fd);
  return -1;
}

// The path goes through the open folder, since an address holds only about 100 bytes.
static struct sockaddr_un address_in(int folder) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%016llx.sock", folder,
           (unsigned long long)hash);
  return address;
}

static int dial(int folder) {
  struct sockaddr_un address = address_in(folder);
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0) return fd;
  close(fd);
  return -1;
}

void become_script(const struct line *line, char *hook, char **args) {
  size_t count = 0;
  while (args[count]) count++;
  char **argv = calloc(count + 3, sizeof *argv);
  if (!argv) return;
  argv[0] = line->script;
  argv[1] = hook;
  memcpy(argv + 2, args, count * sizeof *argv);
  execv(line->script, argv);
  free(argv);
}

// The helper holds none of the build's pipes, so `make | tee` ends when make does.
static void keep_only(int listener) {
  if (listener != LISTENER_FD) dup2(listener, LISTENER_FD);
  int nothing = open("/dev/null", O_RDWR);
  for (int fd = 0; fd < LISTENER_FD; fd++) dup2(nothing, fd);
  DIR *open_files = opendir("/proc/self/fd");
  if (!open_files) _exit(FAILURE);
  for (struct dirent *entry; (entry = readdir(open_files));) {
    int fd = atoi(entry->d_name);
    if (fd > LISTENER_FD && fd != dirfd(open_files)) close(fd);
  }
}

// The socket listens before Node starts, so no line has to look for it again and again.
static void start(const struct line *line, int folder, bool is_within_run) {
  struct sockaddr_un address = address_in(folder);
  int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  unlink(address.sun_path);
  bool listens = bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
                 listen(listener, BACKLOG) == 0;
  char starter[20];
  snprintf(starter, sizeof starter, "%d", getpid());
  pid_t child = listens ? fork() : -1;
  if (child == 0) {
    if (setsid() < 0 || fork() != 0) _exit(0);
    char path[PATH_BYTES] = "", link[40];
    snprintf(link, sizeof link, "/proc/self/fd/%d", folder);
    if (readlink(link, path, sizeof path - sizeof address.sun_path) < 0) _exit(FAILURE);
    strcat(path, strrchr(address.sun_path, '/'));
    keep_only(listener);
    become_script(line, "--hook=sh-helper", (char *[]){path, is_within_run ? starter : NULL, NULL});
    _exit(FAILURE);
  }
  close(listener);
  if (child > 0) waitpid(child, NULL, 0);
}

int connect_to_helper(const struct line *line) {
  int folder = choose_name(line->script) ? open_folder() : -1;
  if (folder < 0) return -1;
  int helper = dial(folder);
  // A helper that a run starts is paused and killed with that run, so it serves no other lines.
  bool is_within_run = *variable("SNUG_RUN");
  if (helper < 0 && is_within_run) {
    mix_text(variable("SNUG_RUN"));
    mix_number(getsid(0));
    helper = dial(folder);
  }
  if (helper < 0) {
    flock(folder, LOCK_EX);
    helper = dial(folder);
    if (helper < 0) start(line, folder, is_within_run);
    if (helper < 0) helper = dial(folder);
    flock(folder, LOCK_UN);
  }
  close(folder);
  return helper;
}
