/* Puts a library's wrappers between the program and OpenCL's loader, also where the program asks dlsym for them. */
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "opencl.h"

/* Wheels carry a loader of their own, named as libOpenCL-a5a9c2e2.so.1. */
static bool is_loader(const char *path) { return strstr(path, "libOpenCL"); }

/* The loader may have been opened privately, as Python's extensions are. Opening it again keeps it where it is. */
void *opencl_function(const char *name) {
  for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
    void *function = is_loader(object->l_name) ? agent_symbol_in(object, name) : NULL;
    if (function && NEXT(dlopen)(object->l_name, RTLD_LAZY | RTLD_NOLOAD))
      return function;
  }
  return agent_next(name);
}

static void *wrapper_of(const char *name) {
  return name[0] == 'c' && name[1] == 'l' ? agent_symbol_in(agent_library(), name) : NULL;
}

/* A driver's own functions are left alone: it is the loader that asks for those. */
static void *find_wrapped(void *library, const char *name) {
  if (library == RTLD_DEFAULT) /* a wrapper must not be taken for OpenCL being there */
    return opencl_function(name) ? wrapper_of(name) : NULL;
  void *found = NEXT(dlsym)(library, name);
  Dl_info place;
  return found && NEXT(dladdr)(found, &place) && is_loader(place.dli_fname) ? wrapper_of(name) : found;
}

__attribute__((used)) static void *choose_dlsym(void *library, const char *name) {
  return library != RTLD_NEXT && wrapper_of(name) ? find_wrapped : NEXT(dlsym);
}
DIVERT_DLSYM(choose_dlsym);
