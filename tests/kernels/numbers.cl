// Euclid's algorithm, a modular power and a Collatz walk: divisions in divergent loops.
#include "kernel.h"

KERNEL {
  uint a = in[1024 + item], b = in[1100 + item];
  while (b != 0) {
    uint rest = a % b;
    a = b;
    b = rest;
  }
  out[item] = a;

  ulong base = in[1200 + item], power = 1, modulus = scalar | 1;
  for (uint exponent = item + 3; exponent != 0; exponent /= 2) {
    if (exponent & 1) power = power * base % modulus;
    base = base * base % modulus;
  }
  out[ITEMS + item] = power;

  uint steps = 0;
  for (ulong n = item + 1; n != 1 && steps < 40; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
  out[2 * ITEMS + item] = steps;
}
