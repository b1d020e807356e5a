// The microbenchmarks that the model's constants are fitted on. Prints one JSON object a line: a family,
// its parameters, and the seconds of one launch (device time stamps, median of five rounds).
#include "port.h"

#include <algorithm>
#include <cstring>

constexpr size_t MIB = 1 << 20, GIB = 1024 * MIB;
static char *pool; // 4 GiB

template <typename F> static double median(F sample)
{
    sample();
    std::vector<double> v(5);
    for (double &s : v)
        s = sample();
    std::sort(v.begin(), v.end());
    return v[2];
}

template <typename F> static double timed(F work)
{
    return median([&] {
        work();
        uint64_t ns = 0, launches = 0;
        for (auto &entry : trace_take())
            ns += entry.second.ns, launches += entry.second.launches;
        return 1e-9 * ns / launches;
    });
}

static void show(const std::string &family, std::vector<std::pair<const char *, double>> figures, double s)
{
    printf("{\"family\": \"%s\"", family.c_str());
    for (auto &[name, value] : figures)
        printf(", \"%s\": %.0f", name, value);
    printf(", \"s\": %.4g}\n", s);
    fflush(stdout);
}

__device__ inline uint32_t mix(uint32_t h)
{
    h = (h ^ h >> 16) * 0x85ebca6bu;
    h = (h ^ h >> 13) * 0xc2b2ae35u;
    return h ^ h >> 16;
}

__global__ void fill(float *a) { a[thread_index()] = 1 + mix(thread_index()) * 0x1p-32f; }
__global__ void empty() {}

// One chain of an operation and a multiply-add that keeps its argument in range.
template <typename T, typename F> __global__ void chain(T *out, int trips, T a, T b, F f)
{
    T x = b + a * T(mix(thread_index()) % 16);
#pragma unroll 1
    for (int i = 0; i < trips; i++)
#pragma unroll
        for (int k = 0; k < 8; k++)
            x = f(x, b) * a + b;
    out[thread_index()] = x;
}

template <typename T, typename F> static void operation(const char *name, T a, T b, F f)
{
    for (int threads : {32, 132 * 2048 * 2})
        show(std::string("operation ") + name, {{"size", sizeof(T)}, {"threads", threads}, {"trips", 2048}}, timed([&] {
                 chain<<<(threads + BLOCK - 1) / BLOCK, std::min(threads, BLOCK)>>>((T *)pool, 256, a, b, f);
             }));
}

template <typename T> void real_operations()
{
#define REAL(name, expression) operation<T>(#name, 0.01, 0.6, [] __device__(T x, T y) -> T { return expression; })
#define CALL(name) REAL(name, name(x))
    REAL(none, x); REAL(add, x + y); REAL(divide, y / x); REAL(minimum, fmin(x, y)); REAL(select, x < T(0.605) ? x : y);
    REAL(convert, T(int(x * 100)) * T(0.01)); REAL(pow, pow(x, y)); REAL(atan2, atan2(x, y)); REAL(hypot, hypot(x, y));
    REAL(fmod, fmod(x * 9, y)); REAL(sincos, sin(x) + cos(x));
    CALL(sqrt); CALL(cbrt); CALL(exp); CALL(exp2); CALL(expm1); CALL(log); CALL(log2); CALL(log10); CALL(log1p);
    CALL(sin); CALL(cos); CALL(tan); CALL(asin); CALL(acos); CALL(atan); CALL(sinh); CALL(cosh); CALL(tanh);
    CALL(asinh); CALL(atanh); CALL(erf); CALL(erfc); CALL(lgamma); CALL(tgamma); CALL(floor); CALL(round); CALL(j0);
}

