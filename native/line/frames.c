// The talk with the helper. src/integrations/make/protocol.ts describes each message.
#include "line.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TAKE, STDOUT, STDERR, OWN_WORDS, REWIND, STOP, EXIT, DIE, RUN_AT_ONCE, RUN_IN_NODE };
enum { DONE, SIGNAL };
enum { NOT_FOUND = 127, NOT_EXECUTABLE = 126, BUFFER_BYTES = 16384 };
// More than the helper would ever let pass, so it must be stuck.
enum { MOST_ENDING_SIGNALS = 5 };

static volatile sig_atomic_t helper = -1, last_ending, endings;

static void tell(int kind, int value) {
  send(helper, (unsigned char[]){kind, value}, 2, MSG_NOSIGNAL);
}

static void raise_plainly(int number) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, number);
  signal(number, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &one, NULL);
  raise(number);
}

static void pass_on(int number) {
  int saved = errno;
  if (number != SIGTSTP && number != SIGCONT) {
    last_ending = number;
    if (number != SIGHUP && ++endings == MOST_ENDING_SIGNALS) raise_plainly(number);
  }
  tell(SIGNAL, number);
  errno = saved;
}

// A signal that the caller had ignored stays so.
static void catch_signal(int number) {
  struct sigaction action = {.sa_handler = pass_on}, before;
  sigfillset(&action.sa_mask);
  if (sigaction(number, NULL, &before) == 0 && before.sa_handler != SIG_IGN) {
    sigaction(number, &action, NULL);
  }
}

static void take(struct line *line) {
  static const int CAUGHT[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGCONT};
  int unheeded = last_ending;
  for (size_t index = 0; index < sizeof CAUGHT / sizeof *CAUGHT; index++) {
    catch_signal(CAUGHT[index]);
  }
  signal(SIGPIPE, SIG_IGN);
  line->is_taken = true;
  tell(DONE, 0);
  if (unheeded) tell(SIGNAL, unheeded);
}

static bool send_all(const char *bytes, size_t count) {
  while (count > 0) {
    ssize_t sent = send(helper, bytes, count, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) bytes += sent, count -= sent;
  }
  return true;
}

static bool receive(void *place, size_t count) {
  for (char *bytes = place; count > 0;) {
    ssize_t got = read(helper, bytes, count);
    if (got == 0 || (got < 0 && errno != EINTR)) return false;
    if (got > 0) bytes += got, count -= got;
  }
  return true;
}

static bool send_request(const struct line *line) {
  char *request = NULL, folder[PATH_MAX];
  size_t bytes = 0, count = 0;
  FILE *text = open_memstream(&request, &bytes);
  if (!text) return false;
  while (line->args[count]) count++;
  fprintf(text, "....%llx %d %d %d %d %d %llu %llu %zu%c%s%c", (unsigned long long)line->id,
          getpid(), isatty(0), isatty(1), isatty(2), line->is_taken,
          (unsigned long long)line->written[STDOUT], (unsigned long long)line->written[STDERR],
          count, 0, getcwd(folder, sizeof folder) ?: "", 0);
  for (char **word = line->args; *word; word++) fwrite(*word, 1, strlen(*word) + 1, text);
  for (char **entry = environ; *entry; entry++) fwrite(*entry, 1, strlen(*entry) + 1, text);
  if (fclose(text) != 0) return false;
  for (int index = 0; index < 4; index++) request[index] = (char)((bytes - 4) >> 8 * index);
  bool is_sent = send_all(request, bytes);
  free(request);
  return is_sent;
}

// Gives an errno, or 0. It never blocks on a full pipe, since the helper may give up on the reader.
static int write_out(int fd, const char *bytes, size_t count, uint64_t *written) {
  struct stat file;
  size_t most = fstat(fd, &file) == 0 && S_ISREG(file.st_mode) ? count : PIPE_BUF;
  while (count > 0) {
    struct pollfd ends[] = {{.fd = fd, .events = POLLOUT}, {.fd = helper, .events = POLLRDHUP}};
    if (poll(ends, 2, -1) < 0) continue;
    if (!ends[0].revents) return ECANCELED;
    ssize_t put = write(fd, bytes, count < most ? count : most);
    if (put < 0 && errno != EINTR && errno != EAGAIN) return errno;
    if (put > 0) bytes += put, count -= put, *written += put;
  }
  return 0;
}

static bool copy_out(int fd, uint64_t count, uint64_t *written) {
  static char bytes[BUFFER_BYTES];
  int failure = 0;
  for (size_t part; count > 0; count -= part) {
    part = count < sizeof bytes ? count : sizeof bytes;
    if (!receive(bytes, part)) return false;
    if (!failure) failure = write_out(fd, bytes, part, written);
  }
  tell(DONE, failure);
  return true;
}

static _Noreturn void run_at_once(char **argv) {
  execvp(argv[0], argv);
  bool is_missing = errno == ENOENT;
  fprintf(stderr, "snug: %s: %s\n", argv[0], is_missing ? "command not found" : strerror(errno));
  exit(is_missing ? NOT_FOUND : NOT_EXECUTABLE);
}

// False once the helper has gone.
static bool obey(struct line *line) {
  unsigned char frame[8];
  if (!receive(frame, sizeof frame)) return false;
  uint64_t value = 0, uncounted = 0;
  for (int index = 7; index > 0; index--) value = value << 8 | frame[index];
  switch (frame[0]) {
  case TAKE:
    take(line);
    return true;
  case STDOUT:
  case STDERR:
    return copy_out(frame[0], value, &line->written[frame[0]]);
  case OWN_WORDS:
    return copy_out(STDERR, value, &uncounted);
  case REWIND:
    tell(DONE, ftruncate(STDOUT, value) == 0 && lseek(STDOUT, value, SEEK_SET) >= 0 ? 0 : errno);
    return true;
  case STOP:
    raise_plainly(SIGTSTP);
    catch_signal(SIGTSTP);
    tell(DONE, isatty(STDERR) ? 0 : ENOTTY);
    return true;
  case DIE:
    raise_plainly((int)value);
    exit(128 + (int)value);
  case EXIT:
    exit((int)value);
  case RUN_AT_ONCE:
    run_at_once(line->args + value);
  default:
    become_script(line, "--hook=sh", line->args);
    return false;
  }
}

void converse(struct line *line, int socket) {
  sigset_t all, before;
  sigfillset(&all);
  // A signal's message must not come before the end of the request.
  sigprocmask(SIG_BLOCK, line->is_taken ? &all : NULL, &before);
  helper = socket;
  bool is_there = send_request(line);
  sigprocmask(SIG_SETMASK, &before, NULL);
  while (is_there) is_there = obey(line);
  helper = -1;
}
