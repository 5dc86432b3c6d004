// cuarray's C interface. Written by scripts/generate-header; do not edit.
//
// A function that returns a cuarray_status writes its results only on success, and otherwise leaves a message for
// cuarray_last_error. Null pointers are errors unless a function gives them a meaning. Handles may be used on any
// thread, and shared between threads except for an expression, a generator, an archive or a communicator. Work runs on the
// destination's stream, or else the first operand's, and is ordered automatically. Operands may overlap the
// destination. No call changes the thread's current CUDA context.
//
// An axis, an index or a bound of a slice counts from the end if it is a negative number converted to size_t.
//
// The installed header defines a CUARRAY_HAS_ macro for each optional feature that the library was built with.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "cuarray_ops.h"

struct CUstream_st;
struct DLManagedTensor;
struct DLManagedTensorVersioned;

#if defined(CUARRAY_HAS_ARCHIVES)
// An open `.npz` or safetensors file. One thread at a time may use it.
typedef struct cuarray_archive cuarray_archive;
#endif

// An array or a view. Its memory lives until the last handle, expression and graph that use it are gone.
typedef struct cuarray_array cuarray_array;

#if defined(CUARRAY_HAS_NCCL)
// One rank of a group of GPUs. Every rank makes the same calls in the same order, each on its array's stream. If a
// rank dies or is later than the timeout, pending results and later calls give `CUARRAY_ERROR_COMMUNICATION`.
typedef struct cuarray_comm cuarray_comm;
#endif

#if defined(CUARRAY_HAS_SPARSE)
// A matrix in compressed sparse row form. Each row's columns ascend and are distinct, and cannot change. A call that
// makes a new pattern of entries may wait, and cannot be captured.
typedef struct cuarray_csr cuarray_csr;
#endif

// One of cuRAND's generators, for code that needs its very sequences. It needs a GPU, and cannot be captured.
typedef struct cuarray_curand cuarray_curand;

// Work that has not run yet, and reads its arrays when it does. Building one cannot fail: running it
// reports the first mistake. Every function that takes an expression frees it, on failure too.
typedef struct cuarray_expr cuarray_expr;

#if defined(CUARRAY_HAS_LINALG)
// The factors of a matrix or a batch, to solve with again and again. No other thread may use it during
// `cuarray_factors_refactor`.
typedef struct cuarray_factors cuarray_factors;
#endif

// Captured work, and every array that it touches. Writing to one of those gives the graph a new input.
typedef struct cuarray_graph cuarray_graph;

// A seeded Philox generator, for any device and for graphs. A seed gives the same samples everywhere.
typedef struct cuarray_rng cuarray_rng;

// A sequence of work on a device.
typedef struct cuarray_stream cuarray_stream;

// `CUARRAY_OK`, or what kind of thing went wrong.
typedef int32_t cuarray_status;

#if defined(CUARRAY_HAS_ARCHIVES)
// One of the `CUARRAY_FORMAT_` constants.
typedef int32_t cuarray_format;
#endif

// An element type: one of the constants in `cuarray_ops.h`.
typedef int32_t cuarray_dtype;

// A GPU's number, or `CUARRAY_CPU`.
typedef int32_t cuarray_device;

// An array's description. The pointers are valid while its handle lives.
typedef struct {
  // The first element's address on the device. `cuarray_with_raw` orders your own use of it.
  void *data;
  // The length of each axis.
  const size_t *shape;
  // In elements.
  const ptrdiff_t *strides;
  // The number of axes.
  size_t rank;
  // The number of elements.
  size_t len;
  // The element type.
  cuarray_dtype dtype;
  // The device that holds the elements.
  cuarray_device device;
  // Whether writing is an error: the memory came as read-only, or the array repeats elements.
  bool is_read_only;
} cuarray_info;

// What a device's pool holds, in bytes.
typedef struct {
  // Held by live arrays and graphs.
  size_t in_use;
  // The most that has been in use at once.
  size_t peak;
  // Kept for reuse.
  size_t cached;
} cuarray_memory;

// Memory of the application's own, for `cuarray_adopt`.
typedef struct {
  // The first element's address on the stream's device.
  void *data;
  // The length of each axis.
  const size_t *shape;
  // In elements; null for row-major.
  const ptrdiff_t *strides;
  // The number of axes.
  size_t rank;
  // The element type.
  cuarray_dtype dtype;
  // Whether to refuse writes.
  bool is_read_only;
  // Unless null, called once the memory is out of use, on the thread that frees its last user.
  void (*release)(void *context);
  // For `release`.
  void *context;
} cuarray_foreign;

// An elementwise operation: one of the constants in `cuarray_ops.h`.
typedef int32_t cuarray_op;

#if defined(CUARRAY_HAS_FFT)
// Which of a transform and its inverse is divided by the number of points.
typedef int32_t cuarray_fft_norm;
#endif

// Which outputs a convolution of n elements with k weights gives.
typedef int32_t cuarray_extent;

// How elements go on past the ends of an axis. Each example extends `a b c` by two on each side.
typedef int32_t cuarray_border;

// What a filter finds past the ends of an axis.
typedef struct {
  // One element of the input's type. If it is null, the border is used.
  const void *constant;
  cuarray_border border;
} cuarray_padding;

// The modes of PyTorch's `interpolate`, without `align_corners`.
typedef int32_t cuarray_resizing;

// One step of a loop. `step` is an `i64` scalar that counts from zero: read it, but do not write, free or keep it.
typedef cuarray_status (*cuarray_body)(const cuarray_array *step, void *context);

// One of the `CUARRAY_REDUCE_` constants.
typedef int32_t cuarray_reduction;

// The bins along one axis of a histogram. Each has its lower edge, and the last its upper one too.
typedef struct {
  // A vector of edges that do not fall. If it is null, the other fields give equal bins.
  const cuarray_array *edges;
  // The number of equal bins.
  size_t count;
  // Whether they go from `low` to `high`, and not from the smallest value to the largest.
  bool has_range;
  // The first edge.
  double low;
  // The last edge.
  double high;
} cuarray_bins;

#if defined(CUARRAY_HAS_SPARSE)
// One of the `CUARRAY_METHOD_` constants.
typedef int32_t cuarray_method;
#endif

#if defined(CUARRAY_HAS_SPARSE)
// A linear map of vectors. Exactly one of the first four members is not null.
typedef struct {
  // Multiplies by this matrix.
  const cuarray_csr *sparse;
  // Multiplies by this matrix.
  const cuarray_array *dense;
  // Divides by this vector: Jacobi's preconditioner, for a matrix with this diagonal.
  const cuarray_array *jacobi;
  // Writes the image of `x` to `y`, which starts as zeros. It must not write to `x`, or free or keep either. If it
  // returns another status than `CUARRAY_OK`, so does the solver.
  cuarray_status (*apply)(void *context, const cuarray_array *x, cuarray_array *y);
  // For `apply`.
  void *context;
} cuarray_operator;
#endif

#if defined(CUARRAY_HAS_SPARSE)
// How to solve. A member that is zero has its default.
typedef struct {
  cuarray_method method;
  // The largest `|b - A x| / |b|` that will do; by default 1e-5.
  double tolerance;
  // By default ten for each unknown, times `restart` in GMRES, and at least 1000.
  size_t max_steps;
  // The steps after which GMRES starts afresh; by default 20.
  size_t restart;
  // Near the inverse of `A`, up to a factor; by default none.
  const cuarray_operator *preconditioner;
} cuarray_solver;
#endif

#if defined(CUARRAY_HAS_LINALG)
// The part of a matrix that `cuarray_solve_triangular` reads.
typedef int32_t cuarray_triangular;
#endif

#if defined(CUARRAY_HAS_LINALG)
// A norm of a matrix.
typedef int32_t cuarray_matrix_norm_kind;
#endif

#if defined(CUARRAY_HAS_NCCL)
// What the ranks of a communicator find each other by. One of them makes it, and passes it to the rest.
typedef struct {
  uint8_t bytes[272];
} cuarray_unique_id;
#endif

#if defined(CUARRAY_HAS_NCCL)
// A rank's place.
typedef struct {
  size_t rank;
  size_t size;
  cuarray_device device;
} cuarray_comm_info;
#endif

#if defined(CUARRAY_HAS_NN)
// How a filter moves over an image. The pairs are for the rows and the columns. All but the padding are at least 1.
typedef struct {
  size_t stride[2];
  size_t padding[2];
  size_t dilation[2];
  size_t groups;
} cuarray_convolution;
#endif

#if defined(CUARRAY_HAS_NN)
// The function that a layer applies last.
typedef int32_t cuarray_activation;
#endif

#if defined(CUARRAY_HAS_NN)
// The windows of a pooling. The padding counts as zeros in an average, and is left out of a maximum.
typedef struct {
  size_t window[2];
  size_t stride[2];
  size_t padding[2];
} cuarray_pooling;
#endif

#if defined(CUARRAY_HAS_NN)
// Which keys each query sees, and how its scores are made. With all zeros it sees every key. An expression may be null,
// and is otherwise freed.
typedef struct {
  // Whether the last query sees all the keys in use, and each one before it one fewer.
  bool is_causal;
  // `bool`s that broadcast to `[batch, heads, queries, keys]`. False hides a key.
  cuarray_expr *mask;
  // Added to the scaled scores, and broadcast likewise. Minus infinity hides a key.
  cuarray_expr *bias;
  // How many of the first keys are in use: one `i64`, or one for each of the batch.
  cuarray_expr *key_lengths;
  // Points to what multiplies the products of queries and keys. Null stands for one over the root of their size.
  const double *scale;
} cuarray_attention_options;
#endif

#if defined(CUARRAY_HAS_NN)
// Which two elements a rotary embedding turns together.
typedef int32_t cuarray_pairing;
#endif

// How a GPU multiplies large matrices of `float` and `float _Complex`.
typedef int32_t cuarray_precision;

// What `cuarray_gather` does with an index that its axis lacks.
typedef int32_t cuarray_out_of_range;

#if defined(CUARRAY_HAS_FFT)
// A taper, as in `scipy.signal.windows`.
typedef int32_t cuarray_window_kind;
#endif

#if defined(CUARRAY_HAS_FFT)
// How a signal is cut into frames.
typedef struct {
  // The samples in a frame.
  size_t len;
  // Those that it shares with the next.
  size_t overlap;
  // The length that it is padded to with zeros, at least `len`.
  size_t fft_len;
  // It is periodic.
  cuarray_window_kind window;
  // For a window that has one.
  double parameter;
} cuarray_frames;
#endif

#if defined(CUARRAY_HAS_ARCHIVES)
#define CUARRAY_FORMAT_NPZ 0
#endif

#if defined(CUARRAY_HAS_ARCHIVES)
#define CUARRAY_FORMAT_COMPRESSED_NPZ 1
#endif

