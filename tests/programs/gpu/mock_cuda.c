/* Stands in for NVIDIA's side of the tracer, for machines without a GPU. With -DLIBRARY it is a CUPTI that reports the
   kernels of `mock_launch`; otherwise a program that starts the tracer as the driver and NVTX do. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "cupti.h"

#ifdef LIBRARY
static api_callback *on_call;
static buffer_request *request;
static buffer_completion *complete;
static int64_t (*now)(void);
static struct kernel_record records[100];
static size_t count, launched;

static int number(const char *variable) { return getenv(variable) ? atoi(getenv(variable)) : 0; }

int cuptiSubscribe(void **handle, api_callback *callback) { return *handle = on_call = callback, number("MOCK_ERROR"); }
int cuptiUnsubscribe(void) { return on_call = NULL, 0; }
int cuptiEnableCallback(void) { return 0; }
int cuptiActivityConfigureUnifiedMemoryCounter(void) { return 0; }
int cuptiActivityEnable(void) { return 0; }
int cuptiActivityDisable(void) { return 0; }
int cuptiActivityRegisterTimestampCallback(int64_t (*clock)(void)) { return now = clock, 0; }
int cuptiActivityRegisterCallbacks(buffer_request *a, buffer_completion *b) { return request = a, complete = b, 0; }
int cuptiActivityGetNumDroppedRecords(void *context, int stream, size_t *n) { return *n = number("MOCK_DROPPED"), 0; }

int cuptiGetCallbackName(int domain, uint32_t id, const char **name) {
  *name = "cudaLaunchKernel_ptsz_v7000";
  return domain != DOMAIN_RUNTIME || id != 1;
}

int cuptiActivityGetNextRecord(uint8_t *buffer, size_t valid, uint8_t **record) {
  *record = *record ? *record + sizeof *records : buffer;
  return *record >= buffer + valid;
}

int cuptiActivityFlushAll(uint32_t flags) {
  uint8_t *buffer;
  size_t size, most;
  if (flags != FLUSH_FORCED) return 0;
  request(&buffer, &size, &most);
  complete(NULL, 0, memcpy(buffer, records, sizeof records), size, count * sizeof *records);
  return count = 0;
}

void mock_launch(void) {
  struct callback_data data = {.site = API_ENTER, .correlation = ++launched};
  if (!on_call) return;
  on_call(NULL, DOMAIN_RUNTIME, 1, &data);
  records[count++] = (struct kernel_record){
      .kind = ACTIVITY_CONCURRENT_KERNEL, .start = now(), .end = now() + 1000, .device = launched % 2,
      .grid = {4, 2, 1}, .block = {32, 1, 1}, .correlation = launched, .name = "_Z5scalePf"};
  data.site = !API_ENTER;
  on_call(NULL, DOMAIN_RUNTIME, 1, &data);
}

#else
static void *nvtx[16], **slots[16];

static int get_table(int module, void ****table, unsigned *length) {
  for (int id = 0; id < 16; id++) slots[id] = &nvtx[id];
  return *table = slots, *length = 16, module == 1;
}

static const void *export_table(uint32_t id) {
  static const struct { size_t size; void *get; } tables = {16, get_table};
  return &tables;
}

int main(int argc, char **argv) {
  void *tracer = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
  ((int (*)(void))dlsym(tracer, "InitializeInjection"))();
  ((int (*)(void *))dlsym(tracer, "InitializeInjectionNvtx2"))(export_table);
  void *cupti = dlopen(getenv("TUI_ADVISOR_CUPTI"), RTLD_NOW), *handle;
  for (int step = 0; cupti && step < 10; step++) {
    if (step == 6 && argc > 1) /* a profiler of the program's own */
      ((int (*)(void **, void *))dlsym(RTLD_DEFAULT, "cuptiSubscribe"))(&handle, NULL);
    ((int (*)(const char *))nvtx[9])("[bold]step");
    ((void (*)(void))dlsym(cupti, "mock_launch"))(); /* @launch */
    ((int (*)(void))nvtx[11])();
  }
  return 0;
}
#endif
