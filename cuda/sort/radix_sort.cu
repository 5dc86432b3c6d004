// CUB's stable radix sort, for one type: each further one would add seconds to the build.
#include <cub/device/device_radix_sort.cuh>

// With `workspace` null, only sets `workspace_bytes`. Returns a cudaError_t.
extern "C" int cuarray_radix_sort(void* workspace, size_t* workspace_bytes, const unsigned long long* words,
                                  unsigned long long* sorted, unsigned count, int first_bit, int end_bit, cudaStream_t stream) {
    return cub::DeviceRadixSort::SortKeys(workspace, *workspace_bytes, words, sorted, count, first_bit, end_bit, stream);
}
