// Needs 64 MB of stack, which is eight times the usual limit.
#include <stdio.h>

int main(void) {
  volatile char frame[64 * 1024 * 1024];
  for (long at = sizeof frame - 1; at >= 0; at -= 4096) frame[at] = 1;
  puts("deep");
  return 0;
}