template <typename T> void integer_operations()
{
#define WHOLE(name, expression) \
    operation<T>(#name, T(0x9e3779b97f4a7c15u), 1000003, [] __device__(T x, T y) -> T { return expression; })
    WHOLE(integer-xor, x ^ y); WHOLE(integer-shift-xor, x ^ x >> 13); WHOLE(integer-multiply, x * x);
    WHOLE(integer-divide, x / (y + (x & 7))); WHOLE(integer-divide-constant, x / 1009);
    WHOLE(integer-mix, (x ^ x >> 13 ^ x << 7) + (x >> 3 & y) + (x << 5 | x >> 11));
}

// Sums `reads` arrays, `apart` elements apart, into one, with some arithmetic.
template <typename T, int READS, int FMAS> __global__ void stream(int n, const T *from, size_t apart, T *to, T a)
{
    int i = thread_index();
    if (i >= n)
        return;
    T x = 0;
    for (int r = 0; r < READS; r++)
        x += from[i + r * apart];
#pragma unroll
    for (int k = 0; k < FMAS; k++)
        x = x * a + a;
    to[i] = x * a;
}

template <typename T, int READS, int FMAS = 0> static void streams(size_t n, size_t apart)
{
    T *a = (T *)pool, *b = a + (n + (READS - 1) * apart + 1023) / 1024 * 1024;
    show("stream", {{"size", sizeof(T)}, {"threads", n}, {"reads", READS}, {"apart", apart}, {"fmas", FMAS}}, timed([&] {
             for (int i = 0; i < 6; i++) // each launch reads what the last one wrote, unless that is one array of many
                 if (apart >= n || i % 2)
                     LAUNCH((stream<T, READS, FMAS>), n, n, a, apart, b, T(0.1));
                 else
                     LAUNCH((stream<T, READS, FMAS>), n, n, b, apart, a, T(0.1));
         }));
}

template <typename T> __global__ void strided(const T *from, size_t read_step, T *to, size_t write_step)
{
    to[thread_index() * write_step] = from[thread_index() * read_step];
}

// Each thread walks `trips` elements. BODY 0 sums them, 1 adds a square root and a division, 2 stores a running value.
template <typename T, int BODY> __global__ void walk(int n, const T *a, int across, int along, int trips, T *out)
{
    int i = thread_index();
    if (i >= n)
        return;
    T x = 0;
    for (int k = 0; k < trips; k++) {
        T v = a[i * across + k * along];
        x += BODY == 1 ? T(1) / sqrt(v * v + 1) : v * v;
        if (BODY == 2)
            out[i * across + k * along] = x;
    }
    if (BODY != 2)
        out[i] = x;
}

template <typename T, int BODY> static void walks(size_t threads, size_t across, size_t along, size_t trips)
{
    if ((threads * across + trips * along) * sizeof(T) <= 2 * GIB)
        show("walk", {{"size", sizeof(T)}, {"body", BODY}, {"threads", threads}, {"across", across}, {"along", along}, {"trips", trips}},
             timed([&] { LAUNCH((walk<T, BODY>), threads, threads, (T *)pool, across, along, trips, (T *)(pool + 2 * GIB)); }));
}

// Rows of `width` threads all walk down the columns of one table.
template <typename T> __global__ void table_walk(int n, const T *a, int width, int trips, T *out)
{
    int i = thread_index();
    if (i >= n)
        return;
    T x = 0;
    for (int k = 0; k < trips; k++)
        x += a[i % width + k * width];
    out[i] = x;
}

// Each thread sums its own short run of an array, of `least` to `most` elements.
template <typename T> __global__ void ragged(const T *a, int least, int most, T *out)
{
    int i = thread_index(), trips = least + mix(i) % (most - least + 1);
    T x = 0;
    for (int k = 0; k < trips; k++)
        x += a[i * ((least + most) / 2) + k];
    out[i] = x;
}

// Every block reads the same few lines again and again.
template <typename T> __global__ void cached(const T *a, int step, int shift, int trips, T *out)
{
    const T *p = a + threadIdx.x % 32 * step + shift;
    T x = 0;
    for (int k = 0; k < trips; k++, p += trips >> 20)
#pragma unroll
        for (int r = 0; r < 8; r++)
            x += p[r * 1024];
    out[thread_index()] = x;
}

enum Use { LOAD, STORE, ADD };

template <typename T, Use USE> __global__ void indirect(const int *index, T *table, T *out)
{
    int i = thread_index();
    if constexpr (USE == LOAD) out[i] = table[index[i]];
    if constexpr (USE == STORE) table[index[i]] = T(i);
    if constexpr (USE == ADD) atomicAdd(table + index[i], T(1 + i % 2));
}

// `run` threads in a row share a draw, and use elements `step` apart from there.
__global__ void draw(int *index, unsigned slots, int run, int step)
{
    int i = thread_index();
    index[i] = (mix(i / run) % slots / (step ? run : 1) * (step ? run : 1) + i % run * step) % slots;
}

template <typename T, Use USE> static void indirects(const char *family, size_t slots, int run = 1, int step = 0)
{
    const size_t n = 8 * MIB;
    int *index = (int *)(pool + 2 * GIB);
    LAUNCH(draw, n, index, slots, run, step);
    show(family, {{"size", sizeof(T)}, {"threads", n}, {"slots", slots}, {"run", run}, {"step", step}},
         timed([&] { LAUNCH((indirect<T, USE>), n, index, (T *)pool, (T *)(pool + 3 * GIB)); }));
}

template <typename T> __global__ void reduce(const T *a, T *total) { reduce_add(total, a[thread_index()]); }

// A private array that is indexed at run time, and so lives in memory.
template <int LENGTH> __global__ void scratch(int length, int passes, double *out)
{
    double own[LENGTH], x = thread_index();
    for (int k = 0; k < length; k++)
        own[k] = x + k;
    for (int pass = 0; pass < passes; pass++)
        for (int k = 0; k < length; k++)
            own[k] = x = x * 0.5 + own[k];
    out[thread_index()] = x;
}

template <int LENGTH> static void scratches()
{
    show("scratch", {{"threads", MIB}, {"length", LENGTH}, {"passes", 8}},
         timed([&] { LAUNCH(scratch<LENGTH>, MIB, LENGTH, 8, (double *)pool); }));
}

// A loop whose exit depends on its own result, so that trips cannot overlap.
template <typename T> __global__ void until(T a, T limit, T *out)
{
    T x = 1;
    while (x < limit)
        x = x * a + 1;
    out[thread_index()] = x;
}

template <typename T> static void families()
{
    for (size_t n = 1024; n <= 64 * MIB; n *= 4)
        streams<T, 1>(n, 0), streams<T, 2>(n, n), streams<T, 6>(n / 2, n / 2);
    for (size_t mib : {8, 12, 16, 20, 24, 28, 32, 36, 40, 48, 56, 64, 96})
        streams<T, 1>(mib * MIB / 2 / sizeof(T), 0), streams<T, 6>(mib * MIB / 7 / sizeof(T) / 256 * 256, mib * MIB / 7 / sizeof(T) / 256 * 256);
    for (size_t n : {MIB, 32 * MIB}) {
        for (size_t apart : {1, 64, 1000, 65536})
            streams<T, 3>(n, apart), streams<T, 9>(n, apart);
        streams<T, 2, 32>(n, n), streams<T, 2, 96>(n, n), streams<T, 2, 256>(n, n);
    }
    for (size_t span : {8 * MIB, GIB})
        for (size_t step : {2, 4, 8, 16, 32, 64}) {
            size_t n = span / step / sizeof(T);
            T *a = (T *)pool, *b = (T *)(pool + 2 * GIB);
            for (int use = 0; use < 3; use++) // strided reads, strided writes, updates in place
                show("strided", {{"size", sizeof(T)}, {"threads", n}, {"step", step}, {"use", use}},
                     timed([&] { LAUNCH(strided<T>, n, a, use == 1 ? 1 : step, use == 2 ? a + 1 : b, use ? step : 1); }));
        }
    LAUNCH(fill, GIB, (float *)pool);
    trace_take();
    for (int step : {0, 1, 2, 3, 4, 8, 16, 32, 33})
        for (int shift : {0, 1})
            show("cached", {{"size", sizeof(T)}, {"threads", MIB}, {"step", step}, {"shift", shift}, {"trips", 512}},
                 timed([&] { LAUNCH(cached<T>, MIB, (T *)pool, step, shift, 64, (T *)(pool + 2 * GIB)); }));
    for (size_t threads : {1000, 8000, 32000, 128000, 1000000})
        for (size_t trips : {10, 50, 250, 2001}) {
            walks<T, 0>(threads, 1, threads, trips), walks<T, 0>(threads, trips, 1, trips), walks<T, 0>(threads, 0, 1, trips);
            walks<T, 1>(threads, 1, threads, trips), walks<T, 1>(threads, 0, 1, trips);
            walks<T, 2>(threads, 1, threads, trips), walks<T, 2>(threads, trips, 1, trips);
        }
    for (size_t threads : {1000, 32000})
        for (size_t along : {1, 4, 8})
            walks<T, 0>(threads, 0, along, 20000), walks<T, 1>(threads, 0, along, 20000);
    for (size_t width : {100, 512, 777, 3001, 20000})
        for (size_t trips : {30, 500})
            show("table", {{"size", sizeof(T)}, {"threads", MIB}, {"width", width}, {"trips", trips}},
                 timed([&] { LAUNCH(table_walk<T>, MIB, MIB, (T *)pool, width, trips, (T *)(pool + 2 * GIB)); }));
    for (size_t most : {9, 21, 45, 101})
        show("ragged", {{"size", sizeof(T)}, {"threads", 2 * MIB}, {"least", 1}, {"most", most}},
             timed([&] { LAUNCH(ragged<T>, 2 * MIB, (T *)pool, 1, most, (T *)(pool + 2 * GIB)); }));
    for (size_t bytes = 4096; bytes <= GIB; bytes *= 4)
        indirects<T, LOAD>("gather", bytes / sizeof(T)), indirects<T, STORE>("scatter", bytes / sizeof(T));
    for (size_t n : {MIB / 64, MIB, 32 * MIB})
        show("reduce", {{"size", sizeof(T)}, {"threads", n}}, timed([&] { LAUNCH(reduce<T>, n, (T *)pool, (T *)(pool + 2 * GIB)); }));
    for (size_t threads : {size_t(256), MIB})
        show("until", {{"size", sizeof(T)}, {"threads", threads}, {"trips", 2000}},
             timed([&] { LAUNCH(until<T>, threads, T(1), T(2001), (T *)pool); }));
}

template <typename T> static void atomics(const char *family)
{
    for (size_t slots : {1, 4, 16, 64, 256, 1024, 4096, 16384, 65536, 1 << 20, 1 << 23, 1 << 26})
        indirects<T, ADD>(family, slots);
    for (size_t slots : {1024, 1 << 20})
        indirects<T, ADD>(family, slots, 32, 0), indirects<T, ADD>(family, slots, 32, 1), indirects<T, ADD>(family, slots, 4, 0);
}

template <typename F> static double wall(int rounds, F work)
{
    return median([&] {
        CHECK(cudaDeviceSynchronize());
        double start = now();
        for (int i = 0; i < rounds; i++)
            work();
        CHECK(cudaDeviceSynchronize());
        return (now() - start) / rounds;
    });
}

// Wall times, before tracing slows launches down.
static void host_side()
{
    double *a = (double *)pool, *b = (double *)(pool + GIB), value = 0;
    for (size_t n : {size_t(1024), MIB, 16 * MIB}) {
        auto launch = [&] { LAUNCH((stream<double, 1, 0>), n, n, a, 0, a + n, 0.1); };
        show("queued", {{"threads", n}}, wall(500, launch));
        show("queued, read back", {{"threads", n}}, wall(300, [&] { launch(), copy_out(&value, b, 1); }));
        show("queued, both ways", {{"threads", n}}, wall(300, [&] { copy_in(b, &value, 1), launch(), copy_out(&value, b, 1); }));
    }
    std::vector<char> host(64 * MIB, 1);
    for (size_t bytes = 1024; bytes <= host.size(); bytes *= 4) {
        int rounds = std::clamp<size_t>(16 * MIB / bytes, 1, 100);
        show("copy in", {{"bytes", bytes}}, wall(rounds, [&] { copy_in(pool, host.data(), bytes); }));
        show("copy out", {{"bytes", bytes}}, wall(rounds, [&] { copy_out(host.data(), pool, bytes); }));
    }
}

int main()
{
    pool = device_array<char>(4 * GIB);
    LAUNCH(fill, GIB, (float *)pool);
    host_side();
    trace_start();
    for (size_t threads : {size_t(256), 64 * MIB})
        show("empty", {{"threads", threads}}, timed([&] { LAUNCH(empty, threads); }));
    real_operations<float>(), real_operations<double>();
    integer_operations<uint32_t>(), integer_operations<uint64_t>();
    families<float>(), families<double>();
    scratches<8>(), scratches<32>(), scratches<128>(), scratches<512>();
    atomics<int>("atomic integer"), atomics<float>("atomic real"), atomics<double>("atomic real");
    return 0;
}
