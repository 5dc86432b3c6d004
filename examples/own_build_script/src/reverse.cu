extern "C" __global__ void reverse(float* out, const float* in, size_t count) {
    const size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    if (i < count) out[i] = in[count - 1 - i];
}
