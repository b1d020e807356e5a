// Loops whose obvious explanation is the wrong one.
#include <cmath>
#include <cstdio>
#include <cstring>
#define ALONE __attribute__((noipa))
const int N = 2000;
double first[N], second[N], wide[N][16];

template <class T> struct Point { T x, y, z; };

template <class T> ALONE T pull(const Point<T> *points) {
    T sum = 0;
    for (int i = 0; i < N; i++) sum += 1 / std::sqrt(points[i].x + points[i].y + 1);
    return sum;
}

ALONE double unrolled(const double *first) {
    double sum = 0;
#pragma GCC unroll 8
    for (int i = 0; i < N; i++) sum += first[i];
    return sum;
}

ALONE double seldom(int n) {
    double sum = 0;
    for (int i = 0; i < n; i++) {
        sum += second[i];
        if (i % 64 == 0) sum += wide[i][0];
    }
    return sum;
}

ALONE void save(FILE *file, size_t size) {
    for (int i = 0; i < 1500; i++) {
        memcpy(first, second, size);
        fwrite(wide, 1, sizeof wide, file);
        rewind(file);
    }
}

int main() {
    static Point<float> singles[N];
    static Point<double> doubles[N];
    double sum = 0;
    for (int i = 0; i < 20000; i++) sum += pull(singles) + pull(doubles) + unrolled(second) + seldom(N);
    for (int i = 0; i < 10000000; i++) sum += sinf(i * 1e-6f);
    save(tmpfile(), 64);
    printf("%g\n", sum);
}
