#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>

typedef struct { long a, b; } LL;
typedef struct { double a, b; } DD;
typedef struct { long a; double b; } LD;
typedef struct { double a; long b; } DL;
typedef struct { float a, b, c; } FFF;
typedef struct { signed char a, b, c; } BBB;
typedef struct { long a; double b; long c; } Big;

/* Changes a structure on its way to Java, and on its way back. */
#define RELAY(T) T relay_##T(T value, T (*java)(T)) { value.a += 1; value = java(value); value.b *= 2; return value; }
RELAY(LL) RELAY(DD) RELAY(LD) RELAY(DL) RELAY(FFF) RELAY(BBB) RELAY(Big)

#define MANY signed char a, short b, unsigned short c, bool d, int e, long f, float g, double h, \
    signed char i, short j, long k, double l, double m, double n, double o, double p, float q, float r, double s
double many(double (*java)(MANY), MANY) { return java(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s) + 0.5; }

double sum(int pairs, ...) {
    va_list list;
    va_start(list, pairs);
    double total = 0;
    while (pairs--) {
        total = 2 * total + va_arg(list, long);
        total += va_arg(list, double);
    }
    va_end(list);
    return total;
}

DD fail(int code) { errno = code; return (DD){code, -code}; }
int recurse(int (*java)(int), int depth) { return java(depth) + 1; }

static void *twice(void *java) { ((int (*)(int))java)(1); ((int (*)(int))java)(2); return 0; }
void on_threads(int (*java)(int), int count) {
    pthread_t threads[count];
    for (int i = 0; i < count; i++) pthread_create(&threads[i], 0, twice, java);
    for (int i = 0; i < count; i++) pthread_join(threads[i], 0);
}
