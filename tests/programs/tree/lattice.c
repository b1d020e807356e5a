/* Two functions at each of 16 levels, each calling both below it: 65,536 call paths, each ending in 1,000 FLOP. */
#define APART __attribute__((noipa)) static

APART double leaf(double x) {
    for (int i = 0; i < 1000; i++)
        x += 1;
    return x;
}

APART double left0(double x) { return -leaf(x); }
APART double right0(double x) { return -leaf(x); }

#define LEVEL(n, below)                                                                                                \
    APART double left##n(double x) { return -left##below(right##below(x)); }                                           \
    APART double right##n(double x) { return -right##below(left##below(x)); }

LEVEL(1, 0) LEVEL(2, 1) LEVEL(3, 2) LEVEL(4, 3) LEVEL(5, 4) LEVEL(6, 5) LEVEL(7, 6) LEVEL(8, 7)
LEVEL(9, 8) LEVEL(10, 9) LEVEL(11, 10) LEVEL(12, 11) LEVEL(13, 12) LEVEL(14, 13) LEVEL(15, 14)

int main(void) { return left15(right15(0)) == 0.5; }
