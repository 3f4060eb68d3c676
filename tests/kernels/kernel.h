// What the kernels share. Each runs as one group of 32 work-items, on 14 KiB of arbitrary input.
#pragma OPENCL FP_CONTRACT OFF

#define ITEMS 32
#define KERNEL kernel void test(global const uint *in, global uint *out, uint scalar)
#define item __builtin_amdgcn_workitem_id_x()
#define group __builtin_amdgcn_workgroup_id_x()
#define synchronize()                                      \
  do {                                                     \
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); \
    __builtin_amdgcn_s_barrier();                          \
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"); \
  } while (0)
