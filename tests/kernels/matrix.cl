// The product of an 8 by 16 and a 16 by 4 matrix, tile by tile.
#include "kernel.h"

KERNEL {
  local float left[8][4], right[4][4];
  global const short *numbers = (global const short *)in + 1024;
  uint row = item / 4, column = item % 4;
  float sum = 0;
  for (uint tile = 0; tile < 16; tile += 4) {
    left[row][column] = numbers[row * 16 + tile + column] * 0.1f;
    if (row < 4) right[row][column] = numbers[128 + (tile + row) * 4 + column];
    synchronize();
    for (uint k = 0; k < 4; k++) sum = __builtin_fmaf(left[row][k], right[k][column], sum);
    synchronize();
  }
  ((global float *)out)[item] = sum;
}
