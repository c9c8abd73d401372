// Reads requests from stdin: `name=value` fields that each end in a zero byte, then an empty field.
#include "keeper.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int64_t parse_number(const char *text) {
  char *end;
  errno = 0;
  long long number = strtoll(text, &end, 10);
  // The bound keeps sums of times and offsets from overflowing.
  bool in_range = errno == 0 && number >= 0 && number <= 1LL << 53;
  if (end == text || *end || !in_range) die("bad number in request");
  return number;
}

static enum overflow parse_overflow(const char *text) {
  if (strcmp(text, "drop") == 0) return OVERFLOW_DROP;
  if (strcmp(text, "wait") == 0) return OVERFLOW_WAIT;
  if (strcmp(text, "keep") == 0) return OVERFLOW_KEEP;
  die("bad overflow in request");
}

static const char *keep(struct request *request, const char *value) {
  strings_add(&request->fields, value);
  return request->fields.items[request->fields.count - 1];
}

static void set_field(struct request *request, const char *name, const char *value) {
  if (!strcmp(name, "arg")) strings_add(&request->args, value);
  else if (!strcmp(name, "env")) strings_add(&request->shared_env, value);
  else if (!strcmp(name, "clear_env")) strings_clear(&request->shared_env);
  else if (!strcmp(name, "attempt_env")) strings_add(&request->attempt_env, value);
  else if (!strcmp(name, "claim")) request->claim_path = keep(request, value);
  else if (!strcmp(name, "terms")) request->terms = keep(request, value);
  else if (!strcmp(name, "cwd")) request->cwd = keep(request, value);
  else if (!strcmp(name, "stdin")) request->stdin_path = keep(request, value);
  else if (!strcmp(name, "stdout")) request->stdout_path = keep(request, value);
  else if (!strcmp(name, "stderr")) request->stderr_path = keep(request, value);
  else if (!strcmp(name, "input_socket")) request->input_socket = keep(request, value);
  else if (!strcmp(name, "terminal")) request->terminal_size = parse_number(value);
  else if (!strcmp(name, "priority")) request->surroundings.priority = parse_number(value);
  else if (!strcmp(name, "limit")) surroundings_add_limit(&request->surroundings, value);
  else if (!strcmp(name, "cpu")) surroundings_add_cpu(&request->surroundings, parse_number(value));
  else if (!strcmp(name, "umask")) request->umask = parse_number(value);
  else if (!strcmp(name, "timeout_ms")) request->timeout_ms = parse_number(value);
  else if (!strcmp(name, "grace_ms")) request->grace_ms = parse_number(value);
  else if (!strcmp(name, "slow_ms")) request->slow_ms = parse_number(value);
  else if (!strcmp(name, "followed")) request->is_followed = true;
  else if (!strcmp(name, "log")) request->log_prefix = keep(request, value);
  else if (!strcmp(name, "long_log")) request->long_log_prefix = keep(request, value);
  else if (!strcmp(name, "segment_bytes")) request->segment_bytes = parse_number(value);
  else if (!strcmp(name, "overflow")) request->overflow = parse_overflow(value);
  else if (!strcmp(name, "oom_score_adj")) request->oom_score_adj = keep(request, value);
  else if (!strcmp(name, "cgroup")) request->cgroup_path = keep(request, value);
  else if (!strcmp(name, "cgroup_version")) request->cgroup_version = parse_number(value);
  else if (!strcmp(name, "cgroup_set")) strings_add(&request->cgroup_settings, value);
  else if (!strcmp(name, "weight_cgroup")) request->weight_cgroup_path = keep(request, value);
  else die("unknown field in request");
}

static void reset(struct request *request) {
  strings_clear(&request->args);
  strings_clear(&request->attempt_env);
  strings_clear(&request->cgroup_settings);
  strings_clear(&request->fields);
  *request = (struct request){
      .timeout_ms = NONE,
      .terminal_size = NONE,
      .slow_ms = NONE,
      .surroundings.priority = NONE,
      .args = request->args,
      .attempt_env = request->attempt_env,
      .cgroup_settings = request->cgroup_settings,
      .shared_env = request->shared_env,
      .fields = request->fields,
  };
}

static bool is_complete(const struct request *request) {
  return request->claim_path && request->terms && request->cwd && request->log_prefix &&
         request->long_log_prefix && request->segment_bytes > 0 && request->args.count > 0 &&
         (request->input_socket || request->terminal_size == NONE);
}

enum field read_field(char **name, char **value) {
  static char *field;
  static size_t capacity;
  ssize_t bytes = getdelim(&field, &capacity, '\0', stdin);
  if (bytes <= 0 || field[bytes - 1] != '\0') return FIELD_MISSING;
  if (bytes == 1) return FIELD_EMPTY;
  char *equals = strchr(field, '=');
  if (!equals) die("field without a value in request");
  *equals = '\0';
  *name = field;
  *value = equals + 1;
  return FIELD_READ;
}

enum reading read_request(struct request *request) {
  reset(request);
  char *name, *value;
  for (enum field field; (field = read_field(&name, &value)) != FIELD_EMPTY;) {
    if (field == FIELD_MISSING) return READ_HANG_UP;
    if (strcmp(name, "quit") == 0) return READ_QUIT;
    set_field(request, name, value);
  }
  if (!is_complete(request)) die("incomplete request");
  return READ_REQUEST;
}

bool request_comes_within(int ms) {
  struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, ms) > 0;
}

bool worker_hung_up(void) {
  struct pollfd input = {.fd = STDIN_FILENO, .events = POLLRDHUP};
  return poll(&input, 1, 0) > 0;
}
