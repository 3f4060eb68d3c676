// The escape times of the Mandelbrot set: a loop that each lane leaves at its own time.
// It declares the little that it needs of HIP, so it builds without ROCm:
//
//   clang-22 -fpass-plugin=$(lanefold plugin-path) -O3 --offload-arch=gfx1100 -nogpuinc -nogpulib \
//     -c mandelbrot.hip

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))

struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, __SIZE_TYPE__, void *);

__device__ static int escape_time(float real, float imaginary, int limit) {
  float x = 0, y = 0;
  int step = 0;
  for (; step < limit && x * x + y * y <= 4; ++step) {
    float next = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next;
  }
  return step;
}

// Launch it with 256 threads a block, and one row of blocks for each row of pixels.
extern "C" __global__ void mandelbrot(unsigned char *pixels, int width, float scale, int limit) {
  int column = __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x();
  int row = __builtin_amdgcn_workgroup_id_y();
  if (column >= width)
    return;
  int steps = escape_time(column * scale - 2, row * scale - 1.25f, limit);
  pixels[row * width + column] = steps == limit ? 0 : 255 - steps % 64 * 3;
}
