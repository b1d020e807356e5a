/* The roof kernels, in assembly so that neither the compiler nor its options change what is measured. */
#include <string.h>

#include "kernels.h"

#define VECTORS                                                                                                        \
  "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13",  \
      "xmm14", "xmm15"
#define EACH(values, text) ".irp i," values "\n" text "\n.endr\n"
#define CHAINS "0,1,2,3,4,5,6,7,8,9,10,11" /* enough independent chains for three pipes of latency four */
#define LEAVE_SSE ""
#define LEAVE_AVX "vzeroupper\n"
#define ZERO_SSE EACH(CHAINS ",12,13,14,15", "xorps %%xmm\\i, %%xmm\\i")
#define ZERO_AVX "vzeroall\n"

/* Each of the 4096 trips does `operations`. */
#define COMPUTE(name, encoding, body, operations)                                                                      \
  static double name(char *block, size_t bytes, long repeats) {                                                        \
    (void)block, (void)bytes;                                                                                          \
    long trips = repeats * 4096;                                                                                       \
    __asm__ volatile(ZERO_##encoding ".p2align 6\n1:\n.rept 4\n" body ".endr\ndec %0\njnz 1b\n" LEAVE_##encoding       \
                     : "+D"(trips)                                                                                     \
                     :                                                                                                 \
                     : VECTORS, "rax", "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "cc");                           \
    return repeats * 4096.0 * 4 * (operations);                                                                        \
  }
#define SSE_OP(name, op, lanes) COMPUTE(name, SSE, EACH(CHAINS, op " %%xmm15, %%xmm\\i"), 12 * (lanes))
#define AVX_TEXT(op, r) op " %%" r "15, %%" r "\\i, %%" r "\\i"
#define FMA_TEXT(type, r) "vfmadd231" type " %%" r "14, %%" r "15, %%" r "\\i"
#define AVX_OP(name, op, r, lanes) COMPUTE(name, AVX, EACH(CHAINS, AVX_TEXT(op, r)), 12 * (lanes))
/* The adds write a register that nothing reads, so that the multiply-adds keep all the chains. */
#define FMA_OPS(isa, element, type, r, lanes)                                                                          \
  COMPUTE(isa##_fma_##element, AVX, EACH(CHAINS, FMA_TEXT(type, r)), 24 * (lanes))                                     \
  COMPUTE(isa##_mixed_##element, AVX,                                                                                  \
          EACH(CHAINS, FMA_TEXT(type, r) "\nvadd" type " %%" r "14, %%" r "15, %%" r "13"), 36 * (lanes))
#define FLOAT_ADDS(isa, r, width)                                                                                      \
  AVX_OP(isa##_add_f32, "vaddps", r, width / 4) AVX_OP(isa##_add_f64, "vaddpd", r, width / 8)
#define WIDE_OPS(isa, r, width)                                                                                        \
  FMA_OPS(isa, f32, "ps", r, width / 4)                                                                                \
  FMA_OPS(isa, f64, "pd", r, width / 8) AVX_OP(isa##_add_i8, "vpaddb", r, width)                                       \
      AVX_OP(isa##_add_i16, "vpaddw", r, width / 2) AVX_OP(isa##_add_i32, "vpaddd", r, width / 4)                      \
          AVX_OP(isa##_add_i64, "vpaddq", r, width / 8)

SSE_OP(scalar_f64, "addsd", 1)
COMPUTE(chain_f64, SSE, "addsd %%xmm15, %%xmm0\n", 1)
COMPUTE(scalar_i64, SSE, EACH("rax,rcx,rdx,rsi,r8,r9,r10,r11", "add %0, %%\\i"), 8)
SSE_OP(sse_add_f32, "addps", 4)
SSE_OP(sse_add_f64, "addpd", 2) SSE_OP(sse_add_i8, "paddb", 16) SSE_OP(sse_add_i16, "paddw", 8)
    SSE_OP(sse_add_i32, "paddd", 4) SSE_OP(sse_add_i64, "paddq", 2) FLOAT_ADDS(avx, "ymm", 32) WIDE_OPS(avx2, "ymm", 32)
        FLOAT_ADDS(avx512, "zmm", 64) WIDE_OPS(avx512, "zmm", 64)

/* The block is cut into `streams` parts, which `access` reads and writes as PART0 to PART3, eight vectors a trip. */
#define MEMORY(name, encoding, width, streams, access, accesses)                                                       \
  static double name(char *block, size_t bytes, long repeats) {                                                        \
    size_t part = bytes / streams;                                                                                     \
    for (long repeat = 0; repeat < repeats; repeat++) {                                                                \
      char *a = block, *b = a + part, *c = b + part, *d = c + part;                                                    \
      __asm__ volatile(".p2align 6\n1:\n" EACH("0,1,2,3,4,5,6,7", access) ".set .Lstream, 0\n" EACH(                   \
                           "%0,%1,%2,%3", ".if .Lstream < " #streams "\nadd $8*" #width ", \\i\n.endif\n"              \
                                          ".set .Lstream, .Lstream + 1") "cmp %4, %0\njb 1b\n"                         \
                       : "+&r"(a), "+&r"(b), "+&r"(c), "+&r"(d)                                                        \
                       : "r"(block + part)                                                                             \
                       : VECTORS, "memory", "cc");                                                                     \
    }                                                                                                                  \
    __asm__ volatile(LEAVE_##encoding ::: VECTORS);                                                                    \
    return (double)repeats * part * accesses;                                                                          \
  }
#define LOAD(move, r, width, part) move " \\i*" #width "(%" #part "), %%" r "\\i\n"
#define STORE(move, r, width, part) move " %%" r "\\i, \\i*" #width "(%" #part ")\n"
#define MEMORY_KERNELS(isa, encoding, move, r, width)                                                                  \
  MEMORY(isa##_load, encoding, width, 1, LOAD(move, r, width, 0), 1)                                                   \
  MEMORY(isa##_load4, encoding, width, 4,                                                                              \
         LOAD(move, r, width, 0) LOAD(move, r, width, 1) LOAD(move, r, width, 2) LOAD(move, r, width, 3), 4)           \
  MEMORY(isa##_update, encoding, width, 1, LOAD(move, r, width, 0) STORE(move, r, width, 0), 2)                        \
  MEMORY(isa##_axpy, encoding, width, 2, LOAD(move, r, width, 0) LOAD(move, r, width, 1) STORE(move, r, width, 1), 3)

            MEMORY_KERNELS(sse, SSE, "movaps", "xmm", 16) MEMORY_KERNELS(avx, AVX, "vmovaps", "ymm", 32)
                MEMORY_KERNELS(avx512, AVX, "vmovaps", "zmm", 64)

#define ROW(isa, prefix, name)                                                                                         \
  { isa, #name, prefix##_##name }
#define BASIC_ROWS(isa, floats, integers)                                                                              \
  {isa, "scalar_f64", scalar_f64}, {isa, "chain_f64", chain_f64}, {isa, "scalar_i64", scalar_i64},                     \
      ROW(isa, floats, add_f32),                                                                                       \
      ROW(isa, floats, add_f64), ROW(isa, floats, load), ROW(isa, floats, load4), ROW(isa, floats, update),            \
      ROW(isa, floats, axpy), ROW(isa, integers, add_i8), ROW(isa, integers, add_i16), ROW(isa, integers, add_i32),    \
      ROW(isa, integers, add_i64)
#define FMA_ROWS(isa, prefix)                                                                                          \
  ROW(isa, prefix, fma_f32), ROW(isa, prefix, fma_f64), ROW(isa, prefix, mixed_f32), ROW(isa, prefix, mixed_f64)

                    static const struct {
  const char *isa, *name;
  kernel *run;
} kernels[] = {
    BASIC_ROWS("SSE", sse, sse), BASIC_ROWS("AVX", avx, sse),           BASIC_ROWS("AVX2", avx, avx2),
    FMA_ROWS("AVX2", avx2),      BASIC_ROWS("AVX-512", avx512, avx512), FMA_ROWS("AVX-512", avx512),
};

kernel *find_kernel(const char *isa, const char *name) {
  for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
    if (!strcmp(kernels[i].isa, isa) && !strcmp(kernels[i].name, name))
      return kernels[i].run;
  return NULL;
}
