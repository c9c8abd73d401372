// Relays what a client sends to the command's standard input, which is a pipe or a terminal.
#include "keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <termios.h>
#include <unistd.h>

// Each frame begins with its kind and a number, in four little-endian bytes each.
enum { FRAME_DATA, FRAME_SIZE, FRAME_END, HEADER_BYTES = 8 };

static unsigned char buffer[64 * 1024];

static int connect_to(const char *path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  if (strlen(path) >= sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return -1;
  }
  strcpy(address.sun_path, path);
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) == 0) return fd;
  int cause = errno;
  close(fd);
  errno = cause;
  return -1;
}

static void resize_terminal(int fd, int64_t size) {
  struct winsize window = {.ws_row = (unsigned short)(size >> 16), .ws_col = (unsigned short)size};
  ioctl(fd, TIOCSWINSZ, &window);
}

static bool open_terminal(struct input *input, int64_t size) {
  char name[64];
  input->sink_fd = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
  if (input->sink_fd < 0 || grantpt(input->sink_fd) != 0 || unlockpt(input->sink_fd) != 0 ||
      ptsname_r(input->sink_fd, name, sizeof name) != 0) {
    return false;
  }
  input->command_fd = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC);
  struct termios modes;
  if (input->command_fd < 0 || tcgetattr(input->command_fd, &modes) != 0) return false;
  modes.c_iflag |= IUTF8;
  resize_terminal(input->sink_fd, size);
  return tcsetattr(input->command_fd, TCSANOW, &modes) == 0;
}

static bool open_pipe(struct input *input) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return false;
  input->command_fd = ends[0];
  input->sink_fd = ends[1];
  return fcntl(input->sink_fd, F_SETFL, O_NONBLOCK) == 0;
}

const char *input_begin(const struct request *request, struct input *input) {
  *input = (struct input){
      .socket_fd = -1, .sink_fd = -1, .command_fd = -1, .terminal = request->terminal_size != NONE};
  if (!request->input_socket) return NULL;
  input->socket_fd = connect_to(request->input_socket);
  if (input->socket_fd < 0) return "input";
  if (input->terminal) return open_terminal(input, request->terminal_size) ? NULL : "terminal";
  return open_pipe(input) ? NULL : "spawn";
}

static void end_input(struct input *input) {
  close_if_open(&input->socket_fd);
  input->from = input->to = 0;
  // A terminal carries the output too, so send it Ctrl-D instead of closing it.
  if (input->terminal) write_all(input->sink_fd, "\4", 1);
  else close_if_open(&input->sink_fd);
}

static uint32_t number_at(const unsigned char *bytes) {
  return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static void take_header(struct input *input) {
  uint32_t kind = number_at(buffer + input->from), number = number_at(buffer + input->from + 4);
  input->from += HEADER_BYTES;
  if (kind == FRAME_DATA) input->frame_left_bytes = number;
  else if (kind == FRAME_SIZE) resize_terminal(input->sink_fd, number);
  else end_input(input);
}

static bool has_data(const struct input *input) {
  return input->frame_left_bytes > 0 && input->from < input->to;
}

// Works through the buffer until it is used up, or the command must read first.
static void deliver(struct input *input) {
  for (;;) {
    size_t held = input->to - input->from;
    if (has_data(input)) {
      size_t bytes = held < input->frame_left_bytes ? held : input->frame_left_bytes;
      ssize_t written = write(input->sink_fd, buffer + input->from, bytes);
      if (written < 0 && errno != EAGAIN) end_input(input);
      if (written <= 0) return;
      input->from += (size_t)written;
      input->frame_left_bytes -= (size_t)written;
    } else if (held >= HEADER_BYTES) {
      take_header(input);
    } else {
      return;
    }
  }
}

struct pollfd input_source(const struct input *input) {
  if (has_data(input)) return (struct pollfd){.fd = input->sink_fd, .events = POLLOUT};
  return (struct pollfd){.fd = input->socket_fd, .events = POLLIN};
}

bool input_pump(struct input *input) {
  if (!has_data(input)) {
    memmove(buffer, buffer + input->from, input->to - input->from);
    input->to -= input->from;
    input->from = 0;
    ssize_t taken = read(input->socket_fd, buffer + input->to, sizeof buffer - input->to);
    if (taken < 0 && errno == EAGAIN) return true;
    if (taken <= 0) {
      // Leave a pipe open. If it closed, the command would treat its partial input as complete.
      if (input->terminal) end_input(input);
      close_if_open(&input->socket_fd);
      return input->terminal;
    }
    input->to += (size_t)taken;
  }
  deliver(input);
  return true;
}

void input_finish(struct input *input) {
  close_if_open(&input->socket_fd);
  close_if_open(&input->sink_fd);
  close_if_open(&input->command_fd);
}
