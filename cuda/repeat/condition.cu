// Hands a flag to a graph's conditional node.
#include "walk.cuh"

// The driver defines it.
extern "C" __device__ void cudaGraphSetConditional(unsigned long long condition, unsigned value);

extern "C" __global__ void cuarray_set_condition(unsigned long long condition, const unsigned char* flag) {
    cuarray::wait_for_turn();
    cudaGraphSetConditional(condition, *flag != 0);
}
