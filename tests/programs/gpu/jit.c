/* Generates a function, reports it as numba and SYCL do, and runs it. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static const unsigned char CODE[] = {
    0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, /* line 3: movabs $address, %rax; filled in after the report */
    0x48, 0x8b, 0x00,             /*         mov (%rax), %rax */
    0x48, 0x0f, 0xaf, 0xc7,       /* line 5: imul %rdi, %rax */
    0x48, 0x0f, 0xaf, 0xc0,       /*         imul %rax, %rax */
    0x48, 0xff, 0xcf, 0x75, 0xf3, /* line 4: dec %rdi; jnz */
    0xc3,                         /* line 6: ret */
};

int main(void) {
  void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  unsigned lines[] = {13, 3, 21, 5, 26, 4, 27, 6};
  struct {
    unsigned id;
    const char *name;
    void *code;
    unsigned size, line_count, *lines, class_id;
    const char *class_file, *source;
  } method = {1, "_ZTSZ4mainE7Product", memcpy(code, CODE, sizeof CODE), sizeof CODE, 4, lines, 0, NULL, "product.dsl"};
  if (getenv("INTEL_JIT_PROFILER64")) {
    void *profiler = dlopen(getenv("INTEL_JIT_PROFILER64"), RTLD_NOW);
    ((int (*)(int, void *))dlsym(profiler, "NotifyEvent"))(13, &method);
  }
  long first = 1;
  memcpy((char *)code + 2, &(long *){&first}, 8);
  ((long (*)(long))code)(80000000);
  return munmap(code, 4096);
}
