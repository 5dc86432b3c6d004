// CUB's stable radix sort, for one pair of types: each further pair would add seconds to the build.
#include <cub/device/device_radix_sort.cuh>

// With `workspace` null, only sets `workspace_bytes`. Returns a cudaError_t.
extern "C" int cuarray_radix_sort(void* workspace, size_t* workspace_bytes, const unsigned long long* keys,
                                  unsigned long long* sorted_keys, const unsigned* values, unsigned* sorted_values,
                                  unsigned count, int key_bits, cudaStream_t stream) {
    return cub::DeviceRadixSort::SortPairs(workspace, *workspace_bytes, keys, sorted_keys, values, sorted_values, count,
                                           0, key_bits, stream);
}
