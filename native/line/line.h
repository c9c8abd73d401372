// Stands in for one line of a build while a helper in Node runs it, and holds no policy. It sends
// the helper what it was called with, and does what the frames that come back say.
// src/integrations/make/protocol.ts is the other end.
#pragma once

#define _GNU_SOURCE
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// snug's own failure, as src/shell/exit-status.ts has it.
enum { FAILURE = 125 };

struct line {
  // The path of `snug-sh`.
  char *script;
  // Its arguments, which end in NULL.
  char **args;
  // Makes a repeated request the same run.
  uint64_t id;
  // It may have been submitted, so it cannot be run in any other way.
  bool is_taken;
  // The run's own bytes that have gone to stdout and stderr, by descriptor.
  uint64_t written[3];
};

// ---- helper.c ----

// Connects to the helper for this process's surroundings, and starts one if need be. -1 if it cannot.
int connect_to_helper(const struct line *line);
// Becomes `snug-sh`, which runs a hook in Node. Returns only if it cannot.
void become_script(const struct line *line, char *hook, char **args);

// ---- frames.c ----

// Has the helper run the line, and ends the process. Returns only if the helper has gone.
void converse(struct line *line, int helper);

// ---- record.c ----

// Prints the file `environ` of the current folder as variables to export.
int print_record(void);
// The environment that those variables hold, or else this process's own.
char **recorded_environment(void);
