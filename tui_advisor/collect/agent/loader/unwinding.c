/* Shows the copies to unwinders, as if each were a module with an .eh_frame_hdr. Registering frames with libgcc would
   not reach an unwinder that is linked statically; every unwinder asks the loader one of these two questions. */
#include "../common/agent.h"
#include "loader.h"
#include <link.h>

/* glibc 2.35's `struct dl_find_object`, less its reserved tail. */
struct found_object {
  unsigned long long flags;
  void *start, *end, *link_map, *unwind;
};

EXPORT int find_object(void *address, struct found_object *found) __asm__("_dl_find_object");
int find_object(void *address, struct found_object *found) {
  for (const struct copy *copy = copies; copy < copies + copy_count; copy++) {
    char *image = copy->image;
    if (image && (uintptr_t)address - (uintptr_t)image < copy->plan->unwind) {
      *found = (struct found_object){0, image, image + copy->plan->image.size, NULL, image + copy->plan->unwind};
      return 0;
    }
  }
  static __typeof__(&find_object) next;
  if (!next)
    next = agent_next("_dl_find_object");
  return next ? next(address, found) : -1;
}

EXPORT int dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *data) {
  static ElfW(Phdr) segments[MOST_MODULES][2]; /* libgcc keeps pointers to them */
  int stopped = NEXT(dl_iterate_phdr)(visit, data);
  for (int n = 0; !stopped && n < copy_count; n++) {
    const struct plan *plan = copies[n].plan;
    struct dl_phdr_info module = {.dlpi_addr = (uintptr_t)copies[n].image, .dlpi_name = "", segments[n], 2};
    if (!module.dlpi_addr)
      continue;
    segments[n][0] = (ElfW(Phdr)){.p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_memsz = plan->image.size};
    segments[n][1] = (ElfW(Phdr)){.p_type = PT_GNU_EH_FRAME,
                                  .p_flags = PF_R,
                                  .p_vaddr = plan->unwind,
                                  .p_memsz = plan->image.size - plan->unwind};
    /* The short size tells libgcc that there are no load counts, so that it does not cache this answer. */
    stopped = visit(&module, offsetof(struct dl_phdr_info, dlpi_adds), data);
  }
  return stopped;
}
