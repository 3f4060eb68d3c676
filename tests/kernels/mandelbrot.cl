// Escape times in f32 and f64: loops that lanes leave at different times.
#include "kernel.h"

#define ESCAPE(real, slot)                                    \
  {                                                           \
    real a = (real)item / 13 - 2, b = (real)group / 7, x = 0, y = 0; \
    uint round = 0;                                           \
    for (; round < 50 && x * x + y * y < 4; round++) {        \
      real next = x * x - y * y + a;                          \
      y = 2 * x * y + b;                                      \
      x = next;                                               \
    }                                                         \
    out[slot + item] = round;                                 \
    ((global real *)(out + slot + ITEMS))[item] = x / y;      \
  }

KERNEL {
  ESCAPE(float, 0)
  ESCAPE(double, 128)
}