#if defined(CUARRAY_HAS_ARCHIVES)
#define CUARRAY_FORMAT_SAFETENSORS 2
#endif

#define CUARRAY_CPU -1

#if defined(CUARRAY_HAS_FFT)
// The inverse.
#define CUARRAY_FFT_NORM_BACKWARD 0
#endif

#if defined(CUARRAY_HAS_FFT)
// Both are divided by its square root.
#define CUARRAY_FFT_NORM_ORTHO 1
#endif

#if defined(CUARRAY_HAS_FFT)
// The forward transform.
#define CUARRAY_FFT_NORM_FORWARD 2
#endif

// All n + k - 1.
#define CUARRAY_EXTENT_FULL 0

// The n in the middle of those.
#define CUARRAY_EXTENT_SAME 1

// Those at which one lies wholly within the other.
#define CUARRAY_EXTENT_VALID 2

// `nearest`
#define CUARRAY_RESIZING_NEAREST 0

// `linear`, `bilinear` and `trilinear`
#define CUARRAY_RESIZING_BILINEAR 1

// The same with `antialias`.
#define CUARRAY_RESIZING_ANTIALIASED 2

#if defined(CUARRAY_HAS_SPARSE)
// Conjugate gradients, for an operator and a preconditioner that are Hermitian and positive definite.
#define CUARRAY_METHOD_CG 0
#endif

#if defined(CUARRAY_HAS_SPARSE)
#define CUARRAY_METHOD_BICGSTAB 1
#endif

#if defined(CUARRAY_HAS_SPARSE)
#define CUARRAY_METHOD_GMRES 2
#endif

#if defined(CUARRAY_HAS_LINALG)
// The diagonal and all below it.
#define CUARRAY_TRIANGULAR_LOWER 0
#endif

#if defined(CUARRAY_HAS_LINALG)
// The diagonal and all above it.
#define CUARRAY_TRIANGULAR_UPPER 1
#endif

#if defined(CUARRAY_HAS_LINALG)
// All below the diagonal, for which ones stand.
#define CUARRAY_TRIANGULAR_UNIT_LOWER 2
#endif

#if defined(CUARRAY_HAS_LINALG)
// All above the diagonal, for which ones stand.
#define CUARRAY_TRIANGULAR_UNIT_UPPER 3
#endif

#if defined(CUARRAY_HAS_LINALG)
// The root of the sum of the elements' squared magnitudes.
#define CUARRAY_MATRIX_NORM_FROBENIUS 0
#endif

#if defined(CUARRAY_HAS_LINALG)
// The largest sum of a column's magnitudes.
#define CUARRAY_MATRIX_NORM_ONE 1
#endif

#if defined(CUARRAY_HAS_LINALG)
// The largest sum of a row's magnitudes.
#define CUARRAY_MATRIX_NORM_INFINITY 2
#endif

#if defined(CUARRAY_HAS_LINALG)
// The largest singular value.
#define CUARRAY_MATRIX_NORM_SPECTRAL 3
#endif

#if defined(CUARRAY_HAS_LINALG)
// The sum of the singular values.
#define CUARRAY_MATRIX_NORM_NUCLEAR 4
#endif

#if defined(CUARRAY_HAS_NN)
#define CUARRAY_ACTIVATION_NONE 0
#endif

#if defined(CUARRAY_HAS_NN)
#define CUARRAY_ACTIVATION_RELU 1
#endif

#if defined(CUARRAY_HAS_NN)
#define CUARRAY_ACTIVATION_GELU_TANH 2
#endif

#if defined(CUARRAY_HAS_NN)
// Elements i and i + size / 2.
#define CUARRAY_PAIRING_HALVES 0
#endif

#if defined(CUARRAY_HAS_NN)
// Elements 2 i and 2 i + 1.
#define CUARRAY_PAIRING_INTERLEAVED 1
#endif

#define CUARRAY_REDUCE_SUM 0

#define CUARRAY_REDUCE_PROD 1

#define CUARRAY_REDUCE_MEAN 2

#define CUARRAY_REDUCE_VAR 3

#define CUARRAY_REDUCE_STD 4

// The variance of a sample: over the count less one.
#define CUARRAY_REDUCE_SAMPLE_VAR 5

#define CUARRAY_REDUCE_SAMPLE_STD 6

#define CUARRAY_REDUCE_MIN 7

#define CUARRAY_REDUCE_MAX 8

#define CUARRAY_REDUCE_ARGMIN 9

#define CUARRAY_REDUCE_ARGMAX 10

#define CUARRAY_REDUCE_ANY 11

#define CUARRAY_REDUCE_ALL 12

#define CUARRAY_REDUCE_NORM 13

// As accurate as `float` arithmetic, by the fastest means. The default.
#define CUARRAY_PRECISION_FULL 0

// cuBLAS's own `float` arithmetic.
#define CUARRAY_PRECISION_PLAIN 1

// Tensor cores may round the operands to 11 significant bits.
#define CUARRAY_PRECISION_TF32 2

// `a a | a b c | c c`
#define CUARRAY_BORDER_EDGE 0

// `c b | a b c | b a`
#define CUARRAY_BORDER_REFLECT 1

// `b a | a b c | c b`
#define CUARRAY_BORDER_SYMMETRIC 2

// `b c | a b c | a b`
#define CUARRAY_BORDER_WRAP 3

// The next read or wait that depends on the result reports it. A negative index counts from the end.
#define CUARRAY_OUT_OF_RANGE_FAIL 0

// The nearest end is taken, which for any negative index is the first element.
#define CUARRAY_OUT_OF_RANGE_CLIP 1

// The axis repeats without end, in both directions.
#define CUARRAY_OUT_OF_RANGE_WRAP 2

// It gives the value of `x`'s type at `fill`. A negative index counts from the end.
#define CUARRAY_OUT_OF_RANGE_FILL 3

#if defined(CUARRAY_HAS_FFT)
// All ones.
#define CUARRAY_WINDOW_RECTANGULAR 0
#endif

#if defined(CUARRAY_HAS_FFT)
// A raised cosine.
#define CUARRAY_WINDOW_HANN 1
#endif

#if defined(CUARRAY_HAS_FFT)
// A raised cosine that ends at 0.08.
#define CUARRAY_WINDOW_HAMMING 2
#endif

#if defined(CUARRAY_HAS_FFT)
// Three cosines.
#define CUARRAY_WINDOW_BLACKMAN 3
#endif

#if defined(CUARRAY_HAS_FFT)
// Four cosines.
#define CUARRAY_WINDOW_BLACKMAN_HARRIS 4
#endif

#if defined(CUARRAY_HAS_FFT)
// Five cosines.
#define CUARRAY_WINDOW_FLAT_TOP 5
#endif

#if defined(CUARRAY_HAS_FFT)
// A triangle.
#define CUARRAY_WINDOW_BARTLETT 6
#endif

#if defined(CUARRAY_HAS_FFT)
// Its parameter is beta, from 0 to 700.
#define CUARRAY_WINDOW_KAISER 7
#endif

#if defined(CUARRAY_HAS_FFT)
// Its parameter is the standard deviation, in samples.
#define CUARRAY_WINDOW_GAUSSIAN 8
#endif

#if defined(CUARRAY_HAS_FFT)
// Its parameter is the fraction that tapers, from 0 to 1.
#define CUARRAY_WINDOW_TUKEY 9
#endif

#define CUARRAY_OK 0

// Shapes, ranks or strides do not fit the operation, or exceed a limit.
#define CUARRAY_ERROR_SHAPE 1

// An index, range or axis is out of range.
#define CUARRAY_ERROR_INDEX 2

// The operation has no meaning for the element type, or the types differ.
#define CUARRAY_ERROR_DTYPE 3

// Some other argument is invalid, or null.
#define CUARRAY_ERROR_ARGUMENT 4

// The operands are on different devices.
#define CUARRAY_ERROR_DEVICE_MISMATCH 5

// There is no usable GPU, or a library is missing.
#define CUARRAY_ERROR_UNAVAILABLE 6

// An allocation failed or would pass the cap. Work can go on.
#define CUARRAY_ERROR_OUT_OF_MEMORY 7

// The call cannot be part of a graph, or an array awaits its graph's first replay.
#define CUARRAY_ERROR_CAPTURE 8

// CUDA source did not compile.
#define CUARRAY_ERROR_COMPILE 9

// A kernel faulted. The device is unusable until the process restarts.
#define CUARRAY_ERROR_FAULT 10

// A CUDA library reported some other failure.
#define CUARRAY_ERROR_CUDA 11

// A file could not be read or written, or is damaged.
#define CUARRAY_ERROR_IO 12

// A bug in cuarray.
#define CUARRAY_ERROR_INTERNAL 13

// A matrix is singular, not positive definite or not of full rank, or its iteration did not converge.
#define CUARRAY_ERROR_NUMERICAL 14

// Another rank is missing, dead or late, or made another call.
#define CUARRAY_ERROR_COMMUNICATION 15

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

#if defined(CUARRAY_HAS_ARCHIVES)
// Reads the table of contents of an `.npz` or safetensors file.
cuarray_status cuarray_archive_open(const char *path, cuarray_archive **out);
#endif

#if defined(CUARRAY_HAS_ARCHIVES)
// Closes a file, or with null nothing.
void cuarray_archive_free(cuarray_archive *archive);
#endif

#if defined(CUARRAY_HAS_ARCHIVES)
// The name of an array, in the file's order, or null past the last. It is valid until the file is closed.
const char *cuarray_archive_name(const cuarray_archive *archive, size_t index);
#endif

#if defined(CUARRAY_HAS_ARCHIVES)
// Loads one array.
cuarray_status cuarray_archive_load(cuarray_archive *archive,
                                    const cuarray_stream *stream,
                                    const char *name,
                                    cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_ARCHIVES)
// Saves `count` arrays under their names. A file that is there already is replaced only once the new one is whole.
cuarray_status cuarray_archive_save(const char *path,
                                    cuarray_format format,
                                    const char *const *names,
                                    const cuarray_array *const *arrays,
                                    size_t count);
#endif

// An array from `bytes` bytes of host memory, in row-major order. The memory is free again on return.
cuarray_status cuarray_from_host(const cuarray_stream *stream,
                                 cuarray_dtype dtype,
                                 const size_t *shape,
                                 size_t rank,
                                 const void *data,
                                 size_t bytes,
                                 cuarray_array **out);

// An array with every element equal to the `dtype` at `value`, or with null to zero.
cuarray_status cuarray_full(const cuarray_stream *stream,
                            cuarray_dtype dtype,
                            const size_t *shape,
                            size_t rank,
                            const void *value,
                            cuarray_array **out);

// The vector of `count` values `start + i * step`, where each points to a `dtype`.
cuarray_status cuarray_sequence(const cuarray_stream *stream,
                                cuarray_dtype dtype,
                                const void *start,
                                const void *step,
                                size_t count,
                                cuarray_array **out);

