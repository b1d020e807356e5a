/* The GPU pass's record of one process image: a mapped file that collect/gpu/log.py reads. Times are Unix nanoseconds.
 */
#ifndef GPU_LOG_H
#define GPU_LOG_H
#include "../common/agent.h"

/* A run of bytes stored once however often it occurs: a name, a stack, an operation. 0 is none. */
typedef uint32_t blob;

enum call_kind { CALL_LAUNCH, CALL_COPY, CALL_WAIT, CALL_MEMORY, CALL_SETUP, CALL_START, CALL_STOP };
enum task_kind { TASK_KERNEL, TASK_TO_DEVICE, TASK_FROM_DEVICE, TASK_ON_DEVICE, TASK_FILL, TASK_MAP, TASK_FAULT };
enum cupti_state { CUPTI_UNUSED, CUPTI_TRACING, CUPTI_MISSING, CUPTI_TAKEN, CUPTI_REFUSED };
enum sample_kind { SAMPLE_STATE, SAMPLE_CPU, SAMPLE_PYTHON, SAMPLE_USAGE };
enum { RUNNING = -1, BLOCKED = -2 }; /* states that are not the number of a system call */

struct function { /* a blob */
  int32_t kind;
  char name[60];
};

struct operation { /* a blob: what many tasks have in common */
  int64_t device, stream;
  int64_t grid[3], block[3]; /* threads; 0 where the runtime chose */
  int32_t kind, registers, pageable;
  blob name;
};

struct device {
  int64_t id;
  int32_t units;
  int16_t on_cpu, opencl;
  uint8_t uuid[16];
  char name[128];
};

/* In each record, the time that is written last is 0 until the record is whole. */
struct task {
  int64_t start, end, bytes;
  uint32_t correlation;
  blob operation;
};

struct call {
  int64_t start, end;
  uint64_t source, destination; /* of a copy */
  uint32_t content;             /* a hash of samples of the source, or 0 */
  uint32_t correlation;
  int32_t thread;
  blob function, stack;
};

struct range {
  int64_t start, end;
  int32_t thread;
  blob name;
};

struct sample {
  int64_t time;
  int64_t value; /* the state, the process's CPU time, or how long a Python stack stayed as it is */
  int32_t thread, kind;
  blob stack;
};

#define NO_STREAM -1
#define MAX_DEVICES 64
struct header {
  int64_t limit; /* of tasks and of ranges; twice as many calls fit */
  int64_t tasks, calls, ranges, samples, devices, blob_bytes;
  int64_t full, dropped, overhead, cupti, cupti_detail, unprofiled, paging_traced;
  struct device device[MAX_DEVICES];
};
extern struct header *header;

int64_t now(void);
int this_thread(void);

/* Makes the file, and starts sampling, at the first sign of a GPU runtime. False if this process is not traced. */
bool start_tracing(void);
bool open_log(void);
void forget_log(void);

/* These are safe in a signal handler. */
blob intern(const void *bytes, size_t length);
blob intern_text(const char *text);
void add_sample(enum sample_kind kind, int thread, int64_t time, int64_t value, blob stack);

/* Past the limit, these only add to the totals of the operation or function. */
void add_task(const struct operation *operation, int64_t start, int64_t end, int64_t bytes, uint32_t correlation);
void add_call(const struct call *call);
struct range *add_range(blob name); /* or NULL */
void add_device(const struct device *device);
blob intern_function(const char *name, size_t length, enum call_kind kind);

/* calls.c: a thread enters and leaves a runtime call. Only the outermost is recorded; for the others `enter_call`
   returns NULL. Stacks are sampled separately for each `subject`, so that a rare kernel still gets one. */
struct call *enter_call(blob function, uintptr_t subject, uint32_t correlation);
void describe_copy(struct call *call, const void *destination, const void *source, size_t bytes, bool from_host);
void leave_call(void);

/* host.c */
void start_helper(void *(*routine)(void *)); /* a thread that the program's signals and our samples leave alone */
void *loaded_library(const char *prefix);    /* a handle on a loaded library whose file name starts so, or NULL */
blob current_stack(void);
void watch_this_thread(void);
extern THREAD_LOCAL volatile int call_depth;

/* opencl_events.c: the task of a call, which is timed by its event, or else by the call itself. */
void follow_event(const struct call *call, void *queue, void *event, struct operation operation, int64_t bytes);
void add_untimed(const struct call *call, void *context, struct operation operation, int64_t bytes);

void start_python_sampler(void);
void cuda_forked(void);
void opencl_forked(void);
#endif
