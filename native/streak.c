// A streak is several requests that are sent at once, and run one after another. The replies wait
// for its end, so that the worker is woken once for all of them.
#include "keeper.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

// src/runner/keepers/protocol.ts has the same. A late one can only cut the next streak short.
#define RECALL_SIGNAL SIGURG

static struct {
  char *text;
  size_t bytes;
} replies;
// Whether the present request has another behind it, and whether it had one before it.
static bool is_followed, follows;
static bool is_broken;

void streak_prepare(int signal_fd) {
  // The recall stays pending until it is asked for.
  sigset_t others;
  sigfillset(&others);
  sigdelset(&others, RECALL_SIGNAL);
  signalfd(signal_fd, &others, 0);
  static char input[16 * 1024];
  setvbuf(stdin, input, _IOFBF, sizeof input);
}

void streak_take(const struct request *request) {
  follows = is_followed;
  is_followed = request->is_followed;
  if (!follows) is_broken = false;
}

bool streak_is_broken(void) {
  if (!follows || is_broken) return is_broken;
  sigset_t recall;
  sigemptyset(&recall);
  sigaddset(&recall, RECALL_SIGNAL);
  is_broken = sigtimedwait(&recall, NULL, &(struct timespec){0}) == RECALL_SIGNAL;
  return is_broken;
}

void streak_break(void) {
  is_broken = true;
}

static void add_reply(const char *line, bool is_urgent) {
  size_t bytes = strlen(line);
  replies.text = resize(replies.text, replies.bytes + bytes);
  memcpy(replies.text + replies.bytes, line, bytes);
  replies.bytes += bytes;
  if (!is_urgent) return;
  write_all(STDOUT_FILENO, replies.text, replies.bytes);
  replies.bytes = 0;
}

void streak_reply(const char *line) {
  add_reply(line, !is_followed);
}

void streak_report_slow(void) {
  add_reply("{\"event\":\"slow\"}\n", true);
}
