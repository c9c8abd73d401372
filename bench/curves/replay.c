// Follows a recorded curve of memory over time.
//
//   replay TALLY MS,MIB,MIB...
//
// Holds each MIB in turn for an equal part of MS. It works in short slices and counts only those, so
// a stop or a freeze delays its end by the length of the pause.
//
// TALLY is a file of zeros that all replays of one contest share. They count their starts in it, and
// keep the most that they have held together.
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { MIB = 1024 * 1024, PAGE_BYTES = 4096, SLICE_US = 5000, SLOTS = 1000 };
enum { MOST_MIB = 2048, MOST_TOTAL_MIB = 8192, MOST_PARTS = 100, LIFE_SECONDS = 300 };

// contestants.ts reads the first two numbers.
static struct tally {
  atomic_int starts, peak_mib;
  struct slot {
    atomic_int pid, mib;
  } slots[SLOTS];
} *tally;
static struct slot *own;
static char *memory;

static _Noreturn void fail(const char *cause) {
  fprintf(stderr, "replay: %s\n", cause);
  exit(2);
}

static long long clock_us(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static void join_tally(const char *path) {
  int file = open(path, O_RDWR);
  if (lseek(file, 0, SEEK_END) < (off_t)sizeof *tally) fail("the tally is missing or too short");
  tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (tally == MAP_FAILED) fail("cannot map the tally");
  int index = tally->starts++;
  if (index >= SLOTS) fail("too many starts");
  own = &tally->slots[index];
  own->pid = getpid();
}

static int total_mib(void) {
  int total = 0;
  for (int index = 0; index < tally->starts && index < SLOTS; index++) total += tally->slots[index].mib;
  return total;
}

// A replay that was killed could not empty its slot. A zombie has a size of 0.
static void drop_the_dead(void) {
  for (int index = 0; index < tally->starts && index < SLOTS; index++) {
    struct slot *slot = &tally->slots[index];
    if (slot == own || slot->mib == 0) continue;
    char path[32], size = '0';
    snprintf(path, sizeof path, "/proc/%d/statm", slot->pid);
    int file = open(path, O_RDONLY);
    if (file < 0 || read(file, &size, 1) < 1 || size == '0') slot->mib = 0;
    if (file >= 0) close(file);
  }
}

static void note_peak(void) {
  if (total_mib() <= tally->peak_mib) return;
  drop_the_dead();
  int total = total_mib(), peak = tally->peak_mib;
  while (total > peak && !atomic_compare_exchange_weak(&tally->peak_mib, &peak, total)) continue;
  if (total > MOST_TOTAL_MIB) fail("the replays hold too much together");
}

// Returns the CPU time that it took, which a pause does not add to.
static long long hold(int mib) {
  long long began_us = clock_us(CLOCK_THREAD_CPUTIME_ID);
  int held = own->mib;
  if (mib < held) {
    madvise(memory + (size_t)mib * MIB, (size_t)(held - mib) * MIB, MADV_DONTNEED);
    own->mib = mib;
  }
  for (; held < mib; held++) {
    volatile char *next = memory + (size_t)held * MIB;
    for (int offset = 0; offset < MIB; offset += PAGE_BYTES) next[offset] = 1;
    own->mib = held + 1;
    note_peak();
  }
  return clock_us(CLOCK_THREAD_CPUTIME_ID) - began_us;
}

// Returns the time that counts. A slice that took far too long was paused.
static long long sleep_slice(void) {
  long long began_us = clock_us(CLOCK_MONOTONIC);
  usleep(SLICE_US);
  long long took_us = clock_us(CLOCK_MONOTONIC) - began_us;
  return took_us < 2 * SLICE_US ? took_us : SLICE_US;
}

int main(int count, char **args) {
  if (count != 3) fail("usage: replay TALLY MS,MIB,MIB...");
  alarm(LIFE_SECONDS);
  char *rest;
  long long runtime_us = strtol(args[2], &rest, 10) * 1000LL;
  long levels[MOST_PARTS], parts = 0;
  while (*rest == ',' && parts < MOST_PARTS) {
    levels[parts] = strtol(rest + 1, &rest, 10);
    if (levels[parts] < 0 || levels[parts] > MOST_MIB) fail("a level is out of range");
    parts++;
  }
  if (*rest != '\0' || parts == 0) fail("give a runtime and 1 to 100 levels, with commas");

  size_t bytes = (size_t)MOST_MIB * MIB;
  memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) fail("cannot map memory");
  // Otherwise the speed of growth would depend on the host's setting for huge pages.
  madvise(memory, bytes, MADV_NOHUGEPAGE);
  join_tally(args[1]);

  long long done_us = 0;
  for (long part = 0; part < parts; part++) {
    done_us += hold(levels[part]);
    while (done_us < runtime_us * (part + 1) / parts) done_us += sleep_slice();
  }
  hold(0);
  return 0;
}
