// cuarray inside an application that has its own memory and, on a GPU, its own stream, kernel and CUDA runtime.
#include <cuarray.h>

#include <iostream>
#include <memory>
#include <stdexcept>
#include <vector>

#ifdef HAS_CUDA
#include <cuda_runtime.h>
void launch_add_position(float *values, int count, cudaStream_t stream);
#endif

namespace {

constexpr size_t COUNT = 1000;
using Array = std::unique_ptr<cuarray_array, decltype(&cuarray_free)>;
using Stream = std::unique_ptr<cuarray_stream, decltype(&cuarray_stream_free)>;

void check(cuarray_status status) {
  if (status != CUARRAY_OK) throw std::runtime_error(cuarray_last_error());
}

// cuarray sets the values to 1, the application adds each one's position, and cuarray sums their squares.
template <class AddPosition> float sum_of_squares(const Stream &stream, float *values, AddPosition add_position) {
  cuarray_foreign memory{};
  memory.data = values, memory.shape = &COUNT, memory.rank = 1, memory.dtype = CUARRAY_F32;
  cuarray_array *made;
  check(cuarray_adopt(stream.get(), &memory, &made));
  const Array array(made, cuarray_free);

  check(cuarray_assign(array.get(), cuarray_number(CUARRAY_F32, 1)));
  const auto call = [](void *work) { (*static_cast<AddPosition *>(work))(); };
  check(cuarray_with_raw(stream.get(), nullptr, 0, &made, 1, call, &add_position));
  check(cuarray_reduce(CUARRAY_REDUCE_SUM, cuarray_unary(CUARRAY_SQUARE, cuarray_of(array.get())), nullptr, 0, &made));
  float sum;
  check(cuarray_read(Array(made, cuarray_free).get(), &sum, sizeof sum));
  return sum;
}

float run() {
  cuarray_device device;
  cuarray_stream *stream;
  check(cuarray_device_best(&device));
#ifdef HAS_CUDA
  if (device != CUARRAY_CPU) {
    std::cout << "on the GPU, beside the application's kernel\n";
    cudaStream_t own;
    float *values;
    if (cudaStreamCreate(&own) || cudaMalloc(&values, COUNT * sizeof(float))) throw std::runtime_error("CUDA failed");
    check(cuarray_stream_adopt(device, own, &stream));
    const float sum = sum_of_squares({stream, cuarray_stream_free}, values, [&] { launch_add_position(values, COUNT, own); });
    if (cudaFree(values) || cudaStreamDestroy(own)) throw std::runtime_error("CUDA failed");
    return sum;
  }
#endif
  std::cout << "on the CPU\n";
  std::vector<float> values(COUNT);
  check(cuarray_stream_default(CUARRAY_CPU, &stream));
  return sum_of_squares({stream, cuarray_stream_free}, values.data(), [&] {
    for (size_t i = 0; i < COUNT; ++i) values[i] += i;
  });
}

}  // namespace

int main() try {
  const float sum = run(), expected = COUNT * (COUNT + 1) * (2 * COUNT + 1) / 6;
  std::cout << "the squares of 1 to " << COUNT << " sum to " << sum << '\n';
  return sum > expected * 0.99999f && sum < expected * 1.00001f ? 0 : 1;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
