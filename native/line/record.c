// /bin/sh drops variables with unusual names, such as bash's exported functions, and adds others.
// So `snug-sh` has its own environment recorded as the kernel has it, and exports the record.
#include "line.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PART "SNUG_RECORD_%zu"

// A record of more would take the environment past the kernel's limit, so there is none.
enum { MOST_BYTES = 500000, BYTES_PER_PART = 60000 };

static char bytes[MOST_BYTES];

int print_record(void) {
  static char text[2 * BYTES_PER_PART + 1];
  int fd = open("environ", O_RDONLY);
  size_t count = 0;
  for (ssize_t more; (more = read(fd, bytes + count, MOST_BYTES - count)) > 0;) count += more;
  for (size_t start = 0; start < count && count < MOST_BYTES; start += BYTES_PER_PART) {
    char *end = text;
    for (size_t index = start; index < count && index < start + BYTES_PER_PART; index++) {
      *end++ = (char)('a' + (bytes[index] >> 4 & 15));
      *end++ = (char)('a' + (bytes[index] & 15));
    }
    *end = '\0';
    printf(PART "=%s\n", start / BYTES_PER_PART, text);
  }
  return fflush(stdout) != 0;
}

char **recorded_environment(void) {
  size_t count = 0, entries = 0;
  for (size_t part = 0;; part++) {
    char name[40];
    snprintf(name, sizeof name, PART, part);
    const char *pair = getenv(name);
    if (!pair) break;
    for (; pair[0] && pair[1] && count < MOST_BYTES; pair += 2) {
      bytes[count] = (char)((pair[0] - 'a') * 16 + pair[1] - 'a');
      entries += bytes[count++] == '\0';
    }
  }
  char **env = entries > 0 ? calloc(entries + 1, sizeof *env) : NULL, *entry = bytes;
  if (!env) return environ;
  for (size_t index = 0; index < entries; index++, entry += strlen(entry) + 1) env[index] = entry;
  return env;
}
