/* Works for a moment, then does each thing that its arguments name. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef TRIPS
#define TRIPS 60000000
#endif

void __itt_resume(void) __attribute__((weak)), __itt_pause(void) __attribute__((weak));

#define WORKER(name, multiplier) \
  __attribute__((noinline)) void name(void) { \
    volatile unsigned long seed = 1; \
    unsigned long x = seed; \
    for (long trip = 0; trip < TRIPS; trip++) \
      x = (x ^ x >> 29) * multiplier + trip; \
    seed = x; \
  }
WORKER(first_work, 0x9e3779b97f4a7c15)
WORKER(more_work, 0xbf58476d1ce4e5b9)

static void write_file(const char *name, const char *mode) {
  FILE *file = fopen(name, mode);
  fputs("line\n", file);
  fclose(file);
}

static int read_number(const char *name) {
  int number = 0;
  FILE *file = fopen(name, "r");
  if (file && fscanf(file, "%d", &number) != EOF)
    fclose(file);
  return number;
}

int main(int count, char **words) {
  first_work();
  while (*++words) {
#define ON(name) if (!strcmp(*words, name))
    ON("crash") *(volatile int *)0 = 0;
    ON("bus-error") raise(SIGBUS);
    ON("_exit") _exit(0);
    ON("fail") return 3;
    ON("wait") write_file("ready", "w"), pause();
    ON("work") more_work();
    ON("fork") fork() ? wait(NULL) : (more_work(), _exit(0), 0);
    ON("exec") execv(words[1], words + 1);
    ON("resume") __itt_resume();
    ON("pause") __itt_pause();
    ON("write") write_file(*++words, "w");
    ON("append") write_file(*++words, "a");
    ON("read") read_number(*++words);
    ON("remove") remove(*++words);
    ON("repeat") for (int left = read_number(*++words); left; left--) more_work();
    ON("echo") for (int letter; (letter = getchar()) != EOF;) putchar(letter);
    ON("flood") for (int line = 0; line < 1000000; line++) printf("line %d of the flood\n", line);
  }
}
