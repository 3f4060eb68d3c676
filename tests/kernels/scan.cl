// A prefix sum and then a bitonic sort, both through LDS.
#include "kernel.h"

KERNEL {
  local uint shared[ITEMS];
  uint sum = in[1024 + group * ITEMS + item];
  for (uint step = 1; step < ITEMS; step *= 2) {
    shared[item] = sum;
    synchronize();
    if (item >= step) sum += shared[item - step];
    synchronize();
  }
  out[item] = shared[item] = sum;
  for (uint size = 2; size <= ITEMS; size *= 2) {
    for (uint step = size / 2; step > 0; step /= 2) {
      synchronize();
      uint other = item ^ step;
      if (other > item && (shared[item] > shared[other]) == !(item & size)) {
        uint own = shared[item];
        shared[item] = shared[other];
        shared[other] = own;
      }
    }
  }
  synchronize();
  out[ITEMS + item] = shared[item];
}
