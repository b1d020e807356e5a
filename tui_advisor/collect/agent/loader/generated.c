/* Patches functions that a runtime generates. Their plans were made from the survey's instance, which differs from
   this run's in the addresses that it holds. A runtime may report a function before it has filled those in, so the
   function's first byte is made to trap, and the copy is completed at the first call. */
#include "../common/agent.h"
#include "../common/method.h"
#include "loader.h"
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, ADDRESS = 0x1000 /* of the function, in binary/synthetic.py */, INVALID_OPCODE = 0x06 };

static volatile char generated_lock;

/* `surveyed` holds the function's bytes, and then as many that are set where an address lies. */
static bool matches(const struct plan *plan, const uint8_t *code, size_t from, bool exactly) {
  size_t size = plan->surveyed.size / 2;
  const uint8_t *bytes = SECTION(plan, surveyed), *varies = bytes + size;
  while (from < size && (code[from] == bytes[from] || (varies[from] && !exactly)))
    from++;
  return from == size;
}

/* The runtime may go on writing in these pages, and does not expect to find them otherwise than it left them. */
static bool unprotect(const uint8_t *code) {
  uintptr_t first = (uintptr_t)code & -PAGE;
  return !mprotect((void *)first, (uintptr_t)code + 16 - first, PROT_READ | PROT_WRITE | PROT_EXEC);
}

static void refresh(char *image, const struct plan *plan, uintptr_t bias) {
  const struct address_field *fields = SECTION(plan, address_fields);
  for (const struct address_field *field = fields; field < fields + COUNT(plan, address_fields, *field); field++) {
    uint64_t now = 0, then = 0, copied = 0;
    memcpy(&now, (char *)bias + field->original, field->size);
    memcpy(&then, (const char *)SECTION(plan, surveyed) + field->original - ADDRESS, field->size);
    memcpy(&copied, image + field->copy, field->size);
    copied += now - then;
    memcpy(image + field->copy, &copied, field->size);
  }
}

static void complete(struct copy *copy) {
  const struct plan *plan = copy->plan;
  uint8_t *code = copy->awaited;
  uintptr_t bias = (uintptr_t)code - ADDRESS;
  char *image = NULL;
  if (!unprotect(code))
    return;
  if (!matches(plan, code, 1, false) ||
      loader_place(plan, bias, ADDRESS, ADDRESS + plan->surveyed.size / 2, refresh, &image))
    agent_note("A generated function could not be instrumented: it changed, or no free memory lies within its reach.");
  else
    loader_patch(copy, bias, image);
  if (*code == INVALID_OPCODE)
    *code = *(const uint8_t *)SECTION(plan, surveyed);
  copy->awaited = NULL;
}

static bool on_first_call(siginfo_t *signal, ucontext_t *context) {
  (void)signal;
  int error = errno;
  uint8_t *code = (uint8_t *)context->uc_mcontext.gregs[REG_RIP];
  bool ours = false;
  lock(&generated_lock);
  for (struct copy *copy = copies; copy < copies + copy_count; copy++) {
    if (copy->awaited == code)
      complete(copy);
    ours |= copy->generated == code; /* another thread may have completed it meanwhile */
  }
  unlock(&generated_lock);
  errno = error;
  return ours && *code != INVALID_OPCODE;
}

static struct copy *copy_for(const struct method *method) {
  for (int exactly = 1; exactly >= 0; exactly--)
    for (struct copy *copy = copies; copy < copies + copy_count; copy++)
      if (copy->plan->surveyed.size == 2ul * method->size && !copy->awaited && (exactly || !copy->generated) &&
          matches(copy->plan, method->code, 0, exactly))
        return copy;
  return NULL;
}

EXPORT void tui_advisor_generated(const struct method *method) {
  if (!loader_started || !method->size)
    return;
  lock(&generated_lock);
  struct copy *copy = copy_for(method);
  if (copy && unprotect(method->code)) {
    agent_claim_signal(SIGILL, on_first_call);
    copy->generated = copy->awaited = (uint8_t *)method->code;
    *copy->awaited = INVALID_OPCODE;
  }
  unlock(&generated_lock);
}