// Describes an array.
cuarray_status cuarray_describe(const cuarray_array *array, cuarray_info *out);

// Waits for the elements, and reads them in row-major order into exactly `bytes` bytes of host memory.
cuarray_status cuarray_read(const cuarray_array *array, void *data, size_t bytes);

// Writes the elements in row-major order from exactly `bytes` bytes of host memory, which is free again on return.
cuarray_status cuarray_write(cuarray_array *array, const void *data, size_t bytes);

// A row-major copy on a stream, which may be any device's.
cuarray_status cuarray_copy(const cuarray_array *array, const cuarray_stream *stream, cuarray_array **out);

// Frees a handle, or with null nothing. Work that uses the array goes on.
void cuarray_free(cuarray_array *array);

// Waits for an array's values, and takes the error that the device found in them, such as a bad index: that is the
// status. Until then, or until they are overwritten, every read of the elements that the error spoilt fails.
cuarray_status cuarray_take_error(cuarray_array *array);

// A sum of products in Einstein's notation, such as `"ij,jk->ik"`.
cuarray_expr *cuarray_einsum(const char *subscripts, cuarray_expr *const *values, size_t count);

// The sums of products along `count` pairs of axes. `pairs` has two numbers for each: an axis of `x`, and one of `y`.
cuarray_expr *cuarray_tensordot(cuarray_expr *x, cuarray_expr *y, const ptrdiff_t *pairs, size_t count);

// The sums of `conj(x) * y` along an axis, which the result drops. A negative axis counts from the end.
cuarray_expr *cuarray_vecdot(cuarray_expr *x, cuarray_expr *y, ptrdiff_t axis);

// The Kronecker product.
cuarray_expr *cuarray_kron(cuarray_expr *x, cuarray_expr *y);

// The cross products of vectors along the last axes, which have length 3.
cuarray_expr *cuarray_cross(cuarray_expr *x, cuarray_expr *y);

// The sum of each matrix's diagonal, `above` places above the main one.
cuarray_expr *cuarray_trace(cuarray_expr *x, ptrdiff_t above);

// The Euclidean distance from each row of `x` to each of `y`.
cuarray_expr *cuarray_cdist(cuarray_expr *x, cuarray_expr *y);

// The number of GPUs that the driver sees; zero if there is no driver.
int32_t cuarray_gpu_count(void);

// GPU 0 if it is usable, or else the CPU; with `CUARRAY_REQUIRE_GPU=1` in the environment, an error instead.
cuarray_status cuarray_device_best(cuarray_device *out);

// Waits for the work of all of a device's streams.
cuarray_status cuarray_device_synchronize(cuarray_device device);

// Waits for the kernels that are being compiled in the background, and loads them. Call it after a warm-up.
cuarray_status cuarray_device_finish_compiling(cuarray_device device);

// The figures of a device's pool.
cuarray_status cuarray_device_memory(cuarray_device device, cuarray_memory *out);

// Gives the pool's cached memory back.
cuarray_status cuarray_device_trim(cuarray_device device);

// Limits the bytes that the pool holds; `SIZE_MAX` for no limit.
cuarray_status cuarray_device_set_cap(cuarray_device device, size_t bytes);

// A handle to the device's default stream, which is not CUDA's legacy one.
cuarray_status cuarray_stream_default(cuarray_device device, cuarray_stream **out);

// Another stream. Priority 0 is the lowest.
cuarray_status cuarray_stream_new(cuarray_device device, uint8_t priority, cuarray_stream **out);

// Adopts a `cudaStream_t` of the device's primary context, or with null the legacy default stream. It must outlive
// the handle and every array, expression and graph on it. While a graph is being replayed on it, other threads must
// give it work only through this handle.
cuarray_status cuarray_stream_adopt(cuarray_device device, struct CUstream_st * raw, cuarray_stream **out);

// The stream's `cudaStream_t`; null on the CPU.
cuarray_status cuarray_stream_raw(const cuarray_stream *stream, struct CUstream_st * *out);

// Waits for the work submitted so far.
cuarray_status cuarray_stream_synchronize(const cuarray_stream *stream);

// Frees a handle, or with null nothing. The stream lives on while arrays use it.
void cuarray_stream_free(cuarray_stream *stream);

// Begins a named NVTX range on this thread, which Nsight shows over the work that the thread submits. Ranges nest.
cuarray_status cuarray_nvtx_push(const char *name);

// Ends this thread's innermost range, if it has one.
void cuarray_nvtx_pop(void);

// An array over existing memory, without a copy. Work that is still pending on it must be on `stream`. Freeing its
// last user waits for cuarray's work on it. On failure `release` is not called.
cuarray_status cuarray_adopt(const cuarray_stream *stream, const cuarray_foreign *memory, cuarray_array **out);

// Orders arrays for a stream, and calls `work` for it to give the stream kernels of its own that read and write them.
// Those are then ordered like cuarray's. `work` must not pass these arrays to cuarray, except to `cuarray_describe`.
cuarray_status cuarray_with_raw(const cuarray_stream *stream,
                                const cuarray_array *const *read,
                                size_t read_count,
                                cuarray_array *const *written,
                                size_t written_count,
                                void (*work)(void *context),
                                void *context);

// Shares an array with another library, which must call the tensor's deleter. It is ordered before later work on
// `consumer`, as in Python's `__dlpack__`: a `cudaStream_t`, 1 or 2 for CUDA's default streams, or -1 for none.
// Until the deleter is called, the two libraries' further work on it is not ordered with one another's.
// PyTorch aborts on a negative stride, so an array with one is copied, and flagged as a copy.
cuarray_status cuarray_to_dlpack(const cuarray_array *array, ptrdiff_t consumer, struct DLManagedTensorVersioned **out);

// `cuarray_to_dlpack` that never copies, for a consumer that takes negative strides, as NumPy and CuPy do.
cuarray_status cuarray_to_shared_dlpack(const cuarray_array *array,
                                        ptrdiff_t consumer,
                                        struct DLManagedTensorVersioned **out);

// `cuarray_to_dlpack` for a consumer of the unversioned struct, such as JAX. An array is copied unless it is row-major,
// writable and aligned to 16 bytes.
cuarray_status cuarray_to_legacy_dlpack(const cuarray_array *array, ptrdiff_t consumer, struct DLManagedTensor **out);

// Takes over a tensor that its producer has ordered for `stream`. The deleter is called once the array is out of
// use, or at once on failure.
cuarray_status cuarray_from_dlpack(const cuarray_stream *stream,
                                   struct DLManagedTensorVersioned *tensor,
                                   cuarray_array **out);

// `cuarray_from_dlpack` for the unversioned struct, which JAX gives. The array is read-only.
cuarray_status cuarray_from_legacy_dlpack(const cuarray_stream *stream,
                                          struct DLManagedTensor *tensor,
                                          cuarray_array **out);

// Loads a NumPy `.npy` file.
cuarray_status cuarray_load_npy(const cuarray_stream *stream, const char *path, cuarray_array **out);

// Saves a NumPy `.npy` file.
cuarray_status cuarray_save_npy(const cuarray_array *array, const char *path);

// An array's values.
cuarray_expr *cuarray_of(const cuarray_array *array);

// A number, cast to `dtype`. Types never convert unasked, so it must be that of the other operands.
cuarray_expr *cuarray_number(cuarray_dtype dtype, double value);

// The `dtype` at `value`, exactly.
cuarray_expr *cuarray_scalar(cuarray_dtype dtype, const void *value);

// Each element converted: floats saturate into integers, and a complex number gives its real part.
cuarray_expr *cuarray_cast(cuarray_expr *x, cuarray_dtype dtype);

// An operation of one operand.
cuarray_expr *cuarray_unary(cuarray_op op, cuarray_expr *x);

// An operation of two operands, which broadcast together.
cuarray_expr *cuarray_binary(cuarray_op op, cuarray_expr *x, cuarray_expr *y);

// An operation of three operands, which broadcast together.
cuarray_expr *cuarray_ternary(cuarray_op op, cuarray_expr *x, cuarray_expr *y, cuarray_expr *z);

// Another handle to an expression, which this does not free. A value that is used twice is computed once.
cuarray_expr *cuarray_expr_clone(const cuarray_expr *x);

// Frees an expression that will not be run, or with null nothing.
void cuarray_expr_free(cuarray_expr *x);

// Computes a new row-major array, on a stream or with null the first operand's.
cuarray_status cuarray_eval(cuarray_expr *x, const cuarray_stream *stream, cuarray_array **out);

// `cuarray_eval` on the first operand's stream, into an array whose axes lie in memory as those of the largest operand of
// its rank do. Images with their channels last stay so.
cuarray_status cuarray_eval_keeping_order(cuarray_expr *x,
                                          cuarray_array **out);

// Computes an expression, broadcast to an array's shape, into it. The expression may read that array.
cuarray_status cuarray_assign(cuarray_array *array, cuarray_expr *x);

// Computes each of `count` expressions into its array, as if all were read before any is written.
cuarray_status cuarray_assign_all(cuarray_array *const *arrays, cuarray_expr *const *values, size_t count);

// Writes how a GPU would evaluate an expression, a line for each pass, as text that ends in a zero. Nothing runs, and
// the expression is not freed. Fails, naming the size that is needed, if `capacity` is too small.
cuarray_status cuarray_explain(const cuarray_expr *x, char *text, size_t capacity);

#if defined(CUARRAY_HAS_FFT)
// The Fourier transform of real or complex values along some axes, as NumPy's `fftn`.
cuarray_status cuarray_fft(cuarray_expr *x, const size_t *axes, size_t count, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_FFT)
// The inverse of `cuarray_fft`.
cuarray_status cuarray_ifft(cuarray_expr *x, const size_t *axes, size_t count, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_FFT)
// The transform of real values, with only `n / 2 + 1` frequencies along the last of `axes`.
cuarray_status cuarray_rfft(cuarray_expr *x, const size_t *axes, size_t count, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_FFT)
// The inverse of `cuarray_rfft`, of length `len` along the last of `axes`.
cuarray_status cuarray_irfft(cuarray_expr *x, const size_t *axes, size_t count, size_t len, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_FFT)
// `cuarray_fft` with a norm, and with each axis cut or padded with zeros to its one of `lengths`, unless that is null.
cuarray_status cuarray_fft_with(cuarray_expr *x,
                                const size_t *axes,
                                size_t count,
                                const size_t *lengths,
                                cuarray_fft_norm norm,
                                cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_FFT)
// The same for `cuarray_ifft`.
cuarray_status cuarray_ifft_with(cuarray_expr *x,
                                 const size_t *axes,
                                 size_t count,
                                 const size_t *lengths,
                                 cuarray_fft_norm norm,
                                 cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_FFT)
// The same for `cuarray_rfft`.
cuarray_status cuarray_rfft_with(cuarray_expr *x,
                                 const size_t *axes,
                                 size_t count,
                                 const size_t *lengths,
                                 cuarray_fft_norm norm,
                                 cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_FFT)
