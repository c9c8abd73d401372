//   mapper FILE HOLD_MS [SPIKE_MIB]
//
// Maps FILE and reads all of it. Midway through the hold it takes SPIKE_MIB of its own, and frees it.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int count, char **args) {
  int fd = open(args[1], O_RDONLY);
  size_t bytes = (size_t)lseek(fd, 0, SEEK_END), spike = count > 3 ? atol(args[3]) << 20 : 0;
  volatile char *file = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0);
  if (file == MAP_FAILED) return 1;
  for (size_t at = 0; at < bytes; at += 4096) (void)file[at];
  usleep(atoi(args[2]) * 500);

  char *own = mmap(NULL, spike + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (size_t at = 0; at < spike; at += 4096) ((volatile char *)own)[at] = 1;
  munmap(own, spike + 1);
  usleep(atoi(args[2]) * 500);
  return 0;
}
