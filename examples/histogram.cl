// A histogram of bytes, counted in local memory first. It needs no OpenCL library:
//
//   clang-22 -fpass-plugin=$(lanefold plugin-path) -O3 --target=amdgcn-amd-amdhsa -mcpu=gfx1100 \
//     -nogpulib -c histogram.cl

#define BINS 256

static void wait_for_group(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
}

__attribute__((reqd_work_group_size(BINS, 1, 1)))
kernel void histogram(global const uchar *bytes, uint count, uint groups, global uint *totals,
                      local uint bins[BINS]) {
  uint item = __builtin_amdgcn_workitem_id_x();
  bins[item] = 0;
  wait_for_group();
  for (uint at = __builtin_amdgcn_workgroup_id_x() * BINS + item; at < count; at += groups * BINS)
    __atomic_fetch_add(&bins[bytes[at]], 1, __ATOMIC_RELAXED);
  wait_for_group();
  if (bins[item] != 0)
    __atomic_fetch_add(&totals[item], bins[item], __ATOMIC_RELAXED);
}
