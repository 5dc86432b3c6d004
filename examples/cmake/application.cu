// The application's own kernel.
#include <cuda_runtime.h>

__global__ void add_position(float *values, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] += i;
}

void launch_add_position(float *values, int count, cudaStream_t stream) {
  add_position<<<(count + 255) / 256, 256, 0, stream>>>(values, count);
}
