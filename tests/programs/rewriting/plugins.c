/* Three builds of one file: a program, a library that finds a plugin on its own search path, and the plugin. */
#include <dlfcn.h>
#include <stdio.h>

#if defined PLUGIN
unsigned long work(long n, unsigned long x) {
  for (long i = 0; i < n; i++)
    x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9ul + i;
  return x;
}
#elif defined LIBRARY
unsigned long use_plugin(unsigned long x) {
  void *plugin = dlopen("libplugin.so", RTLD_NOW);
  if (!plugin)
    return puts(dlerror());
  unsigned long (*work)(long, unsigned long) = dlsym(plugin, "work");
  for (int round = 0; round < 10; round++)
    x = work(1000000, x);
  dlclose(plugin);
  return x;
}
#else
unsigned long use_plugin(unsigned long x);

int main(void) {
  unsigned long x = 1;
  for (int load = 0; load < 4; load++)
    x = use_plugin(x);
  printf("%lx\n", x);
}
#endif
