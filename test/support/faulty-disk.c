// Preloaded, it fails system calls on the files beneath FAULTY_FOLDER. The file FAULTY_ORDER says
// which and how, like "lock 37" or "write 122", and may change while the program runs.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int fails(const char *call, int fd) {
  const char *folder = getenv("FAULTY_FOLDER");
  char link[32], path[4096] = "", ordered[16] = "";
  int number = 0, saved = errno;
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  if (folder && readlink(link, path, sizeof path - 1) > 0 && strstr(path, folder) == path) {
    FILE *order = fopen(getenv("FAULTY_ORDER"), "re");
    if (order && fscanf(order, "%15s %d", ordered, &number) != 2) number = 0;
    if (order) fclose(order);
  }
  if (strcmp(ordered, call) != 0) number = 0;
  errno = number ? number : saved;
  return number;
}

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

#define FCNTL(name)                                                                  \
  int name(int fd, int command, ...) {                                               \
    va_list rest;                                                                    \
    va_start(rest, command);                                                         \
    void *argument = va_arg(rest, void *);                                           \
    va_end(rest);                                                                    \
    int locks = command == F_SETLK || command == F_SETLKW || command == F_GETLK;     \
    return locks && fails("lock", fd) ? -1 : REAL(name)(fd, command, argument);      \
  }
FCNTL(fcntl)
FCNTL(fcntl64)

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset) {
  return fails("write", fd) ? -1 : REAL(pwrite64)(fd, bytes, size, offset);
}

ssize_t pread64(int fd, void *bytes, size_t size, off64_t offset) {
  return fails("read", fd) ? -1 : REAL(pread64)(fd, bytes, size, offset);
}

int fsync(int fd) { return fails("sync", fd) ? -1 : REAL(fsync)(fd); }

int fdatasync(int fd) { return fails("sync", fd) ? -1 : REAL(fdatasync)(fd); }
