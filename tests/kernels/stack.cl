// An insertion sort in scratch, and a small stack machine with a switch.
#include "kernel.h"

KERNEL {
  int sorted[70];
  uint count = 4 + item % 9;
  for (uint next = 0; next < count; next++) {
    int value = in[1024 + item * 7 + next];
    uint at = next;
    for (; at > 0 && sorted[at - 1] > value; at--) sorted[at] = sorted[at - 1];
    sorted[at] = value;
  }
  for (uint at = 0; at < count; at++) out[ITEMS + item * 16 + at] = sorted[at];

  uint stack[8] = {1, 2, 3, 4, 5, 6, 7, scalar}, top = item;
  for (uint step = 0; step < 12; step++) {
    uint code = ((global const uchar *)in)[item * 12 + step];
    switch (code % 7) {
      case 0: stack[++top % 8] = code; break;
      case 1: stack[(top - 1) % 8] += stack[top % 8]; top--; break;
      case 2: stack[top % 8] *= 0x9e3779b9; break;
      case 3: if (stack[top % 8] & 1) continue; top += 3; break;
      case 4: if (step > 8) goto done;
      default: stack[top % 8] ^= stack[top % 8] >> 5;
    }
  }
done:
  out[item] = stack[top % 8];
}
