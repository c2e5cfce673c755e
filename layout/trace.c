// Preloaded into a program on x86-64 Linux, it notes which functions run. Each starts with a breakpoint, which is
// taken out at its first hit. $TRACE holds the functions' sorted offsets, and $TRACE.hits gets a 1 for each that ran.
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST = 1 << 18, BREAKPOINT = 0xcc };
static unsigned char *starts[MOST], first_bytes[MOST], *hits;
static size_t count;

static int by_address(const void *a, const void *b) {
  unsigned char *const *x = a, *const *y = b;
  return (*x > *y) - (*x < *y);
}

static void on_trap(int signal, siginfo_t *info, void *context) {
  (void)signal, (void)info;
  unsigned char *start = (unsigned char *)--((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
  size_t at = (unsigned char **)bsearch(&start, starts, count, sizeof start, by_address) - starts;
  *start = first_bytes[at];
  hits[at] = 1;
}

__attribute__((constructor)) static void set_breakpoints(void) {
  char hits_path[4096];
  snprintf(hits_path, sizeof hits_path, "%s.hits", getenv("TRACE"));
  FILE *offsets = fopen(getenv("TRACE"), "r");
  for (size_t offset; count < MOST && fscanf(offsets, "%zx", &offset) == 1;)
    starts[count++] = (unsigned char *)_r_debug.r_map->l_addr + offset;
  int file = open(hits_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  unsigned char *page = (unsigned char *)((size_t)starts[0] & ~4095ul);
  if (ftruncate(file, count) || mprotect(page, starts[count - 1] + 1 - page, PROT_READ | PROT_WRITE | PROT_EXEC)) abort();
  hits = mmap(NULL, count, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_NODEFER}, NULL);
  for (size_t at = 0; at < count; at++) first_bytes[at] = *starts[at], *starts[at] = BREAKPOINT;
  unsetenv("LD_PRELOAD");
}
