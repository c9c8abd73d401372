// The cgroup that Slurm made for this job. It holds all its steps on this node, and its files in
// /dev/shm.
#include "job.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct version {
  const char *type, *anonymous, *shared, *now, *most, *kills;
} VERSIONS[] = {
    [1] = {"cgroup", "\ntotal_rss ", "\ntotal_shmem ", "memory.usage_in_bytes",
           "memory.max_usage_in_bytes", "memory.oom_control"},
    [2] = {"cgroup2", "\nanon ", "\nshmem ", "memory.current", "memory.peak", "memory.events"},
};

// Every line of it, even the first, follows a newline.
static const char *read_lines(int folder_fd, const char *name) {
  static char text[4096] = "\n";
  return read_text(folder_fd, name, text + 1, sizeof text - 1) ? text : "";
}

static bool lists_memory(char *list) {
  for (const char *word; (word = strsep(&list, ",\n"));) {
    if (strcmp(word, "memory") == 0) return true;
  }
  return false;
}

// Finds this process's cgroup within the hierarchy of a version.
static bool find_name(int version, char name[PATH_MAX]) {
  FILE *memberships = fopen(job.memberships_path, "re");
  if (!memberships) return false;
  bool found = false;
  for (char line[PATH_MAX]; !found && fgets(line, sizeof line, memberships);) {
    char *rest = line;
    strsep(&rest, ":");
    char *controllers = strsep(&rest, ":");
    found = rest && (version == 1 ? lists_memory(controllers) : !*controllers);
    if (found) strcpy(name, strsep(&rest, "\n"));
  }
  fclose(memberships);
  // A cgroup outside this process's cgroup namespace is shown with "..", and cannot be reached.
  return found && !strstr(name, "/..");
}

static char *unescape(char *path) {
  char *to = path;
  for (const char *from = path; *from; from++) {
    unsigned code;
    bool is_escape = *from == '\\' && strspn(from + 1, "01234567") >= 3;
    if (is_escape && sscanf(from + 1, "%3o", &code) == 1) *to++ = (char)code, from += 3;
    else *to++ = *from;
  }
  *to = '\0';
  return path;
}

// Whether a line of mountinfo shows the cgroup, and then at what path.
static bool locate(char *line, int version, const char *name, char path[PATH_MAX]) {
  char *filesystem = strstr(line, " - ");
  if (!filesystem) return false;
  *filesystem = '\0';
  filesystem += 3;
  if (strcmp(strsep(&filesystem, " "), VERSIONS[version].type) != 0) return false;
  strsep(&filesystem, " ");
  if (version == 1 && !lists_memory(filesystem)) return false;
  for (int skipped = 0; skipped < 3; skipped++) strsep(&line, " ");
  char *root = strsep(&line, " "), *mount = strsep(&line, " ");
  if (!mount) return false;
  size_t length = strcmp(unescape(root), "/") == 0 ? 0 : strlen(root);
  if (strncmp(name, root, length) != 0 || (name[length] != '/' && name[length])) return false;
  return snprintf(path, PATH_MAX, "%s%s", unescape(mount), name + length) < PATH_MAX;
}

static bool find_path(int version, char path[PATH_MAX]) {
  char name[PATH_MAX], *line = NULL;
  FILE *mounts = find_name(version, name) ? fopen(job.mounts_path, "re") : NULL;
  if (!mounts) return false;
  bool found = false;
  for (size_t capacity = 0; !found && getline(&line, &capacity, mounts) > 0;) {
    found = locate(line, version, name, path);
  }
  free(line);
  fclose(mounts);
  return found;
}

// Cuts the batch step's path to the job's: `job_N`, or in newer Slurm named by the job's SLUID.
static bool cut_to_job(char *path, const char *job_id) {
  const size_t length = strlen("/step_batch");
  char *step = NULL;
  for (char *next = path; (next = strstr(next, "/step_batch")); next += length) {
    if (next[length] == '/' || !next[length]) step = next;
  }
  if (!step) return false;
  *step = '\0';
  // A cluster may itself run in a job of another.
  const char *name = strrchr(path, '/');
  if (!name || strncmp(name, "/job_", 5) != 0) return true;
  return name[5 + strspn(name + 5, "0123456789")] || strcmp(name + 5, job_id) == 0;
}

static int open_folder(const char *path) {
  return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int64_t read_use_bytes(const struct job_cgroup *cgroup) {
  const char *stat = read_lines(cgroup->job_fd, "memory.stat");
  int64_t anonymous_bytes = number_after(stat, VERSIONS[cgroup->version].anonymous);
  int64_t shared_bytes = number_after(stat, VERSIONS[cgroup->version].shared);
  return anonymous_bytes == NONE ? NONE : anonymous_bytes + MAX(0, shared_bytes);
}

static int64_t read_amount(int folder_fd, const char *name, const char *key) {
  int64_t amount = number_after(read_lines(folder_fd, name), key);
  return MAX(0, amount);
}

struct job_cgroup job_cgroup_find(const char *job_id) {
  char own[PATH_MAX], path[PATH_MAX];
  int version = find_path(1, own) ? 1 : find_path(2, own) ? 2 : 0;
  if (version == 0 || !cut_to_job(strcpy(path, own), job_id)) return (struct job_cgroup){0};
  // Version 1 counts a kill only in its victim's own cgroup.
  struct job_cgroup cgroup = {.version = version,
                              .job_fd = open_folder(path),
                              .kills_fd = open_folder(version == 1 ? own : path)};
  if (read_use_bytes(&cgroup) == NONE) return (struct job_cgroup){0};
  cgroup.kills_before = job_cgroup_kills(&cgroup);
  return cgroup;
}

void job_cgroup_sample(struct job_cgroup *cgroup) {
  int64_t bytes = cgroup->version == 0 ? NONE : read_use_bytes(cgroup);
  if (bytes == NONE) return;
  int64_t all_bytes = read_amount(cgroup->job_fd, VERSIONS[cgroup->version].now, "");
  cgroup->peak_bytes = MAX(cgroup->peak_bytes, bytes);
  cgroup->besides_bytes = MAX(cgroup->besides_bytes, all_bytes - bytes);
}

int64_t job_cgroup_most_bytes(const struct job_cgroup *cgroup) {
  return read_amount(cgroup->job_fd, VERSIONS[cgroup->version].most, "");
}

int64_t job_cgroup_kills(const struct job_cgroup *cgroup) {
  const char *events = VERSIONS[cgroup->version].kills;
  return read_amount(cgroup->kills_fd, events, "\noom_kill ") - cgroup->kills_before;
}