// The same for `cuarray_irfft`. The lengths are the result's; with null, `m` frequencies give `2 (m - 1)` samples.
cuarray_status cuarray_irfft_with(cuarray_expr *x,
                                  const size_t *axes,
                                  size_t count,
                                  const size_t *lengths,
                                  cuarray_fft_norm norm,
                                  cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_FFT)
// The cosine transform of type II along some axes, as SciPy's `dctn`.
cuarray_status cuarray_dct(cuarray_expr *x,
                           const size_t *axes,
                           size_t count,
                           cuarray_fft_norm norm,
                           cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_FFT)
// The inverse of `cuarray_dct`.
cuarray_status cuarray_idct(cuarray_expr *x,
                            const size_t *axes,
                            size_t count,
                            cuarray_fft_norm norm,
                            cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_FFT)
// Rolls frequency zero to the middle of some axes.
cuarray_expr *cuarray_fftshift(cuarray_expr *x, const size_t *axes, size_t count);
#endif

#if defined(CUARRAY_HAS_FFT)
// The inverse of `cuarray_fftshift`.
cuarray_expr *cuarray_ifftshift(cuarray_expr *x, const size_t *axes, size_t count);
#endif

// SciPy's `signal.convolve`, along as many of the last axes as the weights have.
cuarray_status cuarray_convolve(cuarray_expr *x,
                                cuarray_expr *weights,
                                cuarray_extent extent,
                                cuarray_padding padding,
                                cuarray_array **out);

// The same with a vector of weights, along one axis.
cuarray_status cuarray_convolve_axis(cuarray_expr *x,
                                     ptrdiff_t axis,
                                     cuarray_expr *weights,
                                     cuarray_extent extent,
                                     cuarray_padding padding,
                                     cuarray_array **out);

// `cuarray_convolve` with the weights reversed and conjugated.
cuarray_status cuarray_cross_correlate(cuarray_expr *x,
                                       cuarray_expr *weights,
                                       cuarray_extent extent,
                                       cuarray_padding padding,
                                       cuarray_array **out);

// The same with a vector of weights, along one axis.
cuarray_status cuarray_cross_correlate_axis(cuarray_expr *x,
                                            ptrdiff_t axis,
                                            cuarray_expr *weights,
                                            cuarray_extent extent,
                                            cuarray_padding padding,
                                            cuarray_array **out);

// A Gaussian blur with a standard deviation for each of the last `count` axes. Integers are rounded to the nearest.
cuarray_status cuarray_gaussian_filter(cuarray_expr *x,
                                       const double *sigmas,
                                       size_t count,
                                       cuarray_padding padding,
                                       cuarray_array **out);

// The mean of each window, which has a size for each of the last `count` axes.
cuarray_status cuarray_uniform_filter(cuarray_expr *x,
                                      const size_t *sizes,
                                      size_t count,
                                      cuarray_padding padding,
                                      cuarray_array **out);

// The least element of each window, or NaN if it has one.
cuarray_status cuarray_minimum_filter(cuarray_expr *x,
                                      const size_t *sizes,
                                      size_t count,
                                      cuarray_padding padding,
                                      cuarray_array **out);

// The same for the greatest.
cuarray_status cuarray_maximum_filter(cuarray_expr *x,
                                      const size_t *sizes,
                                      size_t count,
                                      cuarray_padding padding,
                                      cuarray_array **out);

// The same for the middle one, or the greater of the middle two.
cuarray_status cuarray_median_filter(cuarray_expr *x,
                                     const size_t *sizes,
                                     size_t count,
                                     cuarray_padding padding,
                                     cuarray_array **out);

// The central difference along `axis`, smoothed along each other one of `axes`. The type must not be unsigned.
cuarray_status cuarray_sobel(cuarray_expr *x,
                             ptrdiff_t axis,
                             const ptrdiff_t *axes,
                             size_t count,
                             cuarray_padding padding,
                             cuarray_array **out);

// Gives the last `count` axes new lengths.
cuarray_status cuarray_resize(cuarray_expr *x,
                              const size_t *lengths,
                              size_t count,
                              cuarray_resizing resizing,
                              cuarray_array **out);

// The values at some points. The first axis of `coordinates` has an index for each of the last axes of `x`.
// The order is 0 for the nearest element, or 1 for linear interpolation.
cuarray_status cuarray_map_coordinates(cuarray_expr *x,
                                       cuarray_expr *coordinates,
                                       size_t order,
                                       cuarray_padding padding,
                                       cuarray_array **out);

// The same at `matrix * i + offset`, for each index i of `count` axes of these lengths. The matrix is row-major.
cuarray_status cuarray_affine_transform(cuarray_expr *x,
                                        const double *matrix,
                                        const double *offset,
                                        const size_t *lengths,
                                        size_t count,
                                        size_t order,
                                        cuarray_padding padding,
                                        cuarray_array **out);

// Changes the sampling rate along an axis by `up / down`, with SciPy's default filter. Integers give `double`.
cuarray_status cuarray_resample_poly(cuarray_expr *x, ptrdiff_t axis, size_t up, size_t down, cuarray_array **out);

// Records, without running them, the calls that `work` makes on this thread. Arrays that it makes have no values
// until the first replay, and reading one is an error. If `work` returns another status than `CUARRAY_OK`, so does this.
cuarray_status cuarray_capture(const cuarray_stream *stream,
                               cuarray_status (*work)(void *context),
                               void *context,
                               cuarray_graph **out);

// Runs `body` for `count` steps. It is only called until it has given the same work twice, and that work is replayed.
// So what changes from step to step must be in arrays, and it can do only what `cuarray_capture` allows.
cuarray_status cuarray_loop(const cuarray_stream *stream, size_t count, cuarray_body body, void *context);

// Like `cuarray_loop`, until a step leaves the `bool` scalar `done` true, or for `max_steps`. Writes a new `i64` scalar
// of the steps that were taken. The device decides, so the call does not wait, unless the driver is older than 550,
// there is no NVRTC, or a step has over 16,384 launches.
cuarray_status cuarray_loop_until(const cuarray_stream *stream,
                                  size_t max_steps,
                                  cuarray_body body,
                                  void *context,
                                  const cuarray_array *done,
                                  cuarray_array **steps);

// Runs the work, with new random numbers: on a stream of the same device, or with null the one that it was captured on.
cuarray_status cuarray_graph_replay(const cuarray_graph *graph, const cuarray_stream *stream);

// Frees a graph, or with null nothing. Replays that have begun go on.
void cuarray_graph_free(cuarray_graph *graph);

// NumPy's `array[..., i, j, ...] = values`, with indices of any integer type and rank for each of `count` axes.
// Of duplicates the last wins; if one is out of range nothing is written.
cuarray_status cuarray_put_axes(cuarray_array *array,
                                const size_t *axes,
                                cuarray_expr *const *indices,
                                size_t count,
                                cuarray_expr *values);

// Like `cuarray_put_axes`, but each element becomes the sum, min or max of itself and all its values.
cuarray_status cuarray_scatter(cuarray_array *array,
                               cuarray_reduction reduction,
                               const size_t *axes,
                               cuarray_expr *const *indices,
                               size_t count,
                               cuarray_expr *values);

// Along an axis, the sum, mean, product, min or max of each slice from one of a vector of offsets up to the next.
cuarray_status cuarray_reduce_segments(cuarray_expr *x,
                                       cuarray_reduction reduction,
                                       size_t axis,
                                       cuarray_expr *offsets,
                                       cuarray_array **out);

// For each number below `*length`, the keys that equal it; or, unless `weights` is null, the sum of their weights.
// If `length` is null it is one more than the largest key, and the call waits.
cuarray_status cuarray_bincount(cuarray_expr *keys, cuarray_expr *weights, const size_t *length, cuarray_array **out);

// The values in each bin; or, unless `weights` is null, the sum of their weights. Unless `edges` is null, it gets the
// bins' edges as `double`s.
cuarray_status cuarray_histogram(cuarray_expr *x,
                                 cuarray_expr *weights,
                                 const cuarray_bins *bins,
                                 cuarray_array **out,
                                 cuarray_array **edges);

// The same for pairs, with a row for each bin of `x` and a column for each bin of `y`.
cuarray_status cuarray_histogram2d(cuarray_expr *x,
                                   cuarray_expr *y,
                                   cuarray_expr *weights,
                                   const cuarray_bins *x_bins,
                                   const cuarray_bins *y_bins,
                                   cuarray_array **out,
                                   cuarray_array **x_edges,
                                   cuarray_array **y_edges);

#if defined(CUARRAY_HAS_SPARSE)
// Solves `A x = b` for `f32`, `f64` or complex vectors, from the guess in `x`, which gets the solution. Writes two
// handles, of scalars: the steps as `i64`, and `|b - A x| / |b|` as `f64`, computed anew from the solution.
//
// It waits now and then. Failing to converge is `CUARRAY_ERROR_NUMERICAL`, and leaves the best that was found in `x`.
// In a capture or a loop it does not wait, and the next read or wait that depends on `x` reports that error.
cuarray_status cuarray_solve_iteratively(const cuarray_solver *solver,
                                         const cuarray_operator *a,
                                         cuarray_expr *b,
                                         cuarray_array *x,
                                         cuarray_array **out);
#endif

// `cuarray_slice` of an expression.
cuarray_expr *cuarray_slice_expr(cuarray_expr *x, size_t axis, size_t start, size_t end, ptrdiff_t step);

// `cuarray_index` of an expression.
cuarray_expr *cuarray_index_expr(cuarray_expr *x, size_t axis, size_t index);

// `cuarray_transpose` of an expression.
cuarray_expr *cuarray_transpose_expr(cuarray_expr *x);

// `cuarray_permute` of an expression.
cuarray_expr *cuarray_permute_expr(cuarray_expr *x, const size_t *order, size_t rank);

// The same elements in row-major order under another shape, as `cuarray_reshape`. They are stored where strides cannot express that.
cuarray_expr *cuarray_reshape_expr(cuarray_expr *x,
                                   const size_t *shape,
                                   size_t rank);

// Inserts an axis of length one before `axis`, which may be the rank.
cuarray_expr *cuarray_insert_axis_expr(cuarray_expr *x, size_t axis);

// `cuarray_broadcast` of an expression.
cuarray_expr *cuarray_broadcast_expr(cuarray_expr *x, const size_t *shape, size_t rank);

// `cuarray_diagonal` of an expression.
cuarray_expr *cuarray_diagonal_expr(cuarray_expr *x, ptrdiff_t above);

// An expression of some shape in which each element is its own index along `axis`.
cuarray_expr *cuarray_indices(cuarray_dtype dtype, const size_t *shape, size_t rank, size_t axis);

// `cuarray_take` as a part of an expression.
cuarray_expr *cuarray_take_expr(cuarray_expr *x, size_t axis, cuarray_expr *indices);

