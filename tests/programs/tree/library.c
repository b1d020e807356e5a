double in_library(long n) {
    double x = 0;
    for (long i = 0; i < n; i++) {
        x += 1;
        __asm__ volatile("" : "+x"(x));
    }
    return x;
}
