// Writes the two files that a job leaves for the server, as JSON. src/slurm/attempt-files.ts and
// src/slurm/figures.ts have their types.
#include "job.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

// In the path of an output file, this stands for the host's name up to its first dot.
enum { HOST_MARK = 1 };

// As they were before the command began. One that was not there has no links.
static struct stat *output_files;

static const char *host_name(void) {
  static struct utsname host;
  uname(&host);
  return host.nodename;
}

// Each byte becomes one character.
static void put_bytes(FILE *file, const char *bytes, size_t count) {
  fputc('"', file);
  for (size_t index = 0; index < count; index++) {
    unsigned char byte = (unsigned char)bytes[index];
    bool is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
    fprintf(file, is_plain ? "%c" : "\\u%04x", byte);
  }
  fputc('"', file);
}

// `before` is the JSON that leads up to the value.
static void put_text(FILE *file, const char *before, const char *text) {
  fputs(before, file);
  put_bytes(file, text, strlen(text));
}

static void put_number(FILE *file, const char *before, int64_t number) {
  if (number == NONE) fprintf(file, "%snull", before);
  else fprintf(file, "%s%lld", before, (long long)number);
}

static void put_flag(FILE *file, const char *before, bool flag) {
  fprintf(file, "%s%s", before, flag ? "true" : "false");
}

static FILE *begin_file(const char *path, int flags) {
  int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0600);
  return fd < 0 ? NULL : fdopen(fd, "w");
}

static bool finish_file(FILE *file) {
  bool is_written = fflush(file) == 0 && !ferror(file) && fsync(fileno(file)) == 0;
  return fclose(file) == 0 && is_written;
}

bool write_job_claim(const char *path, const char *job_id) {
  FILE *file = begin_file(path, O_EXCL);
  if (!file) return false;
  const char *node = getenv("SLURMD_NODENAME");
  put_text(file, "{\"job\":{\"id\":", job_id);
  put_text(file, ",\"node\":", node ? node : host_name());
  put_number(file, "},\"startedAt\":", unix_ms());
  fputs("}", file);
  return finish_file(file);
}

void note_output_files(void) {
  output_files = resize(NULL, (job.output_files.count + 1) * sizeof *output_files);
  const char *host = host_name();
  for (size_t index = 0; index < job.output_files.count; index++) {
    char path[PATH_MAX] = "";
    size_t length = 0;
    for (const char *next = job.output_files.items[index]; *next && length < PATH_MAX; next++) {
      bool is_mark = *next == HOST_MARK;
      length += (size_t)snprintf(path + length, PATH_MAX - length, "%.*s",
                                 is_mark ? (int)strcspn(host, ".") : 1, is_mark ? host : next);
    }
    if (stat(path, &output_files[index]) != 0) output_files[index].st_nlink = 0;
  }
}

static void put_output_files(FILE *file) {
  fputs(",\"outputFiles\":[", file);
  for (size_t index = 0; index < job.output_files.count; index++) {
    const struct stat *before = &output_files[index];
    if (index > 0) fputc(',', file);
    if (before->st_nlink == 0) {
      fputs("null", file);
      continue;
    }
    put_number(file, "{\"bytes\":", before->st_size);
    put_number(file, ",\"changedAtS\":", before->st_mtim.tv_sec);
    put_number(file, ",\"changedAtNs\":", before->st_mtim.tv_nsec);
    fputc('}', file);
  }
  fputc(']', file);
}

static int64_t count_host_cpus(void) {
  FILE *times = fopen("/proc/stat", "re");
  if (!times) return NONE;
  // The first line is the sum of the others.
  int64_t count = -1;
  for (char line[512]; fgets(line, sizeof line, times) && !strncmp(line, "cpu", 3);) count++;
  fclose(times);
  return count;
}

static void put_node(FILE *file) {
  const char *nodes = getenv("SLURM_JOB_NUM_NODES");
  put_text(file, ",\"host\":", host_name());
  put_number(file, ",\"hostCpus\":", count_host_cpus());
  put_number(file, ",\"nodes\":", nodes ? atoi(nodes) : NONE);
  put_number(file, ",\"givenBytes\":", job_given_bytes());
  fprintf(file, ",\"niceness\":%d,\"hardLimits\":[", getpriority(PRIO_PROCESS, 0));
  for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
    struct rlimit limit;
    bool is_limited = getrlimit(resource, &limit) == 0 && limit.rlim_max <= 1ULL << 53;
    put_number(file, resource > 0 ? "," : "", is_limited ? (int64_t)limit.rlim_max : NONE);
  }
  fputc(']', file);
}

static void put_meter(FILE *file, const char *before, const struct meter *meter) {
  fputs(before, file);
  put_number(file, "{\"peakBytes\":", meter_peak_bytes(meter));
  put_number(file, ",\"mappedBytes\":", meter->spikes.mapped_bytes);
  put_number(file, ",\"cpuMs\":", meter->cpu_ms);
  fprintf(file, ",\"peakCpus\":%.4f}", meter->peak_cpus);
}

static void put_cgroup(FILE *file, const struct job_cgroup *cgroup) {
  if (cgroup->version == 0) {
    fputs(",\"cgroup\":null", file);
    return;
  }
  put_number(file, ",\"cgroup\":{\"version\":", cgroup->version);
  put_number(file, ",\"peakBytes\":", cgroup->peak_bytes);
  put_number(file, ",\"besidesBytes\":", cgroup->besides_bytes);
  put_number(file, ",\"mostBytes\":", job_cgroup_most_bytes(cgroup));
  put_flag(file, ",\"hadKill\":", job_cgroup_kills(cgroup) > 0);
  fputc('}', file);
}

static void put_survey(FILE *file, const struct survey *survey) {
  put_meter(file, ",\"tree\":", &survey->tree);
  put_meter(file, ",\"withSteps\":", &survey->with_steps);
  put_cgroup(file, &survey->cgroup);
  put_number(file, ",\"summedPeakBytes\":", survey->summed_peak_bytes);
  put_number(file, ",\"forStepsBytes\":", survey->steps.whole_bytes);
  put_number(file, ",\"unwatchedMs\":", survey->unwatched_ms);
  put_flag(file, ",\"seen\":{\"srun\":", survey->steps.saw_srun);
  put_flag(file, ",\"step\":", survey->steps.saw_task);
  put_flag(file, ",\"endWhileGrowing\":", survey->steps.saw_end_while_growing);
  fputs("},\"names\":[", file);
  for (size_t index = 0; index < survey->seen_names.count; index++) {
    put_text(file, index > 0 ? "," : "", survey->seen_names.items[index]);
  }
  put_text(file, "],\"largest\":{\"name\":", survey->largest.name);
  fputs(",\"words\":", file);
  put_bytes(file, survey->largest_words, survey->largest_words_bytes);
  fputc('}', file);
}

bool write_figures(const struct survey *survey, const struct stop *stop, const char *result) {
  char draft[PATH_MAX];
  snprintf(draft, sizeof draft, "%s.new", job.figures_path);
  FILE *file = begin_file(draft, O_TRUNC);
  if (!file) return false;
  fprintf(file, "{\"result\":%s", *result ? result : "null");
  put_number(file, ",\"endedAt\":", unix_ms());
  put_number(file, ",\"stopGraceMs\":", stop->grace_ms);
  put_flag(file, ",\"passedLimit\":", stop->is_for_memory);
  put_flag(file, ",\"sawTerm\":", stop->saw_term);
  put_node(file);
  put_survey(file, survey);
  put_output_files(file);
  fputs("}", file);
  return finish_file(file) && rename(draft, job.figures_path) == 0;
}