// `cuarray_outer` as a part of an expression.
cuarray_expr *cuarray_outer_expr(cuarray_expr *x, cuarray_expr *y);

// `cuarray_concat` as a part of an expression.
cuarray_expr *cuarray_concat_expr(cuarray_expr *const *values, size_t count, size_t axis);

// `cuarray_stack` as a part of an expression.
cuarray_expr *cuarray_stack_expr(cuarray_expr *const *values, size_t count, size_t axis);

// Each element `shift` places further along an axis. Those that pass one end come back at the other.
cuarray_expr *cuarray_roll(cuarray_expr *x, size_t axis, ptrdiff_t shift);

// The elements in a border of `value`, which has their type. `widths` has two numbers for each of the `rank` axes:
// the border's width before the elements, and after them.
cuarray_expr *cuarray_pad(cuarray_expr *x, const size_t *widths, size_t rank, const void *value);

#if defined(CUARRAY_HAS_LINALG)
// The `x` with `a x = b`, for a square matrix or a batch, and a vector or matrices. A singular matrix is reported by
// the next read or wait that depends on the result.
cuarray_status cuarray_solve(cuarray_expr *a, cuarray_expr *b, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// The inverse of a matrix, or of each in a batch.
cuarray_status cuarray_inverse(cuarray_expr *a, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// The determinant of a matrix, or of each in a batch.
cuarray_status cuarray_det(cuarray_expr *a, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// The lower Cholesky factor of a matrix, or of each in a batch. Only the lower triangle is read.
cuarray_status cuarray_cholesky(cuarray_expr *a, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// Writes two handles: the reduced QR factorisation. This and all that follow take a matrix or a batch.
cuarray_status cuarray_qr(cuarray_expr *a, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// The `x` that brings `a x` nearest to a vector or matrices `b`. The matrix must be of full rank.
cuarray_status cuarray_least_squares(cuarray_expr *a, cuarray_expr *b, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// Writes three handles: `u`, `s` and `vh` of the reduced singular value decomposition.
cuarray_status cuarray_svd(cuarray_expr *a, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// The singular values, descending.
cuarray_status cuarray_singular_values(cuarray_expr *a, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// Writes two handles: a Hermitian matrix's eigenvalues, ascending, and its eigenvectors as columns.
// Only the lower triangle is read.
cuarray_status cuarray_eigh(cuarray_expr *a, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// The eigenvalues of `cuarray_eigh` alone.
cuarray_status cuarray_eigvalsh(cuarray_expr *a, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// Writes two handles: any square matrix's complex eigenvalues, and its eigenvectors as columns. It runs only on the
// CPU.
cuarray_status cuarray_eig(cuarray_expr *a, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// The eigenvalues of `cuarray_eig` alone.
cuarray_status cuarray_eigvals(cuarray_expr *a, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// Keeps the LU factors of square matrices. Reading a solution reports a singular one.
cuarray_status cuarray_factor_lu(cuarray_expr *a, cuarray_factors **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// Keeps the Cholesky factors of Hermitian matrices. Only the lower triangle is read.
cuarray_status cuarray_factor_cholesky(cuarray_expr *a, cuarray_factors **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// Keeps the QR factors of matrices of full rank, whose solutions are those of least squares.
cuarray_status cuarray_factor_qr(cuarray_expr *a, cuarray_factors **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// Solves with kept factors, for a vector or matrices `b`. It can be captured in a graph.
cuarray_status cuarray_factors_solve(const cuarray_factors *factors, cuarray_expr *b, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// Factors other matrices of the same shape and type into the same memory, where graphs will find them.
cuarray_status cuarray_factors_refactor(cuarray_factors *factors, cuarray_expr *a);
#endif

#if defined(CUARRAY_HAS_LINALG)
// Frees kept factors, or with null nothing.
void cuarray_factors_free(cuarray_factors *factors);
#endif

#if defined(CUARRAY_HAS_LINALG)
// `cuarray_solve` with one triangle of the matrices. It can be captured in a graph.
cuarray_status cuarray_solve_triangular(cuarray_expr *a,
                                        cuarray_expr *b,
                                        cuarray_triangular triangle,
                                        cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// Solves a tridiagonal system along the last axis of `b`, with pivoting. `diagonal` broadcasts to the shape of `b`,
// and the other two to that with one element less in each system. It can be captured in a graph.
cuarray_status cuarray_solve_tridiagonal(cuarray_expr *diagonal,
                                         cuarray_expr *below,
                                         cuarray_expr *above,
                                         cuarray_expr *b,
                                         cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// Writes two handles: the determinant's sign, and the logarithm of its magnitude.
cuarray_status cuarray_slogdet(cuarray_expr *a, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// The Moore-Penrose inverse. Singular values of up to `*tolerance` times the largest count as zero; null stands for
// the longer side times the type's epsilon.
cuarray_status cuarray_pinv(cuarray_expr *a, const double *tolerance, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// The number of singular values that `cuarray_pinv` keeps, as `int64_t`.
cuarray_status cuarray_matrix_rank(cuarray_expr *a, const double *tolerance, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// The product of `exponent` copies of a square matrix; of its inverse, if that is negative.
cuarray_status cuarray_matrix_power(cuarray_expr *a, int64_t exponent, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// The matrix exponential. It waits for its input.
cuarray_status cuarray_expm(cuarray_expr *a, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_LINALG)
// A norm of each matrix.
cuarray_status cuarray_matrix_norm(cuarray_expr *a, cuarray_matrix_norm_kind norm, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_NCCL)
// Starts listening for the ranks at one of this machine's IP addresses, such as "10.0.0.1".
cuarray_status cuarray_unique_id_new(const char *address, cuarray_unique_id *out);
#endif

#if defined(CUARRAY_HAS_NCCL)
// Joins as one of `size` ranks. Joining, and each operation, may wait `seconds` for the others.
cuarray_status cuarray_comm_new(cuarray_device device,
                                const cuarray_unique_id *id,
                                size_t rank,
                                size_t size,
                                double seconds,
                                cuarray_comm **out);
#endif

#if defined(CUARRAY_HAS_NCCL)
// Joins the job that torchrun, mpirun or srun started, on the GPU of this process's local rank.
cuarray_status cuarray_comm_from_env(double seconds, cuarray_comm **out);
#endif

#if defined(CUARRAY_HAS_NCCL)
// Writes a handle for each of this process's `count` GPUs. Each rank needs a thread of its own.
cuarray_status cuarray_comm_for_all_gpus(double seconds, cuarray_comm **out, size_t count);
#endif

#if defined(CUARRAY_HAS_NCCL)
// This rank's number, the number of ranks, and its GPU.
cuarray_status cuarray_comm_describe(const cuarray_comm *comm, cuarray_comm_info *out);
#endif

#if defined(CUARRAY_HAS_NCCL)
// Waits for the communicator's operations, and leaves it. Null is ignored.
void cuarray_comm_free(cuarray_comm *comm);
#endif

#if defined(CUARRAY_HAS_NCCL)
// Replaces each rank's array with the sum, product, minimum, maximum or mean of all; or for `bool`, any or all.
cuarray_status cuarray_all_reduce(cuarray_comm *comm, cuarray_array *array, cuarray_reduction reduction);
#endif

#if defined(CUARRAY_HAS_NCCL)
// `cuarray_all_reduce`, but only `root`'s array changes.
cuarray_status cuarray_reduce_to_rank(cuarray_comm *comm,
                                      cuarray_array *array,
                                      cuarray_reduction reduction,
                                      size_t root);
#endif

#if defined(CUARRAY_HAS_NCCL)
// This rank's part of what `cuarray_all_reduce` would give, cut into equal parts along the first axis.
cuarray_status cuarray_reduce_scatter(cuarray_comm *comm,
                                      const cuarray_array *array,
                                      cuarray_reduction reduction,
                                      cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_NCCL)
// Gives each rank's array the values of `root`'s.
cuarray_status cuarray_broadcast_from_rank(cuarray_comm *comm, cuarray_array *array, size_t root);
#endif

#if defined(CUARRAY_HAS_NCCL)
// All ranks' arrays, stacked along a new first axis.
cuarray_status cuarray_all_gather(cuarray_comm *comm, const cuarray_array *array, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_NCCL)
// Sends an array to another rank's `cuarray_receive`.
cuarray_status cuarray_send(cuarray_comm *comm, const cuarray_array *array, size_t to);
#endif

#if defined(CUARRAY_HAS_NCCL)
// Receives an array of this shape and type from another rank's `cuarray_send`.
cuarray_status cuarray_receive(cuarray_comm *comm, cuarray_array *array, size_t from);
#endif

#if defined(CUARRAY_HAS_NCCL)
// Sends and receives at once, as around a ring. The other ranks call this too.
cuarray_status cuarray_exchange(cuarray_comm *comm,
                                const cuarray_array *sent,
                                size_t to,
                                cuarray_array *received,
                                size_t from);
#endif

#if defined(CUARRAY_HAS_NN)
// Correlates `[batch, channels, rows, columns]` images with `[outputs, inputs / groups, rows, columns]` weights.
cuarray_status cuarray_conv2d(cuarray_expr *images,
                              cuarray_expr *weights,
                              cuarray_convolution how,
                              cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_NN)
// `activation(conv2d + bias)`, with an element of the bias for each channel of the result.
cuarray_status cuarray_conv2d_layer(cuarray_expr *images,
                                    cuarray_expr *weights,
                                    cuarray_expr *bias,
                                    cuarray_activation activation,
                                    cuarray_convolution how,
                                    cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_NN)
// The gradient at a convolution's input, whose images have these rows and columns.
cuarray_status cuarray_conv2d_input_grad(cuarray_expr *upstream,
                                         cuarray_expr *weights,
                                         size_t rows,
                                         size_t columns,
                                         cuarray_convolution how,
                                         cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_NN)
// The gradient at a convolution's weights, whose filters have these rows and columns.
cuarray_status cuarray_conv2d_weight_grad(cuarray_expr *upstream,
                                          cuarray_expr *images,
                                          size_t rows,
                                          size_t columns,
                                          cuarray_convolution how,
                                          cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_NN)
// Each window's largest element.
cuarray_status cuarray_max_pool2d(cuarray_expr *images, cuarray_pooling how, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_NN)
// The gradient at the input of `cuarray_max_pool2d`.
cuarray_status cuarray_max_pool2d_grad(cuarray_expr *upstream,
                                       cuarray_expr *images,
                                       cuarray_pooling how,
                                       cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_NN)
// Each window's mean.
cuarray_status cuarray_avg_pool2d(cuarray_expr *images, cuarray_pooling how, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_NN)
// The gradient at the input of `cuarray_avg_pool2d`, whose images have these rows and columns.
cuarray_status cuarray_avg_pool2d_grad(cuarray_expr *upstream,
                                       size_t rows,
                                       size_t columns,
                                       cuarray_pooling how,
                                       cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_NN)
// Scaled dot-product attention of `[batch, heads, length, size]` operands. The keys and values may have fewer heads. A
// query that sees no key gives zeros. The result lies in memory as `[batch, length, heads, size]`.
cuarray_status cuarray_attention(cuarray_expr *queries,
                                 cuarray_expr *keys,
                                 cuarray_expr *values,
                                 cuarray_attention_options options,
                                 cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_NN)
// Turns pair i of the last axis by `position * base^(-2 i / size)`. The `i64` positions broadcast to the other axes.
cuarray_expr *cuarray_rotary(cuarray_expr *x, cuarray_expr *positions, double base, cuarray_pairing pairing);
#endif

#if defined(CUARRAY_HAS_NN)
// `x / sqrt(mean(x * x) + epsilon) * gain` along the last axis.
cuarray_expr *cuarray_rms_norm(cuarray_expr *x, cuarray_expr *gain, double epsilon);
#endif

#if defined(CUARRAY_HAS_NN)
// `(x - mean) / sqrt(variance + epsilon) * gain + bias`, with vectors that lie along axis 1.
cuarray_expr *cuarray_batch_norm(cuarray_expr *x,
                                 cuarray_expr *mean,
                                 cuarray_expr *variance,
                                 cuarray_expr *gain,
                                 cuarray_expr *bias,
                                 double epsilon);
#endif

// Reduces an expression as it is computed: along `count` axes, which the result drops, or with null along all.
cuarray_status cuarray_reduce(cuarray_reduction reduction,
                              cuarray_expr *x,
                              const size_t *axes,
                              size_t count,
                              cuarray_array **out);

// The same as a part of an expression, which keeps the axes with length one.
cuarray_expr *cuarray_reduced(cuarray_reduction reduction, cuarray_expr *x, const size_t *axes, size_t count);

// The softmax along some axes, or along all if `axes` is null, as a part of an expression.
cuarray_expr *cuarray_softmax_along(cuarray_expr *x, const size_t *axes, size_t count);

// The same for its logarithm.
cuarray_expr *cuarray_log_softmax_along(cuarray_expr *x, const size_t *axes, size_t count);

// The same for the logarithm of the sum of `exp(x)`, which keeps the axes with length one.
cuarray_expr *cuarray_logsumexp_along(cuarray_expr *x, const size_t *axes, size_t count);

// The running sums along an axis.
cuarray_status cuarray_cumsum(cuarray_expr *x, size_t axis, cuarray_array **out);

// `exp(x)` over its sum along an axis.
cuarray_status cuarray_softmax(cuarray_expr *x, size_t axis, cuarray_array **out);

// The logarithm of the softmax.
cuarray_status cuarray_log_softmax(cuarray_expr *x, size_t axis, cuarray_array **out);

// The gradient through a softmax whose output is `y`.
cuarray_status cuarray_softmax_grad(cuarray_expr *y, cuarray_expr *upstream, size_t axis, cuarray_array **out);

// `(x - mean) / sqrt(variance + epsilon) * gain + bias`, along the last axis.
cuarray_status cuarray_layer_norm(cuarray_expr *x,
                                  cuarray_expr *gain,
                                  cuarray_expr *bias,
                                  double epsilon,
                                  cuarray_array **out);

// Sets the precision of this thread's later products.
cuarray_status cuarray_set_precision(cuarray_precision precision);

// The product of vectors, matrices or batches of them, as NumPy's `@`.
cuarray_status cuarray_matmul(cuarray_expr *a, cuarray_expr *b, cuarray_array **out);

// The same as a part of an expression. It applies scalar factors, a bias, a residual and relu as it stores its result.
cuarray_expr *cuarray_matmul_expr(cuarray_expr *a, cuarray_expr *b);

// `c = alpha a b + beta c`, where `alpha` and `beta` point to values of `c`'s type. With `beta` zero, `c` is not read.
cuarray_status cuarray_gemm(cuarray_array *c, const void *alpha, cuarray_expr *a, cuarray_expr *b, const void *beta);

// The sums of a matrix's windows times the conjugated filter, with no padding and these steps between the windows.
cuarray_status cuarray_correlate(cuarray_expr *image,
                                 cuarray_expr *filter,
                                 size_t row_step,
                                 size_t column_step,
                                 cuarray_array **out);

// The elements in ascending order along an axis, with NaN last.
cuarray_status cuarray_sort(cuarray_expr *x, size_t axis, cuarray_array **out);

// The `int64_t` indices that would sort each line; equal elements keep their order.
cuarray_status cuarray_argsort(cuarray_expr *x, size_t axis, cuarray_array **out);

// The slices at a vector of `int64_t` indices along an axis; or, with indices of `x`'s rank, an element for each.
// An index out of range is reported by the next read or wait that depends on the result.
cuarray_status cuarray_take(cuarray_expr *x, size_t axis, cuarray_expr *indices, cuarray_array **out);

// The reverse of `cuarray_take`. Of duplicate indices the last wins; if one is out of range nothing is written.
cuarray_status cuarray_put(cuarray_array *array, size_t axis, cuarray_expr *indices, cuarray_expr *values);

// Joins `count` expressions along an existing axis.
cuarray_status cuarray_concat(cuarray_expr *const *values, size_t count, size_t axis, cuarray_array **out);

// Joins `count` expressions of one shape along a new axis.
cuarray_status cuarray_stack(cuarray_expr *const *values, size_t count, size_t axis, cuarray_array **out);

// The elements in descending order along an axis, with NaN first.
cuarray_status cuarray_sort_descending(cuarray_expr *x, size_t axis, cuarray_array **out);

// The `int64_t` indices of that order; equal elements keep their own.
cuarray_status cuarray_argsort_descending(cuarray_expr *x, size_t axis, cuarray_array **out);

// Writes two handles: the keys in ascending order along an axis, and `x` in the same order.
cuarray_status cuarray_sort_by_key(cuarray_expr *x, size_t axis, cuarray_expr *keys, cuarray_array **out);

// The `int64_t` indices that sort along an axis by the last of `count` keys, then by the one before it, and so on.
cuarray_status cuarray_lexsort(cuarray_expr *const *keys, size_t count, size_t axis, cuarray_array **out);

// Writes two handles: the `k` largest elements along an axis, the largest first, and their `int64_t` indices.
// NaN is the largest, and ties go to the first index.
cuarray_status cuarray_top_k(cuarray_expr *x, size_t axis, size_t k, cuarray_array **out);

// The same for the `k` smallest, the smallest first.
cuarray_status cuarray_bottom_k(cuarray_expr *x, size_t axis, size_t k, cuarray_array **out);

// Each line with the element that a sort would put at index `kth` there, none greater before it, and none less after it.
cuarray_status cuarray_partition(cuarray_expr *x,
                                 size_t axis,
                                 size_t kth,
                                 cuarray_array **out);

// The `int64_t` indices of that partition.
cuarray_status cuarray_argpartition(cuarray_expr *x, size_t axis, size_t kth, cuarray_array **out);

// The median along `count` axes, which the result drops, or with null along all. NaN if any element is.
cuarray_status cuarray_median(cuarray_expr *x, const size_t *axes, size_t count, cuarray_array **out);

// The same for the quantiles at some levels from 0 to 1, whose axis comes first in the result.
cuarray_status cuarray_quantiles(cuarray_expr *x,
                                 const size_t *axes,
                                 size_t count,
                                 const double *levels,
                                 size_t level_count,
                                 cuarray_array **out);

// The distinct values in ascending order, with one NaN at most. It waits for their number, as the next three do.
cuarray_status cuarray_unique(cuarray_expr *x, cuarray_array **out);

// Writes two handles: the distinct values, and their `int64_t` counts.
cuarray_status cuarray_unique_counts(cuarray_expr *x, cuarray_array **out);

// Writes two handles: the distinct values, and for each element the `int64_t` index of its own among them.
cuarray_status cuarray_unique_inverse(cuarray_expr *x, cuarray_array **out);

// Writes four handles: the distinct values, the row-major index at which each first occurs, the inverse and the counts.
cuarray_status cuarray_unique_all(cuarray_expr *x, cuarray_array **out);

// Writes two handles without waiting: the distinct values followed by zeros, `capacity` in all, and their number.
// Too small a capacity is reported as a bad index is.
cuarray_status cuarray_unique_within(cuarray_expr *x, size_t capacity, cuarray_array **out);

// The same with five handles: those of `cuarray_unique_all`, and the number.
cuarray_status cuarray_unique_all_within(cuarray_expr *x, size_t capacity, cuarray_array **out);

// `cuarray_pad` with a border that is made of the elements.
cuarray_expr *cuarray_pad_with(cuarray_expr *x, const size_t *widths, size_t rank, cuarray_border border);

// Copies of the whole side by side, as many along each of the last axes as `counts` has. Further counts add axes.
cuarray_expr *cuarray_tile(cuarray_expr *x, const size_t *counts, size_t rank);

// Each element `count` times in a row along an axis.
cuarray_expr *cuarray_repeat(cuarray_expr *x, ptrdiff_t axis, size_t count);

// Each slice along an axis as many times in a row as a vector of integers says. It waits for their total.
cuarray_status cuarray_repeat_each(cuarray_expr *x, ptrdiff_t axis, cuarray_expr *counts, cuarray_array **out);

// The same without a wait. `out` gets two handles: the slices with zeros after them, `capacity` in all, and their
// `int64_t` total. The next read or wait that depends on either reports a negative count, or too large a total.
cuarray_status cuarray_repeat_each_within(cuarray_expr *x,
                                          ptrdiff_t axis,
                                          cuarray_expr *counts,
                                          size_t capacity,
                                          cuarray_array **out);

// Zeros above a diagonal of the last two axes, `above` places above the main one.
cuarray_expr *cuarray_tril(cuarray_expr *x, ptrdiff_t above);

// Zeros below that diagonal.
cuarray_expr *cuarray_triu(cuarray_expr *x, ptrdiff_t above);

// `x[i + 1] - x[i]` along an axis, taken `order` times.
cuarray_expr *cuarray_diff(cuarray_expr *x, ptrdiff_t axis, size_t order);

// The slope along an axis, by central differences and one-sided ones at the ends.
cuarray_expr *cuarray_gradient(cuarray_expr *x, ptrdiff_t axis, double spacing);

// A view in which axis `from` is the new axis `to`. The others keep their order.
cuarray_status cuarray_move_axis(const cuarray_array *array, ptrdiff_t from, ptrdiff_t to, cuarray_array **out);

// The same of an expression.
cuarray_expr *cuarray_move_axis_expr(cuarray_expr *x, ptrdiff_t from, ptrdiff_t to);

// A view of each run of `size` neighbours along an axis, as a new last axis.
cuarray_status cuarray_windows(const cuarray_array *array, ptrdiff_t axis, size_t size, cuarray_array **out);

// The same of an expression.
cuarray_expr *cuarray_windows_expr(cuarray_expr *x, ptrdiff_t axis, size_t size);

// The elements in row-major order, as a vector.
cuarray_expr *cuarray_ravel(cuarray_expr *x);

// Writes to `views` a view for each index along an axis, which the views drop. `count` must be the axis's length.
cuarray_status cuarray_unstack(const cuarray_array *array, ptrdiff_t axis, cuarray_array **views, size_t count);

// Coordinate `number` of each point of the grid of `count` vectors. Each runs along the axis of its own number, except
// that the first two change places if `is_xy`.
cuarray_expr *cuarray_meshgrid(cuarray_expr *const *vectors, size_t count, bool is_xy, size_t number);

// `cuarray_full` with another array's shape, type and stream.
cuarray_status cuarray_full_like(const cuarray_array *array, const void *value, cuarray_array **out);

// A matrix of zeros, with ones on the diagonal `above` places above the main one.
cuarray_status cuarray_eye(const cuarray_stream *stream,
                           cuarray_dtype dtype,
                           size_t rows,
                           size_t columns,
                           ptrdiff_t above,
                           cuarray_array **out);

// `count` evenly spaced values from `start`, of which the last is `end` if `has_end`, and otherwise the next would be.
// Each points to a `dtype`.
cuarray_status cuarray_linspace(const cuarray_stream *stream,
                                cuarray_dtype dtype,
                                const void *start,
                                const void *end,
                                size_t count,
                                bool has_end,
                                cuarray_array **out);

// `base` to `count` evenly spaced powers, the first `start` and the last `end`.
cuarray_status cuarray_logspace(const cuarray_stream *stream,
                                cuarray_dtype dtype,
                                const void *start,
                                const void *end,
                                size_t count,
                                double base,
                                cuarray_array **out);

// A generator at the start of a seed's sequence.
cuarray_status cuarray_rng_new(uint64_t seed, cuarray_rng **out);

// Frees a generator, or with null nothing.
void cuarray_rng_free(cuarray_rng *rng);

// Fills an array of floats with samples from `low` up to, not including, `high`.
cuarray_status cuarray_rng_uniform(cuarray_rng *rng, cuarray_array *array, double low, double high);

// Fills an array of floats with normal samples.
cuarray_status cuarray_rng_normal(cuarray_rng *rng, cuarray_array *array, double mean, double deviation);

// Fills an array of floats with the exponentials of normal samples.
cuarray_status cuarray_rng_log_normal(cuarray_rng *rng, cuarray_array *array, double mean, double deviation);

// Fills an array of integers with samples from `low` to `high`, both included.
cuarray_status cuarray_rng_integers(cuarray_rng *rng, cuarray_array *array, int64_t low, int64_t high);

// Fills an array of `bool` with true at a probability.
cuarray_status cuarray_rng_bernoulli(cuarray_rng *rng, cuarray_array *array, double probability);

// Fills an array of floats with exponential samples.
cuarray_status cuarray_rng_exponential(cuarray_rng *rng, cuarray_array *array, double mean);

// Fills an array of floats with gamma samples.
cuarray_status cuarray_rng_gamma(cuarray_rng *rng, cuarray_array *array, double shape, double scale);

// Fills an array of floats with beta samples.
cuarray_status cuarray_rng_beta(cuarray_rng *rng, cuarray_array *array, double a, double b);

// Fills an array of integers with Poisson samples.
cuarray_status cuarray_rng_poisson(cuarray_rng *rng, cuarray_array *array, double mean);

// Fills an array of integers with counts of the successes in some trials.
cuarray_status cuarray_rng_binomial(cuarray_rng *rng, cuarray_array *array, int64_t trials, double probability);

// The `int64_t` indices below `len`, in a random order.
cuarray_status cuarray_rng_permutation(cuarray_rng *rng, const cuarray_stream *stream, size_t len, cuarray_array **out);

// Puts an array's slices along an axis in a random order.
cuarray_status cuarray_rng_shuffle(cuarray_rng *rng, cuarray_array *array, ptrdiff_t axis);

// `count` `int64_t` indices below `len`, each as likely. They are distinct unless it `replaces` them.
cuarray_status cuarray_rng_choice(cuarray_rng *rng,
                                  const cuarray_stream *stream,
                                  size_t len,
                                  size_t count,
                                  bool replaces,
                                  cuarray_array **out);

// The same for indices into a vector of weights, in proportion to those. If one is negative or not finite, or too few
// are positive, the next read or wait that depends on the result reports it.
cuarray_status cuarray_rng_weighted_choice(cuarray_rng *rng,
                                           cuarray_expr *weights,
                                           size_t count,
                                           bool replaces,
                                           cuarray_array **out);

// A generator of a `curandRngType_t`, such as 101 for XORWOW. `setting` is a pseudo-random generator's seed, or a
// quasi-random one's dimensions.
cuarray_status cuarray_curand_new(cuarray_device device, uint32_t kind, uint64_t setting, cuarray_curand **out);

// Frees a generator, or with null nothing.
void cuarray_curand_free(cuarray_curand *curand);

// Moves to a place in the sequence, counted from its beginning.
cuarray_status cuarray_curand_set_offset(cuarray_curand *curand, uint64_t offset);

// Fills an array of floats with samples from 0 up to, not including, 1.
cuarray_status cuarray_curand_uniform(cuarray_curand *curand, cuarray_array *array);

// Fills an array of floats with normal samples.
cuarray_status cuarray_curand_normal(cuarray_curand *curand, cuarray_array *array, double mean, double deviation);

// Fills an array of `uint32_t` with Poisson samples.
cuarray_status cuarray_curand_poisson(cuarray_curand *curand, cuarray_array *array, double mean);

// A vector of the elements at which `mask`, of `x`'s shape, is true. It waits for their number.
cuarray_status cuarray_filter(cuarray_expr *x, cuarray_expr *mask, cuarray_array **out);

// The same without a wait. Writes two handles: `capacity` elements, with zeros after the selected ones, and the
// `int64_t` count of those. If they do not fit, the next read or wait that depends on either reports it.
cuarray_status cuarray_filter_within(cuarray_expr *x, cuarray_expr *mask, size_t capacity, cuarray_array **out);

// The slices along an axis at which the vector `mask` is true. It waits for their number.
cuarray_status cuarray_filter_axis(cuarray_expr *x, size_t axis, cuarray_expr *mask, cuarray_array **out);

// The same with two handles and no wait, as `cuarray_filter_within`.
cuarray_status cuarray_filter_axis_within(cuarray_expr *x,
                                          size_t axis,
                                          cuarray_expr *mask,
                                          size_t capacity,
                                          cuarray_array **out);

// The `int64_t` indices of the elements that are not zero, with a row for each axis. It waits for their number.
cuarray_status cuarray_nonzero(cuarray_expr *x, cuarray_array **out);

// The same with two handles and no wait, as `cuarray_filter_within`.
cuarray_status cuarray_nonzero_within(cuarray_expr *x, size_t capacity, cuarray_array **out);

// The row-major positions of the elements that are not zero. It waits for their number.
cuarray_status cuarray_flat_nonzero(cuarray_expr *x, cuarray_array **out);

// The same with two handles and no wait, as `cuarray_filter_within`.
cuarray_status cuarray_flat_nonzero_within(cuarray_expr *x, size_t capacity, cuarray_array **out);

// Assigns `values` where `mask` is true. Both broadcast to the array's shape.
cuarray_status cuarray_assign_where(cuarray_array *array, cuarray_expr *mask, cuarray_expr *values);

// Writes a vector's elements in turn where `mask`, of the array's shape, is true. Unless there is one for each such
// place nothing is written, and the next read or wait that depends on the array reports it.
cuarray_status cuarray_put_where(cuarray_array *array, cuarray_expr *mask, cuarray_expr *values);

// NumPy's `x[:, i, j]`: for each of `count` axes, indices of any integer type and rank, which broadcast together.
// Their shape takes the place of axes that follow one another in order, and otherwise comes first.
cuarray_expr *cuarray_gather(cuarray_expr *x,
                             const size_t *axes,
                             cuarray_expr *const *indices,
                             size_t count,
                             cuarray_out_of_range mode,
                             const void *fill);

// The running products along an axis.
cuarray_status cuarray_cumprod(cuarray_expr *x, size_t axis, cuarray_array **out);

// The running minima along an axis.
cuarray_status cuarray_cummin(cuarray_expr *x, size_t axis, cuarray_array **out);

// The running maxima along an axis.
cuarray_status cuarray_cummax(cuarray_expr *x, size_t axis, cuarray_array **out);

// Writes two handles: the running minima, and their `int64_t` indices along the axis. Of equals the first counts.
cuarray_status cuarray_cummin_with_indices(cuarray_expr *x, size_t axis, cuarray_array **out);

// Writes two handles: the running maxima, and their `int64_t` indices along the axis. Of equals the first counts.
cuarray_status cuarray_cummax_with_indices(cuarray_expr *x, size_t axis, cuarray_array **out);

// For each of `values`, the `int64_t` number of elements of the ascending vector `sorted` that are below it; or with
// `right`, not above it. NaN comes last.
cuarray_status cuarray_searchsorted(cuarray_expr *sorted, cuarray_expr *values, bool right, cuarray_array **out);

// The height at each `x` of the straight lines through ascending `knots` and their `heights`; beyond them, of the ends.
cuarray_status cuarray_interp(cuarray_expr *x, cuarray_expr *knots, cuarray_expr *heights, cuarray_array **out);

// Whether each element equals any of `members`, which may have any shape and order.
cuarray_status cuarray_isin(cuarray_expr *x, cuarray_expr *members, cuarray_array **out);

// The `y` with `Σ a[k] y[n - k] = Σ b[k] x[n - k]` along an axis, as SciPy's `lfilter`.
cuarray_status cuarray_lfilter(cuarray_expr *x,
                               const double *b,
                               size_t b_count,
                               const double *a,
                               size_t a_count,
                               size_t axis,
                               cuarray_array **out);

// The same from a state, SciPy's `zi`. Writes two handles: the result, and the state after it. A state is in double
// precision, and has `x`'s shape but for the filter's order along the axis. The given one broadcasts to that.
cuarray_status cuarray_lfilter_with_state(cuarray_expr *x,
                                          const double *b,
                                          size_t b_count,
                                          const double *a,
                                          size_t a_count,
                                          size_t axis,
                                          cuarray_expr *state,
                                          cuarray_array **out);

// Filters by each of `count` second-order sections in turn. Each is six numbers: `b0, b1, b2, a0, a1, a2`.
cuarray_status cuarray_sosfilt(cuarray_expr *x, const double *sections, size_t count, size_t axis, cuarray_array **out);

// The same with a state and two handles, as `cuarray_lfilter_with_state`. A state has a first axis for the sections.
cuarray_status cuarray_sosfilt_with_state(cuarray_expr *x,
                                          const double *sections,
                                          size_t count,
                                          size_t axis,
                                          cuarray_expr *state,
                                          cuarray_array **out);

#if defined(CUARRAY_HAS_SPARSE)
// A matrix from copies of its three vectors, which are checked. A row's indices may come in any order, and the values
// of equal ones add.
cuarray_status cuarray_csr_from_parts(size_t rows,
                                      size_t columns,
                                      cuarray_expr *offsets,
                                      cuarray_expr *indices,
                                      cuarray_expr *values,
                                      cuarray_csr **out);
#endif

#if defined(CUARRAY_HAS_SPARSE)
// A matrix from each entry's row, column and value, in any order. The values of duplicates add.
cuarray_status cuarray_csr_from_triplets(size_t rows,
                                         size_t columns,
                                         cuarray_expr *row_indices,
                                         cuarray_expr *column_indices,
                                         cuarray_expr *values,
                                         cuarray_csr **out);
#endif

#if defined(CUARRAY_HAS_SPARSE)
// A matrix from `count` diagonals, each with an offset and a number or a vector. Those above the main one have
// positive offsets.
cuarray_status cuarray_csr_from_diagonals(const cuarray_stream *stream,
                                          size_t rows,
                                          size_t columns,
                                          const ptrdiff_t *offsets,
                                          cuarray_expr *const *values,
                                          size_t count,
                                          cuarray_csr **out);
#endif

#if defined(CUARRAY_HAS_SPARSE)
// The elements of a matrix that are not zero.
cuarray_status cuarray_csr_from_dense(cuarray_expr *dense, cuarray_csr **out);
#endif

#if defined(CUARRAY_HAS_SPARSE)
// Frees a matrix, or with null nothing.
void cuarray_csr_free(cuarray_csr *a);
#endif

#if defined(CUARRAY_HAS_SPARSE)
// Writes three numbers: the rows, the columns and the entries.
cuarray_status cuarray_csr_sizes(const cuarray_csr *a, size_t *out);
#endif

#if defined(CUARRAY_HAS_SPARSE)
// Writes three handles of new `i32` vectors: the rows' offsets, each entry's row, and each entry's column.
cuarray_status cuarray_csr_pattern(const cuarray_csr *a, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_SPARSE)
// A view of the entries' values. Writing to it changes the matrix.
cuarray_status cuarray_csr_values(const cuarray_csr *a, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_SPARSE)
// A matrix with the same pattern, and a copy of other values of any type.
cuarray_status cuarray_csr_with_values(const cuarray_csr *a, cuarray_expr *values, cuarray_csr **out);
#endif

#if defined(CUARRAY_HAS_SPARSE)
// The matrix with its zeros.
cuarray_status cuarray_csr_to_dense(const cuarray_csr *a, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_SPARSE)
// A copy on the stream's device.
cuarray_status cuarray_csr_to_device(const cuarray_csr *a, const cuarray_stream *stream, cuarray_csr **out);
#endif

#if defined(CUARRAY_HAS_SPARSE)
// The transpose, as a new matrix.
cuarray_status cuarray_csr_transpose(const cuarray_csr *a, cuarray_csr **out);
#endif

#if defined(CUARRAY_HAS_SPARSE)
// The elements `a[i, i + offset]`.
cuarray_status cuarray_csr_diagonal(const cuarray_csr *a, ptrdiff_t offset, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_SPARSE)
// Each entry times the factor at its place. The factors broadcast to the matrix's shape.
cuarray_status cuarray_csr_scaled(const cuarray_csr *a, cuarray_expr *factors, cuarray_csr **out);
#endif

#if defined(CUARRAY_HAS_SPARSE)
// The sum of two matrices, with the entries of both.
cuarray_status cuarray_csr_add(const cuarray_csr *a, const cuarray_csr *b, cuarray_csr **out);
#endif

#if defined(CUARRAY_HAS_SPARSE)
// The sum of each column for axis 0, and of each row for axis 1.
cuarray_status cuarray_csr_sum_axis(const cuarray_csr *a, size_t axis, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_SPARSE)
// The product with a dense vector or matrix. It can be captured.
cuarray_status cuarray_csr_matmul(const cuarray_csr *a, cuarray_expr *dense, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_SPARSE)
// Loads a Matrix Market file of either format, which may be compressed with gzip, as a sparse matrix of `f64`, `i64`,
// `u64` or `c64`.
cuarray_status cuarray_csr_load_matrix_market(const cuarray_stream *stream, const char *path, cuarray_csr **out);
#endif

#if defined(CUARRAY_HAS_SPARSE)
// The same as a dense matrix.
cuarray_status cuarray_load_matrix_market(const cuarray_stream *stream, const char *path, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_SPARSE)
// Saves a Matrix Market file, compressed if the path ends in `.gz`. A file that is there already is replaced only once
// the new one is whole.
cuarray_status cuarray_csr_save_matrix_market(const cuarray_csr *a, const char *path);
#endif

#if defined(CUARRAY_HAS_SPARSE)
// The same for a dense matrix, or a vector as one column.
cuarray_status cuarray_save_matrix_market(const cuarray_array *array, const char *path);
#endif

#if defined(CUARRAY_HAS_FFT)
// A vector of a window: periodic, for spectra, or else symmetric. Most kinds ignore the parameter.
cuarray_status cuarray_window(const cuarray_stream *stream,
                              cuarray_dtype dtype,
                              cuarray_window_kind kind,
                              double parameter,
                              size_t len,
                              bool is_symmetric,
                              cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_FFT)
// The frequencies of `cuarray_fft` for `len` samples that are `spacing` apart.
cuarray_status cuarray_fftfreq(const cuarray_stream *stream,
                               cuarray_dtype dtype,
                               size_t len,
                               double spacing,
                               cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_FFT)
// The same for `cuarray_rfft`.
cuarray_status cuarray_rfftfreq(const cuarray_stream *stream,
                                cuarray_dtype dtype,
                                size_t len,
                                double spacing,
                                cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_FFT)
// The analytic signal of a real one.
cuarray_status cuarray_hilbert(cuarray_expr *x, size_t axis, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_FFT)
// The short-time Fourier transform, padded and scaled as SciPy's `stft`. The frequencies take the place of the axis,
// and a new last one has the frames.
cuarray_status cuarray_stft(cuarray_expr *x, cuarray_frames frames, size_t axis, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_FFT)
// The same for only the frames that lie inside the signal.
cuarray_status cuarray_stft_unpadded(cuarray_expr *x, cuarray_frames frames, size_t axis, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_FFT)
// The inverse of `cuarray_stft` for a real signal. The axis is that of the frequencies.
cuarray_status cuarray_istft(cuarray_expr *x, cuarray_frames frames, size_t axis, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_FFT)
// The same for a complex signal.
cuarray_status cuarray_istft_complex(cuarray_expr *x, cuarray_frames frames, size_t axis, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_FFT)
// Welch's estimate of the power spectral density, for `rate` samples in a unit of time.
cuarray_status cuarray_welch(cuarray_expr *x, cuarray_frames frames, double rate, size_t axis, cuarray_array **out);
#endif

#if defined(CUARRAY_HAS_FFT)
// The convolution with weights of the same rank, through the FFT. Their axes of length one are a batch.
cuarray_status cuarray_fft_convolve(cuarray_expr *x, cuarray_expr *weights, cuarray_extent extent, cuarray_array **out);
#endif

// `cuarray_reduced` of the elements that are not NaN: their sum, product, mean, variance, deviation, minimum or maximum.
cuarray_expr *cuarray_nan_reduced(cuarray_reduction reduction,
                                  cuarray_expr *x,
                                  const size_t *axes,
                                  size_t count);

// How many elements are not zero, along axes as in `cuarray_reduced`.
cuarray_expr *cuarray_count_nonzero(cuarray_expr *x, const size_t *axes, size_t count);

// The weighted mean, along axes as in `cuarray_reduced`. The weights have the type of its real part. They broadcast,
// except that for one axis a vector of them lies along it.
cuarray_expr *cuarray_weighted_mean(cuarray_expr *x, cuarray_expr *weights, const size_t *axes, size_t count);

// The covariance of each pair of a matrix's variables, whose observations lie along `axis`, over their count less `ddof`.
cuarray_status cuarray_cov(cuarray_expr *x,
                           ptrdiff_t axis,
                           size_t ddof,
                           cuarray_array **out);

// The covariances over the two standard deviations.
cuarray_status cuarray_corrcoef(cuarray_expr *x, ptrdiff_t axis, cuarray_array **out);

// Whether `|x - y| <= absolute + relative * |y|`, for each pair.
cuarray_expr *cuarray_isclose(cuarray_expr *x, cuarray_expr *y, double relative, double absolute);

// The values with NaN and the two infinities replaced, in each part of a complex number.
cuarray_expr *cuarray_nan_to_num(cuarray_expr *x, double for_nan, double for_negative, double for_positive);

// The message of this thread's last failure, valid until its next one; empty if there has been none.
const char *cuarray_last_error(void);

// The library's version, such as "0.1.0".
const char *cuarray_version(void);

// A view whose work runs on another stream of the same device.
cuarray_status cuarray_on(const cuarray_array *array, const cuarray_stream *stream, cuarray_array **out);

// Every `step`-th index from `start` up to `end` along an axis; backwards from the last if `step` is negative.
cuarray_status cuarray_slice(const cuarray_array *array,
                             size_t axis,
                             size_t start,
                             size_t end,
                             ptrdiff_t step,
                             cuarray_array **out);

// Picks one index along an axis, and drops the axis.
cuarray_status cuarray_index(const cuarray_array *array, size_t axis, size_t index, cuarray_array **out);

// Reverses the order of the axes.
cuarray_status cuarray_transpose(const cuarray_array *array, cuarray_array **out);

// Makes axis `order[i]` the new axis `i`.
cuarray_status cuarray_permute(const cuarray_array *array, const size_t *order, size_t rank, cuarray_array **out);

// The same elements in row-major order under another shape, one of whose lengths may be -1; an error where that would need a copy.
cuarray_status cuarray_reshape(const cuarray_array *array,
                               const size_t *shape,
                               size_t rank,
                               cuarray_array **out);

// Repeats the elements along new leading axes and axes of length one. The view is then read-only.
cuarray_status cuarray_broadcast(const cuarray_array *array, const size_t *shape, size_t rank, cuarray_array **out);

// Replaces the last two axes with their diagonal, `above` places above the main one.
cuarray_status cuarray_diagonal(const cuarray_array *array, ptrdiff_t above, cuarray_array **out);

// The real parts of a complex array.
cuarray_status cuarray_real(const cuarray_array *array, cuarray_array **out);

// The imaginary parts of a complex array.
cuarray_status cuarray_imag(const cuarray_array *array, cuarray_array **out);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus
