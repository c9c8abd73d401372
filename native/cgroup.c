// Makes, reads and removes the cgroup that a request names.
#include "keeper.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The kernel may refuse a whole huge page, so use can stop this far below the limit.
enum { CHARGE_BYTES = 2 * 1024 * 1024 };
enum { REMOVE_TRIES = 50, REMOVE_RETRY_MS = 2 };

// Making and removing a cgroup costs a third as much as a trivial command. So the keeper keeps the
// last attempt's cgroup as a spare if it is barely used, and renames it. Only cgroup v1 can rename.
static struct {
  char path[PATH_MAX];
  int fd;
} spare = {.fd = -1};

static bool apply_setting(int cgroup_fd, const char *setting) {
  const char *equals = strchr(setting, '=');
  if (!equals) die("bad cgroup setting in request");
  char name[NAME_MAX + 1];
  snprintf(name, sizeof name, "%.*s", (int)(equals - setting), setting);
  return write_text(cgroup_fd, name, equals + 1);
}

static bool apply_settings(const struct request *request, int cgroup_fd) {
  for (size_t index = 0; index < request->cgroup_settings.count; index++) {
    if (!apply_setting(cgroup_fd, request->cgroup_settings.items[index])) return false;
  }
  return true;
}

// Gives the spare the request's name and limits, or else removes it.
static int take_spare(const struct request *request) {
  // Without settings of its own, the attempt would inherit the limits of the last.
  bool taken = spare.fd >= 0 && request->cgroup_settings.count > 0 &&
               apply_settings(request, spare.fd) && rename(spare.path, request->cgroup_path) == 0;
  if (!taken) cgroup_remove_spare();
  int fd = spare.fd;
  spare.fd = -1;
  return fd;
}

static int create(const struct request *request) {
  const char *path = request->cgroup_path;
  if (mkdir(path, 0755) != 0) {
    if (errno != EEXIST) return -1;
    // An old cgroup of the same name would add its counters to this attempt's.
    cgroup_remove(path);
    if (mkdir(path, 0755) != 0) return -1;
  }
  int fd = openat(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (fd >= 0 && apply_settings(request, fd)) return fd;

  int cause = errno;
  if (fd >= 0) close(fd);
  rmdir(path);
  errno = cause;
  return -1;
}

int cgroup_acquire(const struct request *request) {
  int fd = take_spare(request);
  return fd >= 0 ? fd : create(request);
}

bool cgroup_enter(const struct request *request, int cgroup_fd) {
  // A thread that moves itself through `tasks` is spared a global lock that takes milliseconds.
  return write_text(cgroup_fd, request->cgroup_version == 1 ? "tasks" : "cgroup.procs", "0");
}

// The number that follows `key` in a file. An empty key gives a file's only number.
static int64_t read_number(int cgroup_fd, const char *name, const char *key) {
  char text[512];
  return read_text(cgroup_fd, name, text, sizeof text) ? number_after(text, key) : NONE;
}

static int64_t reached_limit_v1(int cgroup_fd) {
  int64_t limit_bytes = read_number(cgroup_fd, "memory.limit_in_bytes", "");
  int64_t most_bytes = read_number(cgroup_fd, "memory.memsw.max_usage_in_bytes", "");
  if (most_bytes == NONE) most_bytes = read_number(cgroup_fd, "memory.max_usage_in_bytes", "");
  return most_bytes >= limit_bytes - CHARGE_BYTES ? limit_bytes : NONE;
}

static int64_t reached_limit_v2(int cgroup_fd) {
  bool reached = read_number(cgroup_fd, "memory.events", "\noom ") > 0;
  return reached ? read_number(cgroup_fd, "memory.max", "") : NONE;
}

void cgroup_read_kills(const struct request *request, int cgroup_fd, struct result *result) {
  bool v1 = request->cgroup_version == 1;
  const char *events = v1 ? "memory.oom_control" : "memory.events";
  result->oom_kills = read_number(cgroup_fd, events, "\noom_kill ");
  if (result->oom_kills <= 0) return;
  result->oom_limit_bytes = v1 ? reached_limit_v1(cgroup_fd) : reached_limit_v2(cgroup_fd);
}

static void remove_children(const char *path) {
  DIR *folder = opendir(path);
  if (!folder) return;
  for (struct dirent *entry; (entry = readdir(folder));) {
    if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")) {
      continue;
    }
    char child[PATH_MAX];
    if (snprintf(child, sizeof child, "%s/%s", path, entry->d_name) >= PATH_MAX) continue;
    remove_children(child);
    rmdir(child);
  }
  closedir(folder);
}

void cgroup_remove(const char *path) {
  // A cgroup is busy if the command made cgroups of its own, and while a process is leaving.
  for (int tries = 0; tries < REMOVE_TRIES && rmdir(path) != 0 && errno == EBUSY; tries++) {
    remove_children(path);
    sleep_ms(REMOVE_RETRY_MS);
  }
}

// Whether the cgroup has no children, and held too little memory to skew the next figures.
static bool is_as_new(int cgroup_fd) {
  struct stat folder;
  int64_t most_bytes = read_number(cgroup_fd, "memory.max_usage_in_bytes", "");
  return most_bytes != NONE && most_bytes <= CHARGE_BYTES && fstat(cgroup_fd, &folder) == 0 &&
         folder.st_nlink == 2;
}

void cgroup_release(const struct request *request, int cgroup_fd, const struct result *result) {
  snprintf(spare.path, sizeof spare.path, "%s", request->cgroup_path);
  spare.fd = cgroup_fd;
  bool uneventful = !result->failed_step && result->oom_kills == 0;
  if (request->cgroup_version != 1 || !uneventful || !is_as_new(cgroup_fd)) cgroup_remove_spare();
}

bool cgroup_has_spare(void) {
  return spare.fd >= 0;
}

void cgroup_remove_spare(void) {
  if (spare.fd < 0) return;
  close(spare.fd);
  spare.fd = -1;
  cgroup_remove(spare.path);
}
