// One layer of a network from C: a random draw, a product and a fused expression.
//
//     cc main.c $(pkg-config --cflags --libs cuarray-static)
#include <cuarray.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(cuarray_status status) {
  if (status != CUARRAY_OK) {
    fprintf(stderr, "cuarray: %s\n", cuarray_last_error());
    exit(1);
  }
}

// A program that was linked with `static` has none.
static int count_toolkit_mappings(void) {
  const char *names[] = {"libcublas", "libcurand", "libnvrtc", "libcudart", "libnvJitLink"};
  char line[4096];
  int count = 0;
  FILE *maps = fopen("/proc/self/maps", "r");
  while (maps && fgets(line, sizeof line, maps)) {
    for (size_t i = 0; i < sizeof names / sizeof *names; ++i) count += strstr(line, names[i]) != NULL;
  }
  if (maps) fclose(maps);
  return count;
}

int main(void) {
  cuarray_device device;
  cuarray_stream *stream;
  check(cuarray_device_best(&device));
  check(cuarray_stream_default(device, &stream));
  printf("cuarray %s on the %s\n", cuarray_version(), device == CUARRAY_CPU ? "CPU" : "GPU");

  const size_t shape[] = {512, 512};
  cuarray_array *x, *product, *mean;
  check(cuarray_full(stream, CUARRAY_F32, shape, 2, NULL, &x));
  if (device == CUARRAY_CPU) {
    cuarray_rng *rng;
    check(cuarray_rng_new(1, &rng));
    check(cuarray_rng_uniform(rng, x, 0, 1));
    cuarray_rng_free(rng);
  } else {
    const uint32_t xorwow = 101;
    cuarray_curand *curand;
    check(cuarray_curand_new(device, xorwow, 1, &curand));
    check(cuarray_curand_uniform(curand, x));
    cuarray_curand_free(curand);
  }

  check(cuarray_matmul(cuarray_of(x), cuarray_of(x), &product));
  // Each element of the product is near 512 / 4, and so this is near tanh(1).
  cuarray_expr *scaled = cuarray_binary(CUARRAY_DIV, cuarray_of(product), cuarray_number(CUARRAY_F32, 128));
  check(cuarray_assign(product, cuarray_unary(CUARRAY_TANH, scaled)));
  check(cuarray_reduce(CUARRAY_REDUCE_MEAN, cuarray_of(product), NULL, 0, &mean));
  float value;
  check(cuarray_read(mean, &value, sizeof value));
  printf("mean %.3f; mappings of the toolkit's shared libraries: %d\n", value, count_toolkit_mappings());

  cuarray_free(x), cuarray_free(product), cuarray_free(mean), cuarray_stream_free(stream);
  return value > 0.75f && value < 0.77f ? 0 : 1;
}
