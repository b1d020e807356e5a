/* NVTX ranges: each copy of the NVTX headers in the program calls InitializeInjectionNvtx2 in the library that
   NVTX_INJECTION64_PATH names, and lets it fill in tables of functions. */
#include <stdio.h>
#include <wchar.h>

#include "log.h"

#define DEEPEST 32
enum { CALLBACK_TABLES = 1, MODULE_CORE = 1, MODULE_DOMAINS = 5 };
enum { MESSAGE_ASCII = 1, MESSAGE_WIDE = 2, MESSAGE_REGISTERED = 3 };

struct attributes {
  char before_message[32];
  int32_t message_type;
  const void *message;
};

struct tables {
  size_t size;
  int (*get)(int module, void ****table, unsigned *length);
};

static THREAD_LOCAL struct {
  const void *domain;
  struct range *range;
} pushed[DEEPEST];
static THREAD_LOCAL int depth;

static blob ascii(const char *text) { return start_tracing() ? intern_text(text) : 0; }

static blob wide(const wchar_t *text) {
  char narrow[256] = "";
  for (size_t at = 0; text && text[at] && at < sizeof narrow - 1; at++)
    narrow[at] = text[at] < 128 ? text[at] : '?';
  return ascii(narrow);
}

static blob message(const struct attributes *event) {
  if (!event || !event->message_type)
    return 0;
  return event->message_type == MESSAGE_WIDE ? wide(event->message) : ascii(event->message);
}

static struct range *start(blob name) { return name ? add_range(name) : NULL; }

static void end(struct range *range) {
  if (range && header)
    range->end = now();
}

static int push(const void *domain, blob name) {
  if (depth < DEEPEST)
    pushed[depth] = (__typeof__(*pushed)){domain, start(name)};
  return depth++;
}

/* Each domain has a stack of its own. */
static int domain_pop(const void *domain) {
  if (depth > DEEPEST)
    return --depth;
  for (int level = depth - 1; level >= 0; level--) {
    if (pushed[level].domain != domain)
      continue;
    end(pushed[level].range);
    for (depth--; level < depth; level++)
      pushed[level] = pushed[level + 1];
    return depth;
  }
  return -1;
}

static struct range *start_event(const struct attributes *event) { return start(message(event)); }
static struct range *start_ascii(const char *text) { return start(ascii(text)); }
static struct range *start_wide(const wchar_t *text) { return start(wide(text)); }
static int push_event(const struct attributes *event) { return push(NULL, message(event)); }
static int push_ascii(const char *text) { return push(NULL, ascii(text)); }
static int push_wide(const wchar_t *text) { return push(NULL, wide(text)); }
static int pop(void) { return domain_pop(NULL); }

static struct range *domain_start(const void *domain, const struct attributes *event) {
  return (void)domain, start_event(event);
}
static void domain_end(const void *domain, struct range *range) { (void)domain, end(range); }
static int domain_push(const void *domain, const struct attributes *event) { return push(domain, message(event)); }

/* A registered string's handle is a copy of its text, which stays good in a forked child. */
static char *register_ascii(const void *domain, const char *text) {
  char *copy;
  return (void)domain, text && asprintf(&copy, "%s", text) >= 0 ? copy : NULL;
}
static char *register_wide(const void *domain, const wchar_t *text) {
  char *copy;
  return (void)domain, text && asprintf(&copy, "%ls", text) >= 0 ? copy : NULL;
}
static uintptr_t create_domain(const char *name) { return ascii(name); }

static void fill(const struct tables *tables, int module, void *const *functions, unsigned count) {
  void ***table;
  unsigned length;
  if (!tables->get(module, &table, &length))
    return;
  for (unsigned id = 0; id < count && id < length; id++)
    if (functions[id] && table[id])
      *table[id] = functions[id];
}

EXPORT int InitializeInjectionNvtx2(const void *(*export_table)(uint32_t id)) {
  static void *const core[] = {[4] = start_event, start_ascii, start_wide, end, push_event, push_ascii, push_wide, pop};
  static void *const domains[] = {
      [2] = domain_start, domain_end, domain_push, domain_pop, [10] = register_ascii, register_wide, create_domain};
  const struct tables *tables = export_table(CALLBACK_TABLES);
  if (!tables)
    return 0;
  fill(tables, MODULE_CORE, core, sizeof core / sizeof *core);
  fill(tables, MODULE_DOMAINS, domains, sizeof domains / sizeof *domains);
  return 1;
}
