// A histogram of bytes, with atomics on LDS and on global memory.
#include "kernel.h"

KERNEL {
  local uint bins[ITEMS];
  bins[item] = 0;
  synchronize();
  for (uint at = item; at < 300 + scalar % 50; at += ITEMS) {
    __atomic_fetch_add(&bins[((global const uchar *)in)[at] / 8], 1, __ATOMIC_RELAXED);
  }
  synchronize();
  out[item] = bins[item];
  __atomic_fetch_add(&out[ITEMS], bins[item] * item, __ATOMIC_RELAXED);
  if (item % 3) __atomic_fetch_max(&out[ITEMS + 1], bins[item], __ATOMIC_RELAXED);
}
