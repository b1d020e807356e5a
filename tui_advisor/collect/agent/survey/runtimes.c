/* Python extensions each bring an OpenMP or Fortran runtime of their own, and a call must reach the caller's. */
#include "survey.h"

#include <dlfcn.h>
#include <link.h>

struct link_map *object_at(const void *address) {
  struct link_map *object = NULL;
  NEXT(dladdr1)(address, &(Dl_info){0}, (void **)&object, RTLD_DL_LINKMAP);
  return object;
}

void *next_for_caller(const char *name, const void *caller) {
  void *entry = NEXT(dlsym)(RTLD_NEXT, name), *handle;
  const struct link_map *object = entry ? NULL : object_at(caller);
  if (object && (handle = NEXT(dlopen)(object->l_name, RTLD_LAZY | RTLD_NOLOAD))) {
    entry = NEXT(dlsym)(handle, name);
    NEXT(dlclose)(handle);
  }
  return entry ? entry : agent_next(name);
}
