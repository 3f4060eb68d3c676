// As much as possible of what the plugin has to carry: calls, inline assembly, the stack, globals,
// atomics, fences with metadata, and control flow that diverges, nests and loops.

constant uint table[8] = {2, 3, 5, 7, 11, 13, 17, 19};

__attribute__((noinline)) uint mix(uint a, uint b, private uint *spill) {
  spill[a & 15] = b;
  return a * 0x9e3779b9 + (b >> 3) + table[a & 7];
}

__attribute__((noinline, optnone)) uint as_written(uint a) { return a > 9 ? a + 5 : a * 3; }

kernel void calls(global uint *data, uint count) {
  uint item = __builtin_amdgcn_workitem_id_x(), spill[16];
  for (uint i = 0; i < 16; ++i)
    spill[i] = data[i] ^ item;
  if (item < count)
    data[item] = mix(item, count, spill) + spill[count & 15] + as_written(item);
}

kernel void assembly(global uint *data) {
  uint item = __builtin_amdgcn_workitem_id_x(), tied = data[item] + 77, early;
  __asm__ volatile("v_mov_b32 %1, %2\n\tv_xor_b32 %0, %0, %1"
                   : "+v"(tied), "=&v"(early)
                   : "v"(item | 0x1234)
                   : "v40", "memory");
  data[item] = tied + early;
}

kernel void ordering(volatile global uint *flags, global float *values, local float *shared) {
  uint item = __builtin_amdgcn_workitem_id_x();
  shared[item] = __builtin_nontemporal_load(values + item) * 2.5f + 1000.0f;
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  while (flags[item] == 0)
    __atomic_fetch_add(flags + 64, 1, __ATOMIC_ACQ_REL);
  values[item] = shared[item ^ 1];
}

kernel void nested(global int *data, int limit) {
  int item = __builtin_amdgcn_workitem_id_x();
  if (item > 1) {
    data[item] = 0;
    if (item != 7) {
      for (int i = 0; i < limit; ++i) {
        if (data[i] == item)
          break;
        if (data[i] < 0)
          data[i + item] += 3;
        else
          ((volatile global int *)data)[2 * i] = item;
      }
      if (data[1] > item)
        data[item + 9] = 4;
    }
  }
  data[item + 200] = limit;
}
