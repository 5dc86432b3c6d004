// The C ABI as a C program meets it, on the best device.
#include <cuarray.h>
#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) \
  if (!(condition)) fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, cuarray_last_error()), exit(1)
#define OK(call) REQUIRE((call) == CUARRAY_OK)
#define FAILS(kind, text, call) REQUIRE((call) == CUARRAY_ERROR_##kind && strstr(cuarray_last_error(), text))
#define HOLDS(array, ...) REQUIRE(holds(array, (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__})))
#define SIZES(...) (size_t[]){__VA_ARGS__}, sizeof((size_t[]){__VA_ARGS__}) / sizeof(size_t)
#define OF cuarray_of

static cuarray_device device;
static cuarray_stream *stream;

// Handles that are freed at the end.
static cuarray_array *kept[500];
static size_t kept_count;
static cuarray_array **keep(void) { return &kept[kept_count++]; }
#define LAST kept[kept_count - 1]

static bool holds(const cuarray_array *array, const float *expected, size_t bytes) {
  float actual[16];
  cuarray_array *floats;
  OK(cuarray_eval(cuarray_cast(OF(array), CUARRAY_F32), NULL, &floats));
  OK(cuarray_read(floats, actual, bytes));
  cuarray_free(floats);
  for (size_t i = 0; i < bytes / sizeof(float); ++i) {
    if (!(fabsf(actual[i] - expected[i]) <= 1e-6f * fabsf(expected[i]))) return false;
  }
  return true;
}

static cuarray_expr *number(double value) { return cuarray_number(CUARRAY_F32, value); }

static cuarray_array *square(void) {
  OK(cuarray_from_host(stream, CUARRAY_F32, SIZES(2, 2), (float[]){1, 2, -2, 4}, 16, keep()));
  return LAST;
}

static void views_share_their_elements(void) {
  cuarray_info info;
  OK(cuarray_sequence(stream, CUARRAY_I32, &(int){0}, &(int){1}, 12, keep()));
  cuarray_array *counts = LAST;
  OK(cuarray_reshape(counts, SIZES(3, 4), keep()));
  cuarray_array *matrix = LAST;
  OK(cuarray_slice(matrix, 1, 1, 4, -2, keep()));
  HOLDS(LAST, 3, 1, 7, 5, 11, 9);
  OK(cuarray_describe(LAST, &info));
  REQUIRE(info.rank == 2 && info.shape[1] == 2 && info.strides[1] == -2 && info.len == 6);
  REQUIRE(info.dtype == CUARRAY_I32 && info.device == device && !info.is_read_only);
  OK(cuarray_diagonal(matrix, 1, keep()));
  OK(cuarray_write(LAST, (int[]){-1, -2, -3}, 12));
  HOLDS(counts, 0, -1, 2, 3, 4, 5, -2, 7, 8, 9, 10, -3);
  OK(cuarray_permute(matrix, SIZES(1, 0), keep()));
  cuarray_array *turned = LAST;
  OK(cuarray_index(turned, 0, 0, keep()));
  cuarray_array *column = LAST;
  OK(cuarray_broadcast(column, SIZES(2, 3), keep()));
  HOLDS(LAST, 0, 4, 8, 0, 4, 8);
  FAILS(SHAPE, "repeats", cuarray_assign(LAST, cuarray_number(CUARRAY_I32, 1)));

  OK(cuarray_full(stream, CUARRAY_C32, NULL, 0, (float[]){3, 4}, keep()));
  cuarray_array *z = LAST;
  OK(cuarray_real(z, keep()));
  HOLDS(LAST, 3);
  OK(cuarray_imag(z, keep()));
  HOLDS(LAST, 4);
}

static void negative_positions_count_from_the_end(void) {
  cuarray_info info;
  cuarray_array *matrix = square();
  OK(cuarray_slice(matrix, -1, 0, -1, 1, keep()));
  HOLDS(LAST, 1, -2);
  OK(cuarray_index(matrix, -2, -1, keep()));
  HOLDS(LAST, -2, 4);
  OK(cuarray_reduce(CUARRAY_REDUCE_SUM, OF(matrix), SIZES(-1), keep()));
  HOLDS(LAST, 3, 2);
  OK(cuarray_cumsum(cuarray_reshape_expr(OF(matrix), SIZES(-1)), -1, keep()));
  HOLDS(LAST, 1, 3, 1, 5);
  FAILS(INDEX, "no axis -3", cuarray_sort(OF(matrix), -3, &matrix));
  OK(cuarray_permute(matrix, SIZES(-1, 0), keep()));
  cuarray_expr *doubled = cuarray_binary(CUARRAY_MUL, OF(LAST), number(2));
  OK(cuarray_eval_keeping_order(doubled, keep()));
  HOLDS(LAST, 2, -4, 4, 8);
  OK(cuarray_describe(LAST, &info));
  REQUIRE(info.strides[0] == 1 && info.strides[1] == 2);
}

static cuarray_expr *is_positive(cuarray_array *x) { return cuarray_binary(CUARRAY_LESS, number(0), OF(x)); }

// Room for two handles.
static cuarray_array **keep_two(void) { return keep(), keep() - 1; }
#define BEFORE_LAST kept[kept_count - 2]

static void masks_select(void) {
  cuarray_array *m = square();
  OK(cuarray_filter(OF(m), is_positive(m), keep()));
  HOLDS(LAST, 1, 2, 4);
  OK(cuarray_put_where(m, is_positive(m), cuarray_binary(CUARRAY_ADD, OF(LAST), number(4))));
  OK(cuarray_assign_where(m, cuarray_binary(CUARRAY_EQUAL, OF(m), number(6)), number(0)));
  HOLDS(m, 5, 0, -2, 8);
  OK(cuarray_filter_within(OF(m), is_positive(m), 3, keep_two()));
  HOLDS(BEFORE_LAST, 5, 8, 0);
  HOLDS(LAST, 2);
  OK(cuarray_filter_axis(OF(m), -1, cuarray_index_expr(is_positive(m), 0, 0), keep()));
  HOLDS(LAST, 5, -2);
  OK(cuarray_filter_axis_within(OF(m), 0, cuarray_index_expr(is_positive(m), 0, 1), 2, keep_two()));
  HOLDS(BEFORE_LAST, -2, 8, 0, 0);
  OK(cuarray_nonzero(OF(m), keep()));
  HOLDS(LAST, 0, 1, 1, 0, 0, 1);
  OK(cuarray_nonzero_within(is_positive(m), 3, keep_two()));
  HOLDS(BEFORE_LAST, 0, 1, 0, 0, 1, 0);
  OK(cuarray_flat_nonzero(OF(m), keep()));
  HOLDS(LAST, 0, 2, 3);
  OK(cuarray_flat_nonzero_within(OF(m), 2, keep_two()));
  FAILS(SHAPE, "3 elements are selected", cuarray_read(LAST, &(int64_t){0}, 8));
}

static void scans_searches_and_gathers_compute(void) {
  cuarray_array *m = square();
  OK(cuarray_cumprod(OF(m), 0, keep()));
  HOLDS(LAST, 1, 2, -2, 8);
  OK(cuarray_cummin(OF(m), -1, keep()));
  HOLDS(LAST, 1, 1, -2, -2);
  OK(cuarray_cummax(OF(m), 0, keep()));
  HOLDS(LAST, 1, 2, 1, 4);
  OK(cuarray_cummin_with_indices(OF(m), 0, keep_two()));
  HOLDS(LAST, 0, 0, 1, 0);
  OK(cuarray_cummax_with_indices(OF(m), 0, keep_two()));
  HOLDS(LAST, 0, 0, 0, 1);
  OK(cuarray_searchsorted(cuarray_index_expr(OF(m), 0, 0), OF(m), true, keep()));
  HOLDS(LAST, 1, 2, 0, 2);
  OK(cuarray_interp(number(1.5), cuarray_index_expr(OF(m), 0, 0), cuarray_index_expr(OF(m), 0, 1), keep()));
  HOLDS(LAST, 1);
  OK(cuarray_isin(OF(m), number(2), keep()));
  HOLDS(LAST, 0, 1, 0, 0);
  cuarray_expr *indices[] = {cuarray_number(CUARRAY_U8, 1), cuarray_cast(OF(m), CUARRAY_I16)};
  OK(cuarray_eval(cuarray_gather(OF(m), (size_t[]){0, 1}, indices, 2, CUARRAY_OUT_OF_RANGE_FILL, &(float){9}), NULL, keep()));
  HOLDS(LAST, 4, 9, -2, 9);
  cuarray_expr *twice = OF(m);
  cuarray_array *none;
  FAILS(ARGUMENT, "twice", cuarray_eval(cuarray_gather(twice, &(size_t){0}, &twice, 1, 0, NULL), NULL, &none));
}

static void operations_compute(void) {
  cuarray_array *m = square();
  cuarray_expr *doubled = cuarray_binary(CUARRAY_MUL, OF(m), cuarray_scalar(CUARRAY_F32, &(float){2}));
  cuarray_expr *is_negative = cuarray_binary(CUARRAY_LESS, cuarray_expr_clone(doubled), number(0));
  OK(cuarray_eval(cuarray_ternary(CUARRAY_SELECT, is_negative, number(9), doubled), stream, keep()));
  HOLDS(LAST, 2, 4, 9, 8);
  OK(cuarray_reduce(CUARRAY_REDUCE_SUM, OF(m), SIZES(0), keep()));
  HOLDS(LAST, -1, 6);
  OK(cuarray_reduce(CUARRAY_REDUCE_SAMPLE_VAR, OF(m), NULL, 0, keep()));
  HOLDS(LAST, 6.25f);
  OK(cuarray_reduce(CUARRAY_REDUCE_ARGMIN, OF(m), NULL, 0, keep()));
  HOLDS(LAST, 2);
  OK(cuarray_eval(cuarray_binary(CUARRAY_SUB, OF(m), cuarray_reduced(CUARRAY_REDUCE_MAX, OF(m), SIZES(1))), stream, keep()));
  HOLDS(LAST, -1, 0, -6, 0);
  OK(cuarray_cumsum(OF(m), 1, keep()));
  HOLDS(LAST, 1, 3, -2, 2);
  OK(cuarray_softmax(cuarray_binary(CUARRAY_MUL, OF(m), number(0)), 1, keep()));
  cuarray_array *halves = LAST;
  OK(cuarray_log_softmax(OF(halves), 0, keep()));
  HOLDS(LAST, -logf(2), -logf(2), -logf(2), -logf(2));
  OK(cuarray_eval(cuarray_log_softmax_along(cuarray_softmax_along(OF(halves), NULL, 0), SIZES(0)), stream, keep()));
  HOLDS(LAST, -logf(2), -logf(2), -logf(2), -logf(2));
  OK(cuarray_eval(cuarray_logsumexp_along(OF(halves), SIZES(1)), stream, keep()));
  HOLDS(LAST, 0.5f + logf(2), 0.5f + logf(2));
  OK(cuarray_softmax_grad(OF(halves), OF(m), 1, keep()));
  HOLDS(LAST, -0.25f, 0.25f, -1.5f, 1.5f);
  OK(cuarray_layer_norm(OF(m), number(2), number(5), 0, keep()));
  HOLDS(LAST, 3, 7, 3, 7);
  OK(cuarray_matmul(OF(m), OF(m), keep()));
  HOLDS(LAST, -3, 10, -10, 12);
  OK(cuarray_nvtx_push("layer"));
  cuarray_expr *layer = cuarray_binary(CUARRAY_ADD, cuarray_matmul_expr(OF(m), OF(m)), OF(m));
  OK(cuarray_eval(cuarray_unary(CUARRAY_RELU, layer), NULL, keep()));
  cuarray_nvtx_pop();
  HOLDS(LAST, 0, 12, 0, 16);
  OK(cuarray_correlate(OF(m), OF(m), 1, 1, keep()));
  HOLDS(LAST, 25);
  OK(cuarray_sort(OF(m), 0, keep()));
  HOLDS(LAST, -2, 2, 1, 4);
  OK(cuarray_argsort(OF(m), 0, keep()));
  cuarray_array *order = LAST;
  OK(cuarray_take(OF(m), 0, OF(order), keep()));
  HOLDS(LAST, -2, 2, 1, 4);
  OK(cuarray_concat((cuarray_expr *[]){OF(m), OF(halves)}, 2, 1, keep()));
  HOLDS(LAST, 1, 2, 0.5f, 0.5f, -2, 4, 0.5f, 0.5f);
  OK(cuarray_stack((cuarray_expr *[]){OF(m), OF(halves)}, 2, 2, keep()));
  HOLDS(LAST, 1, 0.5f, 2, 0.5f, -2, 0.5f, 4, 0.5f);
  OK(cuarray_full(stream, CUARRAY_I64, SIZES(1), &(int64_t){-1}, keep()));
  OK(cuarray_put(m, 1, OF(LAST), number(7)));
  HOLDS(m, 1, 7, -2, 7);
}

#define EVAL(expression) OK(cuarray_eval(expression, stream, keep()))

static void formulas_stay_lazy(void) {
  cuarray_array *m = square();
  cuarray_expr *doubled = cuarray_binary(CUARRAY_MUL, OF(m), number(2));
  EVAL(cuarray_slice_expr(cuarray_transpose_expr(cuarray_expr_clone(doubled)), 1, 0, 2, -1));
  HOLDS(LAST, -4, 2, 8, 4);
  EVAL(cuarray_reshape_expr(cuarray_permute_expr(cuarray_expr_clone(doubled), SIZES(1, 0)), SIZES(4)));
  HOLDS(LAST, 2, -4, 4, 8);
  EVAL(cuarray_outer_expr(cuarray_diagonal_expr(OF(m), 0), cuarray_index_expr(OF(m), 0, 1)));
  HOLDS(LAST, -2, 4, -8, 16);
  EVAL(cuarray_broadcast_expr(cuarray_insert_axis_expr(cuarray_indices(CUARRAY_F32, SIZES(2), 0), 1), SIZES(2, 2)));
  HOLDS(LAST, 0, 0, 1, 1);
  EVAL(cuarray_take_expr(cuarray_roll(OF(m), 1, 1), 0, cuarray_indices(CUARRAY_I64, SIZES(1), 0)));
  HOLDS(LAST, 2, 1);
  EVAL(cuarray_pad(OF(m), (size_t[]){0, 0, 1, 0}, 2, &(float){7}));
  HOLDS(LAST, 7, 1, 2, 7, -2, 4);
  cuarray_expr *pair = cuarray_stack_expr((cuarray_expr *[]){number(5), number(6)}, 2, 0);
  EVAL(cuarray_concat_expr((cuarray_expr *[]){pair, cuarray_diagonal_expr(OF(m), 0)}, 2, 0));
  HOLDS(LAST, 5, 6, 1, 4);

  char text[400];
  OK(cuarray_explain(doubled, text, sizeof text));
  REQUIRE(strstr(text, "pass 1: cuarray_") && !strstr(text, "pass 2"));
  FAILS(ARGUMENT, "bytes", cuarray_explain(doubled, text, 10));
  FAILS(INDEX, "roll", cuarray_eval(cuarray_roll(doubled, 2, 1), stream, &m));
}

static void operands_may_overlap_the_destination(void) {
  cuarray_array *m = square(), *other = square();
  OK(cuarray_transpose(m, keep()));
  OK(cuarray_assign(m, cuarray_binary(CUARRAY_ADD, OF(m), OF(LAST))));
  HOLDS(m, 2, 0, 0, 8);
  OK(cuarray_gemm(other, &(float){1}, OF(other), OF(other), &(float){1}));
  HOLDS(other, -2, 12, -12, 16);
  OK(cuarray_assign_all((cuarray_array *[]){m, other}, (cuarray_expr *[]){OF(other), OF(m)}, 2));
  HOLDS(m, -2, 12, -12, 16);
  HOLDS(other, 2, 0, 0, 8);
}

// Makes room for several handles in a row.
static cuarray_array **keep_several(size_t count) {
  kept_count += count;
  return &kept[kept_count - count];
}

static void elements_are_ordered(void) {
  OK(cuarray_from_host(stream, CUARRAY_F32, SIZES(4), (float[]){3, 9, 1, 9}, 16, keep()));
  cuarray_array *x = LAST, **several;
  OK(cuarray_sort_descending(OF(x), 0, keep()));
  HOLDS(LAST, 9, 9, 3, 1);
  OK(cuarray_argsort_descending(OF(x), 0, keep()));
  HOLDS(LAST, 1, 3, 0, 2);
  cuarray_array *other = LAST;
  OK(cuarray_sort_by_key(OF(other), 0, OF(x), keep_several(2)));
  HOLDS(LAST, 0, 1, 3, 2);
  OK(cuarray_lexsort((cuarray_expr *[]){OF(other), OF(x)}, 2, 0, keep()));
  HOLDS(LAST, 2, 0, 3, 1);
  OK(cuarray_top_k(OF(x), 0, 1, keep_several(2)));
  HOLDS(LAST, 1);
  OK(cuarray_bottom_k(OF(x), 0, 2, several = keep_several(2)));
  HOLDS(several[0], 1, 3);
  OK(cuarray_partition(OF(x), 0, 1, keep()));
  HOLDS(LAST, 1, 3, 9, 9);
  FAILS(INDEX, "no index 4", cuarray_argpartition(OF(x), 0, 4, &other));
  OK(cuarray_median(OF(x), NULL, 0, keep()));
  HOLDS(LAST, 6);
  OK(cuarray_quantiles(OF(x), SIZES(0), (double[]){0.25, 1}, 2, keep()));
  HOLDS(LAST, 2.5, 9);
  OK(cuarray_unique(OF(x), keep()));
  HOLDS(LAST, 1, 3, 9);
  OK(cuarray_unique_counts(OF(x), keep_several(2)));
  HOLDS(LAST, 1, 1, 2);
  OK(cuarray_unique_inverse(OF(x), keep_several(2)));
  HOLDS(LAST, 1, 2, 0, 2);
  OK(cuarray_unique_all(OF(x), several = keep_several(4)));
  HOLDS(several[1], 2, 0, 1);
  OK(cuarray_unique_within(OF(x), 4, keep_several(2)));
  HOLDS(LAST, 3);
  OK(cuarray_unique_all_within(OF(x), 4, several = keep_several(5)));
  HOLDS(several[3], 1, 1, 2, 0);
}

static void groups_are_reduced(void) {
  cuarray_array *m = square(), *edges;
  OK(cuarray_from_host(stream, CUARRAY_U8, SIZES(3), (uint8_t[]){0, 1, 1}, 3, keep()));
  cuarray_array *keys = LAST;
  OK(cuarray_bincount(OF(keys), NULL, NULL, keep()));
  HOLDS(LAST, 1, 2);
  OK(cuarray_bincount(OF(keys), number(0.5), &(size_t){3}, keep()));
  HOLDS(LAST, 0.5f, 1, 0);
  OK(cuarray_reduce_segments(OF(m), CUARRAY_REDUCE_SUM, 0, OF(keys), keep()));
  HOLDS(LAST, 1, 2, 0, 0);
  OK(cuarray_histogram(OF(m), NULL, &(cuarray_bins){.count = 2}, keep(), &edges));
  HOLDS(LAST, 1, 3);
  HOLDS(edges, -2, 1, 4);
  cuarray_bins given = {.edges = edges}, equal = {.count = 1, .has_range = true, .low = 0, .high = 2};
  OK(cuarray_histogram2d(OF(m), OF(m), OF(m), &given, &equal, keep(), NULL, NULL));
  HOLDS(LAST, 0, 3);
  cuarray_free(edges);
  OK(cuarray_scatter(m, CUARRAY_REDUCE_SUM, (size_t[]){1}, (cuarray_expr *[]){OF(keys)}, 1, number(10)));
  HOLDS(m, 11, 22, 8, 24);
  OK(cuarray_put_axes(m, (size_t[]){0, 1}, (cuarray_expr *[]){OF(keys), OF(keys)}, 2, number(0)));
  HOLDS(m, 0, 22, 8, 0);
  FAILS(ARGUMENT, "indices", cuarray_put_axes(m, (size_t[]){0}, NULL, 1, number(0)));
}

static void mistakes_are_errors(void) {
  cuarray_array *m = square(), *untouched = NULL;
  cuarray_expr *twice = OF(m);
  float values[4];
  FAILS(ARGUMENT, "`stream` is null", cuarray_full(NULL, CUARRAY_F32, NULL, 0, NULL, &untouched));
  FAILS(ARGUMENT, "`shape` is null", cuarray_full(stream, CUARRAY_F32, NULL, 2, NULL, &untouched));
  FAILS(ARGUMENT, "`out` is null", cuarray_eval(OF(m), NULL, NULL));
  FAILS(ARGUMENT, "`data` is null", cuarray_read(m, NULL, 16));
  FAILS(ARGUMENT, "`array` is null", cuarray_eval(cuarray_unary(CUARRAY_EXP, OF(NULL)), NULL, &untouched));
  FAILS(ARGUMENT, "expression is null", cuarray_matmul(OF(m), NULL, &untouched));
  FAILS(ARGUMENT, "`name` is null", cuarray_nvtx_push(NULL));
  FAILS(ARGUMENT, "twice", cuarray_matmul(twice, twice, &untouched));
  FAILS(ARGUMENT, "99 is no element type", cuarray_full(stream, 99, NULL, 0, NULL, &untouched));
  FAILS(ARGUMENT, "-1 is no operation", cuarray_eval(cuarray_unary(-1, OF(m)), NULL, &untouched));
  FAILS(ARGUMENT, "takes 2 operands", cuarray_eval(cuarray_unary(CUARRAY_ADD, OF(m)), NULL, &untouched));
  FAILS(DTYPE, "f64", cuarray_eval(cuarray_binary(CUARRAY_ADD, OF(m), cuarray_number(CUARRAY_F64, 1)), NULL, &untouched));
  FAILS(DTYPE, "bit_not", cuarray_assign(m, cuarray_unary(CUARRAY_BIT_NOT, OF(m))));
  FAILS(SHAPE, "4 elements", cuarray_read(m, values, 12));
  FAILS(SHAPE, "too many", cuarray_full(stream, CUARRAY_F32, SIZES(SIZE_MAX / 2, 4), NULL, &untouched));
  FAILS(INDEX, "no axis 2", cuarray_cumsum(OF(m), 2, &untouched));
  FAILS(UNAVAILABLE, "not usable", cuarray_device_synchronize(cuarray_gpu_count()));
  FAILS(UNAVAILABLE, "not usable", cuarray_device_finish_compiling(cuarray_gpu_count()));
  OK(cuarray_device_finish_compiling(device));
  FAILS(IO, "absent.npy", cuarray_load_npy(stream, "absent.npy", &untouched));
  OK(cuarray_device_set_cap(device, 1 << 24));
  FAILS(OUT_OF_MEMORY, "cap", cuarray_full(stream, CUARRAY_U8, SIZES(1 << 25), NULL, &untouched));
  OK(cuarray_device_set_cap(device, SIZE_MAX));
  cuarray_free(NULL), cuarray_expr_free(NULL), cuarray_expr_free(OF(m)), cuarray_graph_free(NULL);
  REQUIRE(untouched == NULL);
  HOLDS(m, 1, 2, -2, 4);
}

static void an_error_stays_until_it_is_taken(void) {
  cuarray_array *m = square();
  OK(cuarray_index(m, 0, 0, keep()));
  cuarray_array *top = LAST;
  OK(cuarray_full(stream, CUARRAY_I64, SIZES(1), &(int64_t){7}, keep()));
  OK(cuarray_put(top, 0, OF(LAST), number(9)));
  for (int i = 0; i < 2; ++i) FAILS(INDEX, "no index 7", cuarray_read(m, (float[4]){0}, 16));
  OK(cuarray_index(m, 0, 1, keep()));
  HOLDS(LAST, -2, 4);
  OK(cuarray_take_error(LAST));
  FAILS(INDEX, "no index 7", cuarray_take_error(m));
  OK(cuarray_take_error(m));
  HOLDS(m, 1, 2, -2, 4);
  FAILS(ARGUMENT, "is null", cuarray_take_error(NULL));
}

struct Step {
  cuarray_rng *rng;
  cuarray_array *draws, *total;
};

static cuarray_status draw_and_add(void *context) {
  const struct Step *step = context;
  const cuarray_status status = cuarray_rng_integers(step->rng, step->draws, 1, 1000000);
  return status ? status : cuarray_assign(step->total, cuarray_binary(CUARRAY_ADD, OF(step->total), OF(step->draws)));
}

static cuarray_status read_a_value(void *array) { return cuarray_read(array, &(int){0}, sizeof(int)); }

static void replays_draw_what_calls_would(void) {
  struct Step steps[2];
  cuarray_graph *graph;
  cuarray_stream *other;
  int totals[2];
  for (int i = 0; i < 2; ++i) {
    OK(cuarray_rng_new(5, &steps[i].rng));
    OK(cuarray_full(stream, CUARRAY_I32, NULL, 0, NULL, keep()));
    steps[i].draws = LAST;
    OK(cuarray_copy(steps[i].draws, stream, keep()));
    steps[i].total = LAST;
  }
  FAILS(CAPTURE, "reading a value", cuarray_capture(stream, read_a_value, steps[0].total, &graph));
  OK(cuarray_stream_new(device, 1, &other));
  OK(cuarray_capture(stream, draw_and_add, &steps[0], &graph));
  for (int i = 0; i < 3; ++i) {
    OK(cuarray_graph_replay(graph, i == 1 ? other : NULL));
    OK(draw_and_add(&steps[1]));
  }
  OK(cuarray_on(steps[0].total, other, keep()));
  OK(cuarray_read(LAST, &totals[0], sizeof(int)));
  OK(cuarray_read(steps[1].total, &totals[1], sizeof(int)));
  REQUIRE(totals[0] == totals[1] && totals[0] > 3);

  cuarray_array *m = square();
  OK(cuarray_rng_normal(steps[0].rng, m, 3, 0));
  HOLDS(m, 3, 3, 3, 3);
  OK(cuarray_rng_log_normal(steps[0].rng, m, 0, 0));
  HOLDS(m, 1, 1, 1, 1);
  FAILS(DTYPE, "f32", cuarray_rng_bernoulli(steps[0].rng, m, 0.5));
  FAILS(ARGUMENT, "is no i32", cuarray_rng_integers(steps[0].rng, steps[0].draws, 0, 1ll << 40));
  OK(cuarray_stream_synchronize(other));
  cuarray_graph_free(graph), cuarray_stream_free(other), cuarray_rng_free(steps[0].rng), cuarray_rng_free(steps[1].rng);
}

struct Sum {
  cuarray_array *total, *done;
};

static cuarray_status add_the_step(const cuarray_array *step, void *context) {
  const struct Sum *sum = context;
  const cuarray_status status = cuarray_assign(sum->total, cuarray_binary(CUARRAY_ADD, OF(sum->total), OF(step)));
  return status ? status : cuarray_assign(sum->done, cuarray_binary(CUARRAY_LESS, cuarray_number(CUARRAY_I64, 10000), OF(sum->total)));
}

static cuarray_status read_the_step(const cuarray_array *step, void *value) { return cuarray_read(step, value, sizeof(int64_t)); }

static void loops_count_and_stop(void) {
  struct Sum sum;
  int64_t total, steps;
  OK(cuarray_full(stream, CUARRAY_I64, NULL, 0, NULL, keep()));
  sum.total = LAST;
  OK(cuarray_full(stream, CUARRAY_BOOL, NULL, 0, NULL, keep()));
  sum.done = LAST;
  OK(cuarray_loop(stream, 100, add_the_step, &sum));
  OK(cuarray_loop_until(stream, 1000, add_the_step, &sum, sum.done, keep()));
  OK(cuarray_read(LAST, &steps, sizeof steps));
  OK(cuarray_read(sum.total, &total, sizeof total));
  REQUIRE(steps == 102 && total == 4950 + 5151);
  FAILS(CAPTURE, "reading a value", cuarray_loop(stream, 100, read_the_step, &steps));
  FAILS(DTYPE, "bool", cuarray_loop_until(stream, 9, add_the_step, &sum, sum.total, &(cuarray_array *){NULL}));
  FAILS(ARGUMENT, "null", cuarray_loop(stream, 100, NULL, NULL));
}

static void count_release(void *count) { ++*(int *)count; }

static void adopted_memory_is_released_once(void) {
  float values[] = {1, 2, 3, 4};
  int releases = 0;
  cuarray_stream *cpu;
  cuarray_array *backwards;
  OK(cuarray_stream_default(CUARRAY_CPU, &cpu));
  cuarray_foreign memory = {values + 3, (size_t[]){4}, (ptrdiff_t[]){-1}, 1, CUARRAY_F32, false, count_release, &releases};
  OK(cuarray_adopt(cpu, &memory, &backwards));
  OK(cuarray_read(backwards, values, sizeof values));
  REQUIRE(values[0] == 4 && values[3] == 1);
  cuarray_expr *user = OF(backwards);
  cuarray_free(backwards);
  REQUIRE(releases == 0);
  cuarray_expr_free(user);
  memory.is_read_only = true, memory.release = NULL;
  OK(cuarray_adopt(cpu, &memory, keep()));
  FAILS(ARGUMENT, "read-only", cuarray_assign(LAST, number(0)));
  memory.data = (char *)memory.data + 1, memory.release = count_release;
  FAILS(ARGUMENT, "address", cuarray_adopt(cpu, &memory, &backwards));
  REQUIRE(releases == 1);
  cuarray_stream_free(cpu);
}

// Runs on a new thread, which has no message yet and no context.
static void *the_thread_is_left_as_it_was(void *unused) {
  REQUIRE(*cuarray_last_error() == 0);
  if (device == CUARRAY_CPU) return unused;
  void *driver = dlopen("libcuda.so.1", RTLD_NOW), *own, *current;
  int (*get_current)(void **) = dlsym(driver, "cuCtxGetCurrent"), (*destroy)(void *) = dlsym(driver, "cuCtxDestroy_v2");
  int (*create)(void **, unsigned, int) = dlsym(driver, "cuCtxCreate_v2");
  operands_may_overlap_the_destination();
  REQUIRE(get_current(&current) == 0 && current == NULL && create(&own, 0, device) == 0);
  operands_may_overlap_the_destination();
  REQUIRE(get_current(&current) == 0 && current == own && destroy(own) == 0);
  return unused;
}

static void linear_algebra_computes(void) {
#ifdef CUARRAY_HAS_LINALG
  cuarray_array *matrix = square(), *parts[2];
  OK(cuarray_from_host(stream, CUARRAY_F32, SIZES(2), (float[]){5, 6}, 8, keep()));
  cuarray_array *right = LAST;
  cuarray_factors *factors[3];
  OK(cuarray_factor_lu(OF(matrix), &factors[0]));
  OK(cuarray_factor_qr(OF(matrix), &factors[1]));
  OK(cuarray_factor_cholesky(OF(matrix), &factors[2]));
  OK(cuarray_from_host(stream, CUARRAY_F32, SIZES(2), (float[]){4, 0}, 8, keep()));
  cuarray_array *sums = LAST;
  for (int i = 0; i < 2; ++i) {
    OK(cuarray_factors_solve(factors[i], OF(sums), keep()));
    HOLDS(LAST, 2, 1);
  }
  OK(cuarray_factors_solve(factors[2], OF(right), keep()));
  FAILS(NUMERICAL, "not positive definite", cuarray_read(LAST, (float[2]){0}, 8));
  OK(cuarray_from_host(stream, CUARRAY_F32, SIZES(2, 2), (float[]){4, 0, 0, 1}, 16, keep()));
  cuarray_array *diagonal = LAST;
  OK(cuarray_factors_refactor(factors[2], OF(diagonal)));
  OK(cuarray_factors_solve(factors[2], OF(right), keep()));
  HOLDS(LAST, 1.25, 6);
  for (int i = 0; i < 3; ++i) cuarray_factors_free(factors[i]);

  OK(cuarray_solve(OF(matrix), OF(sums), keep()));
  HOLDS(LAST, 2, 1);
  OK(cuarray_least_squares(OF(matrix), OF(sums), keep()));
  HOLDS(LAST, 2, 1);
  OK(cuarray_det(OF(matrix), keep()));
  HOLDS(LAST, 8);
  OK(cuarray_singular_values(OF(diagonal), keep()));
  HOLDS(LAST, 4, 1);
  OK(cuarray_eigvalsh(OF(diagonal), keep()));
  HOLDS(LAST, 1, 4);
  cuarray_array *spectra[5];
  OK(cuarray_svd(OF(diagonal), spectra));
  HOLDS(spectra[1], 4, 1);
  OK(cuarray_eigh(OF(diagonal), spectra + 3));
  HOLDS(spectra[3], 1, 4);
  for (int i = 0; i < 5; ++i) cuarray_free(spectra[i]);

  OK(cuarray_solve_triangular(OF(matrix), OF(right), CUARRAY_TRIANGULAR_UNIT_LOWER, keep()));
  HOLDS(LAST, 5, 16);
  FAILS(ARGUMENT, "triangle", cuarray_solve_triangular(OF(matrix), OF(right), 4, parts));
  OK(cuarray_solve_tridiagonal(number(1), number(0), number(2), OF(right), keep()));
  HOLDS(LAST, -7, 6);
  OK(cuarray_slogdet(OF(matrix), parts));
  HOLDS(parts[0], 1);
  HOLDS(parts[1], 2.0794415);
  cuarray_free(parts[0]), cuarray_free(parts[1]);
  OK(cuarray_pinv(OF(diagonal), NULL, keep()));
  HOLDS(LAST, 0.25, 0, 0, 1);
  OK(cuarray_matrix_rank(OF(diagonal), &(double){0.5}, keep()));
  HOLDS(LAST, 1);
  OK(cuarray_matrix_power(OF(matrix), 2, keep()));
  HOLDS(LAST, -3, 10, -10, 12);
  OK(cuarray_expm(OF(diagonal), keep()));
  HOLDS(LAST, 54.59815, 0, 0, 2.7182818);
  OK(cuarray_matrix_norm(OF(matrix), CUARRAY_MATRIX_NORM_FROBENIUS, keep()));
  HOLDS(LAST, 5);
  if (device != CUARRAY_CPU) {
    FAILS(UNAVAILABLE, "CPU", cuarray_eig(OF(matrix), parts));
    return;
  }
  OK(cuarray_eig(OF(matrix), parts));
  HOLDS(parts[0], 2.5, 2.5);
  cuarray_free(parts[0]), cuarray_free(parts[1]);
  OK(cuarray_eigvals(OF(matrix), keep()));
  HOLDS(LAST, 2.5, 2.5);
#endif
}

static void recursive_filters_compute(void) {
  cuarray_array *x = square(), *both[2];
  const double b[] = {2}, a[] = {1, -0.5}, sections[] = {2, 0, 0, 1, -0.5, 0};
  OK(cuarray_lfilter(OF(x), b, 1, a, 2, -1, keep()));
  HOLDS(LAST, 2, 5, -4, 6);
  OK(cuarray_sosfilt(OF(x), sections, 1, 0, keep()));
  HOLDS(LAST, 2, 4, -3, 10);
  OK(cuarray_lfilter_with_state(OF(x), b, 1, a, 2, 1, cuarray_number(CUARRAY_F64, 2), both));
  HOLDS(both[0], 4, 6, -2, 7);
  HOLDS(both[1], 3, 3.5);
  cuarray_free(both[0]), cuarray_free(both[1]);
  OK(cuarray_sosfilt_with_state(OF(x), sections, 1, 1, cuarray_number(CUARRAY_F64, 0), both));
  HOLDS(both[1], 2.5, 0, 3, 0);
  cuarray_free(both[0]), cuarray_free(both[1]);
  FAILS(ARGUMENT, "is zero", cuarray_lfilter(OF(x), b, 1, (double[]){0}, 1, 0, both));
}

#ifdef CUARRAY_HAS_FFT
// Frees a result, and keeps its real parts rounded to sixteenths, as a transform leaves noise in place of zeros.
static cuarray_array *rounded(cuarray_array *result) {
  cuarray_expr *sixteenths = cuarray_binary(CUARRAY_MUL, cuarray_cast(OF(result), CUARRAY_F32), number(16));
  OK(cuarray_eval(cuarray_binary(CUARRAY_DIV, cuarray_unary(CUARRAY_ROUND, sixteenths), number(16)), NULL, keep()));
  cuarray_free(result);
  return LAST;
}
#define GIVES(call, ...) \
  OK(call);              \
  HOLDS(rounded(result), __VA_ARGS__)

static void spectra_compute(void) {
  cuarray_array *x = square(), *result;
  const cuarray_frames frames = {2, 1, 2, CUARRAY_WINDOW_RECTANGULAR, 0};
  GIVES(cuarray_fft_with(OF(x), SIZES(0, 1), NULL, CUARRAY_FFT_NORM_ORTHO, &result), 2.5, -3.5, 0.5, 2.5);
  GIVES(cuarray_ifft_with(OF(x), SIZES(1), (size_t[]){1}, CUARRAY_FFT_NORM_FORWARD, &result), 1, -2);
  OK(cuarray_rfft_with(OF(x), SIZES(1), (size_t[]){4}, CUARRAY_FFT_NORM_FORWARD, keep()));
  GIVES(cuarray_irfft_with(OF(LAST), SIZES(1), NULL, CUARRAY_FFT_NORM_FORWARD, &result), 1, 2, 0, 0, -2, 4, 0, 0);
  GIVES(cuarray_dct(OF(x), SIZES(0, 1), CUARRAY_FFT_NORM_ORTHO, &result), 2.5, -3.5, 0.5, 2.5);
  GIVES(cuarray_idct(OF(LAST), SIZES(0, 1), CUARRAY_FFT_NORM_ORTHO, &result), 1, 2, -2, 4);
  GIVES(cuarray_fftfreq(stream, CUARRAY_F32, 3, 1.0 / 3, &result), 0, 1, -1);
  GIVES(cuarray_eval(cuarray_fftshift(OF(LAST), SIZES(0)), NULL, &result), -1, 0, 1);
  GIVES(cuarray_eval(cuarray_ifftshift(OF(LAST), SIZES(0)), NULL, &result), 0, 1, -1);
  GIVES(cuarray_rfftfreq(stream, CUARRAY_F64, 4, 0.5, &result), 0, 0.5, 1);
  GIVES(cuarray_window(stream, CUARRAY_F32, CUARRAY_WINDOW_HANN, 0, 4, false, &result), 0, 0.5, 1, 0.5);
  GIVES(cuarray_hilbert(OF(x), 1, &result), 1, 2, -2, 4);
  GIVES(cuarray_stft_unpadded(OF(x), frames, 1, &result), 1.5, -0.5, 1, -3);
  GIVES(cuarray_welch(OF(x), frames, 1, 1, &result), 0, 0.5, 0, 18);
  OK(cuarray_stft(OF(x), frames, 1, keep()));
  cuarray_array *spectra = LAST;
  GIVES(cuarray_istft(OF(spectra), frames, 1, &result), 1, 2, -2, 4);
  GIVES(cuarray_istft_complex(OF(spectra), frames, 1, &result), 1, 2, -2, 4);
  GIVES(cuarray_fft_convolve(OF(x), OF(x), CUARRAY_EXTENT_FULL, &result), 1, 4, 4, -4, 0, 16, 4, -16, 16);
  FAILS(ARGUMENT, "7 is no norm", cuarray_dct(OF(x), SIZES(0), 7, &result));
  FAILS(DTYPE, "i32", cuarray_fftfreq(stream, CUARRAY_I32, 3, 1, &result));
}
#endif

static void optional_features_compute(void) {
#ifdef CUARRAY_HAS_FFT
  cuarray_array *signal = square();
  OK(cuarray_rfft(OF(signal), SIZES(0, 1), keep()));
  cuarray_array *spectrum = LAST;
  HOLDS(spectrum, 5, -7, 1, 5);
  OK(cuarray_irfft(OF(spectrum), SIZES(0, 1), 2, keep()));
  HOLDS(LAST, 1, 2, -2, 4);
  FAILS(INDEX, "axis 2", cuarray_ifft(OF(spectrum), SIZES(2), &spectrum));
#endif
#ifdef CUARRAY_HAS_LINALG
  cuarray_array *matrix = square(), *factors[2];
  OK(cuarray_inverse(OF(matrix), keep()));
  HOLDS(LAST, 0.5, -0.25, 0.25, 0.125);
  OK(cuarray_qr(OF(matrix), factors));
  OK(cuarray_matmul(OF(factors[0]), OF(factors[1]), keep()));
  HOLDS(LAST, 1, 2, -2, 4);
  cuarray_free(factors[0]), cuarray_free(factors[1]);
  OK(cuarray_cholesky(OF(matrix), keep()));
  FAILS(NUMERICAL, "not positive definite", cuarray_read(LAST, (float[4]){0}, 16));
#endif
#ifdef CUARRAY_HAS_NN
  cuarray_array *flat = square();
  OK(cuarray_reshape(flat, SIZES(1, 1, 2, 2), keep()));
  cuarray_array *image = LAST;
  OK(cuarray_conv2d(OF(image), OF(image), (cuarray_convolution){{1, 1}, {0, 1}, {1, 1}, 1}, keep()));
  HOLDS(LAST, -6, 25, -6);
  OK(cuarray_from_host(stream, CUARRAY_F32, SIZES(1), (float[]){2}, 4, keep()));
  cuarray_array *bias = LAST;
  cuarray_convolution padded = {{1, 1}, {0, 1}, {1, 1}, 1};
  OK(cuarray_conv2d_layer(OF(image), OF(image), OF(bias), CUARRAY_ACTIVATION_RELU, padded, keep()));
  HOLDS(LAST, 0, 27, 0);
  FAILS(ARGUMENT, "no activation", cuarray_conv2d_layer(OF(image), OF(image), OF(bias), 9, padded, keep()));
  OK(cuarray_avg_pool2d(OF(image), (cuarray_pooling){{2, 1}, {1, 1}, {0, 0}}, keep()));
  HOLDS(LAST, -0.5, 3);
  cuarray_attention_options evenly = {.is_causal = true, .scale = &(double){0}};
  OK(cuarray_attention(OF(image), OF(image), OF(image), evenly, keep()));
  HOLDS(LAST, 1, 2, -0.5, 3);
  cuarray_attention_options first = {.bias = number(5), .key_lengths = cuarray_number(CUARRAY_I64, 1)};
  OK(cuarray_attention(OF(image), OF(image), OF(image), first, keep()));
  HOLDS(LAST, 1, 2, 1, 2);
  cuarray_attention_options mistyped = {.mask = number(1)};
  FAILS(DTYPE, "bool", cuarray_attention(OF(image), OF(image), OF(image), mistyped, keep()));
  OK(cuarray_eval(cuarray_rotary(OF(flat), cuarray_number(CUARRAY_I64, 1), 100, CUARRAY_PAIRING_HALVES), NULL, keep()));
  HOLDS(LAST, -1.1426396f, 1.9220756f, -4.4464886f, 0.47826725f);
  OK(cuarray_eval(cuarray_rms_norm(OF(flat), number(2), 6), NULL, keep()));
  HOLDS(LAST, 0.68599434f, 1.3719887f, -1, 2);
  OK(cuarray_eval(cuarray_batch_norm(OF(flat), number(1), number(3), number(4), number(1), 1), NULL, keep()));
  HOLDS(LAST, 1, 3, -5, 7);
#endif
#ifdef CUARRAY_HAS_NCCL
  cuarray_comm *ranks;
  cuarray_unique_id id;
  FAILS(ARGUMENT, "no IP address", cuarray_unique_id_new("here", &id));
  if (device == CUARRAY_CPU) return;
  cuarray_array *own = square();
  OK(cuarray_unique_id_new("127.0.0.1", &id));
  OK(cuarray_comm_new(device, &id, 0, 1, 60, &ranks));
  OK(cuarray_all_reduce(ranks, own, CUARRAY_REDUCE_MAX));
  OK(cuarray_all_gather(ranks, own, keep()));
  HOLDS(LAST, 1, 2, -2, 4);
  FAILS(ARGUMENT, "no rank 1", cuarray_send(ranks, own, 1));
  cuarray_comm_free(ranks);
#endif
}

static void contractions_compute(void) {
  cuarray_array *m = square();
  OK(cuarray_eval(cuarray_einsum("ij,kj", (cuarray_expr *[]){OF(m), OF(m)}, 2), NULL, keep()));
  HOLDS(LAST, 5, 6, 6, 20);
  OK(cuarray_eval(cuarray_trace(cuarray_tensordot(OF(m), OF(m), (ptrdiff_t[]){-1, 1}, 1), 0), NULL, keep()));
  HOLDS(LAST, 25);
  OK(cuarray_eval(cuarray_kron(cuarray_vecdot(OF(m), OF(m), -1), number(2)), NULL, keep()));
  HOLDS(LAST, 10, 40);
  OK(cuarray_eval(cuarray_cdist(OF(m), OF(m)), NULL, keep()));
  HOLDS(LAST, 0, 3.6055513f, 3.6055513f, 0);
  cuarray_array *none;
  FAILS(SHAPE, "end in 3", cuarray_eval(cuarray_cross(OF(m), OF(m)), NULL, &none));
  FAILS(ARGUMENT, "subscripts", cuarray_eval(cuarray_einsum(NULL, (cuarray_expr *[]){OF(m)}, 1), NULL, &none));
}

static void patterns_compute(void) {
  cuarray_array *m = square(), *none, *rows[2];
  EVAL(cuarray_pad_with(OF(m), (size_t[]){0, 0, 1, 2}, 2, CUARRAY_BORDER_SYMMETRIC));
  HOLDS(LAST, 1, 1, 2, 2, 1, -2, -2, 4, 4, -2);
  FAILS(ARGUMENT, "no border", cuarray_eval(cuarray_pad_with(OF(m), (size_t[]){0, 0, 1, 2}, 2, 9), NULL, &none));
  EVAL(cuarray_triu(cuarray_tril(cuarray_repeat(cuarray_tile(OF(m), SIZES(2)), 0, 2), 1), 0));
  HOLDS(LAST, 1, 2, 0, 0, 0, 2, 1, 0, 0, 0, -2, 4, 0, 0, 0, 4);
  EVAL(cuarray_gradient(cuarray_diff(cuarray_ravel(cuarray_move_axis_expr(OF(m), 0, -1)), 0, 1), 0, 0.5));
  HOLDS(LAST, 14, 5, -4);
  OK(cuarray_unstack(m, 0, rows, 2));
  FAILS(ARGUMENT, "2 handles", cuarray_unstack(m, 0, &none, 1));
  EVAL(cuarray_windows_expr(cuarray_meshgrid((cuarray_expr *[]){OF(rows[0]), OF(rows[1])}, 2, true, 1), 0, 2));
  HOLDS(LAST, -2, 4, -2, 4);
  cuarray_free(rows[0]), cuarray_free(rows[1]);
  OK(cuarray_linspace(stream, CUARRAY_F32, &(float){0}, &(float){3}, 3, false, keep()));
  cuarray_array *counts = LAST;
  OK(cuarray_windows(counts, 0, 2, keep()));
  HOLDS(LAST, 0, 1, 1, 2);
  OK(cuarray_logspace(stream, CUARRAY_F32, &(float){0}, &(float){3}, 2, 2, keep()));
  HOLDS(LAST, 1, 8);
  OK(cuarray_eye(stream, CUARRAY_U8, 2, 3, 1, keep()));
  cuarray_array *eye = LAST;
  OK(cuarray_move_axis(eye, 1, 0, keep()));
  HOLDS(LAST, 0, 0, 1, 0, 0, 1);
  OK(cuarray_repeat_each(OF(counts), 0, cuarray_cast(OF(counts), CUARRAY_U8), keep()));
  HOLDS(LAST, 1, 2, 2);
  cuarray_array **repeated = keep(), **total = keep();
  OK(cuarray_repeat_each_within(OF(counts), 0, cuarray_cast(OF(counts), CUARRAY_U8), 4, repeated));
  HOLDS(*repeated, 1, 2, 2, 0);
  HOLDS(*total, 3);
  OK(cuarray_full_like(m, &(float){7}, keep()));
  HOLDS(LAST, 7, 7, 7, 7);
}

static void statistics_compute(void) {
  cuarray_array *m = square();
  EVAL(cuarray_nan_reduced(CUARRAY_REDUCE_MEAN, cuarray_unary(CUARRAY_LOG2, OF(m)), NULL, 0));
  HOLDS(LAST, 1);
  EVAL(cuarray_nan_to_num(cuarray_unary(CUARRAY_LOG2, OF(m)), 9, 0, 0));
  HOLDS(LAST, 0, 1, 9, 2);
  EVAL(cuarray_count_nonzero(cuarray_isclose(OF(m), number(1.5), 0, 0.5), SIZES(1)));
  HOLDS(LAST, 2, 0);
  EVAL(cuarray_weighted_mean(OF(m), cuarray_unary(CUARRAY_ABS, OF(m)), SIZES(0)));
  HOLDS(LAST, -1, 10 / 3.f);
  OK(cuarray_cov(OF(m), 1, 1, keep()));
  HOLDS(LAST, 0.5, 3, 3, 18);
  OK(cuarray_corrcoef(OF(m), 0, keep()));
  HOLDS(LAST, 1, -1, -1, 1);
}

static bool has_mean(const cuarray_array *samples, float expected) {
  float mean;
  OK(cuarray_reduce(CUARRAY_REDUCE_MEAN, cuarray_cast(OF(samples), CUARRAY_F32), NULL, 0, keep()));
  OK(cuarray_read(LAST, &mean, sizeof mean));
  return fabsf(mean - expected) < 0.05f * expected;
}

static void samples_have_their_means(void) {
  cuarray_rng *rng;
  OK(cuarray_rng_new(1, &rng));
  OK(cuarray_full(stream, CUARRAY_F32, SIZES(10000), NULL, keep()));
  cuarray_array *floats = LAST;
  OK(cuarray_full(stream, CUARRAY_I16, SIZES(10000), NULL, keep()));
  cuarray_array *counts = LAST;
  REQUIRE(cuarray_rng_exponential(rng, floats, 2) == CUARRAY_OK && has_mean(floats, 2));
  REQUIRE(cuarray_rng_gamma(rng, floats, 2, 3) == CUARRAY_OK && has_mean(floats, 6));
  REQUIRE(cuarray_rng_beta(rng, floats, 1, 3) == CUARRAY_OK && has_mean(floats, 0.25f));
  REQUIRE(cuarray_rng_poisson(rng, counts, 30) == CUARRAY_OK && has_mean(counts, 30));
  REQUIRE(cuarray_rng_binomial(rng, counts, 10, 0.8) == CUARRAY_OK && has_mean(counts, 8));
  REQUIRE(cuarray_rng_shuffle(rng, counts, 0) == CUARRAY_OK && has_mean(counts, 8));
  REQUIRE(cuarray_rng_permutation(rng, stream, 5, keep()) == CUARRAY_OK && has_mean(LAST, 2));
  REQUIRE(cuarray_rng_choice(rng, stream, 3, 3, false, keep()) == CUARRAY_OK && has_mean(LAST, 1));
  cuarray_expr *is_negative = cuarray_binary(CUARRAY_LESS, cuarray_ravel(OF(square())), number(0));
  OK(cuarray_rng_weighted_choice(rng, is_negative, 2, true, keep()));
  HOLDS(LAST, 2, 2);
  FAILS(DTYPE, "no samples", cuarray_rng_poisson(rng, floats, 1));
  cuarray_rng_free(rng);
}

static void archives_come_back(void) {
#ifdef CUARRAY_HAS_ARCHIVES
  const char *path = "cuarray-test-archive";
  const cuarray_array *m = square();
  for (cuarray_format format = CUARRAY_FORMAT_NPZ; format <= CUARRAY_FORMAT_SAFETENSORS; ++format) {
    cuarray_archive *archive;
    cuarray_array *none;
    OK(cuarray_archive_save(path, format, (const char *[]){"m"}, &m, 1));
    OK(cuarray_archive_open(path, &archive));
    REQUIRE(remove(path) == 0 && cuarray_archive_name(archive, 1) == NULL);
    OK(cuarray_archive_load(archive, stream, cuarray_archive_name(archive, 0), keep()));
    HOLDS(LAST, 1, 2, -2, 4);
    FAILS(ARGUMENT, "no array 'x'", cuarray_archive_load(archive, stream, "x", &none));
    cuarray_archive_free(archive);
  }
#endif
}

#ifdef CUARRAY_HAS_SPARSE
static cuarray_expr *integers(int first, int second, int third) {
  OK(cuarray_from_host(stream, CUARRAY_I32, SIZES(3), (int[]){first, second, third}, 12, keep()));
  return OF(LAST);
}

// Frees the matrix.
static cuarray_array *densely(cuarray_csr *a) {
  OK(cuarray_csr_to_dense(a, keep()));
  cuarray_csr_free(a);
  return LAST;
}

static void sparse_matrices_compute(void) {
  const char *path = "cuarray-test-matrix.mtx.gz";
  cuarray_csr *a, *b;
  cuarray_array *pattern[3];
  size_t sizes[3];
  OK(cuarray_csr_from_triplets(2, 2, integers(1, 0, 1), integers(0, 1, 0), number(2), &a));
  REQUIRE(cuarray_csr_sizes(a, sizes) == CUARRAY_OK && sizes[0] == 2 && sizes[1] == 2 && sizes[2] == 2);
  OK(cuarray_csr_pattern(a, pattern));
  for (int i = 0; i < 3; ++i) *keep() = pattern[i];
  HOLDS(pattern[0], 0, 1, 2);
  HOLDS(pattern[1], 0, 1);
  HOLDS(pattern[2], 1, 0);
  // These are copies, so the matrix stays valid.
  OK(cuarray_assign(pattern[2], cuarray_number(CUARRAY_I32, 1e9)));
  OK(cuarray_csr_values(a, keep()));
  OK(cuarray_assign(LAST, cuarray_binary(CUARRAY_ADD, OF(LAST), number(1))));
  OK(cuarray_csr_matmul(a, OF(square()), pattern));
  HOLDS(*keep() = pattern[0], -6, 12, 5, 10);
  OK(cuarray_csr_diagonal(a, -1, keep()));
  HOLDS(LAST, 5);
  OK(cuarray_csr_sum_axis(a, -1, keep()));
  HOLDS(LAST, 3, 5);
  OK(cuarray_csr_transpose(a, &b));
  HOLDS(densely(b), 0, 5, 3, 0);
  OK(cuarray_csr_scaled(a, OF(square()), &b));
  HOLDS(densely(b), 0, 6, -10, 0);
  OK(cuarray_csr_add(a, a, &b));
  HOLDS(densely(b), 0, 6, 10, 0);
  OK(cuarray_csr_with_values(a, number(1), &b));
  HOLDS(densely(b), 0, 1, 1, 0);
  OK(cuarray_csr_to_device(a, stream, &b));
  HOLDS(densely(b), 0, 3, 5, 0);
  OK(cuarray_csr_from_parts(2, 2, integers(0, 2, 3), integers(1, 0, 1), integers(4, 5, 6), &b));
  HOLDS(densely(b), 5, 4, 0, 6);
  OK(cuarray_csr_from_diagonals(stream, 2, 2, (ptrdiff_t[]){0, 1}, (cuarray_expr *[]){number(1), number(7)}, 2, &b));
  HOLDS(densely(b), 1, 7, 0, 1);
  FAILS(INDEX, "(2, 0)", cuarray_csr_from_triplets(2, 2, integers(0, 1, 2), integers(0, 0, 0), number(1), &b));

  OK(cuarray_csr_save_matrix_market(a, path));
  OK(cuarray_load_matrix_market(stream, path, keep()));
  HOLDS(LAST, 0, 3, 5, 0);
  OK(cuarray_save_matrix_market(square(), path));
  OK(cuarray_csr_load_matrix_market(stream, path, &b));
  HOLDS(densely(b), 1, 2, -2, 4);
  REQUIRE(remove(path) == 0);
  cuarray_csr_free(a);
}

static cuarray_status times_four(void *calls, const cuarray_array *x, cuarray_array *y) {
  ++*(int *)calls;
  return cuarray_assign(y, cuarray_binary(CUARRAY_MUL, OF(x), cuarray_number(CUARRAY_F64, 4)));
}

static cuarray_status refuse(void *context, const cuarray_array *x, cuarray_array *y) {
  (void)context, (void)x, (void)y;
  return CUARRAY_ERROR_IO;
}

static bool has_converged(cuarray_array *const found[2], int64_t expected_steps) {
  int64_t steps;
  double residual;
  OK(cuarray_read(found[0], &steps, sizeof steps));
  OK(cuarray_read(found[1], &residual, sizeof residual));
  return steps == expected_steps && residual <= 1e-5;
}

static void systems_are_solved_iteratively(void) {
  OK(cuarray_from_host(stream, CUARRAY_F64, SIZES(2, 2), (double[]){1, 2, -2, 4}, 32, keep()));
  cuarray_array *m = LAST;
  OK(cuarray_from_host(stream, CUARRAY_F64, SIZES(2), (double[]){1, 4}, 16, keep()));
  cuarray_array *b = LAST;
  OK(cuarray_full(stream, CUARRAY_F64, SIZES(2), NULL, keep()));
  cuarray_array *x = LAST;
  cuarray_csr *a;
  OK(cuarray_csr_from_dense(OF(m), &a));
  int calls = 0;
  const cuarray_operator sparse = {.sparse = a}, dense = {.dense = m}, jacobi = {.jacobi = b};
  const cuarray_operator own = {.apply = times_four, .context = &calls}, failing = {.apply = refuse}, none = {0};
  const cuarray_solver cg = {0}, gmres = {.method = CUARRAY_METHOD_GMRES, .preconditioner = &jacobi};
  const cuarray_solver hasty = {.method = CUARRAY_METHOD_BICGSTAB, .tolerance = 1e-6, .max_steps = 1};
  cuarray_array *found[2];
  FAILS(NUMERICAL, "after 1 steps", cuarray_solve_iteratively(&hasty, &dense, OF(b), x, found));
  OK(cuarray_solve_iteratively(&gmres, &sparse, OF(b), x, found));
  *keep() = found[0], *keep() = found[1];
  REQUIRE(has_converged(found, 2));
  HOLDS(x, -0.5, 0.75);
  OK(cuarray_solve_iteratively(&cg, &own, OF(b), x, found));
  *keep() = found[0], *keep() = found[1];
  REQUIRE(has_converged(found, 1) && calls > 1);
  HOLDS(x, 0.25, 1);
  REQUIRE(cuarray_solve_iteratively(&cg, &failing, OF(b), x, found) == CUARRAY_ERROR_IO);
  FAILS(ARGUMENT, "exactly one", cuarray_solve_iteratively(&cg, &none, OF(b), x, found));
  cuarray_csr_free(a);
}

struct Solve {
  cuarray_solver solver;
  cuarray_operator a;
  cuarray_array *b, *x, *found[2];
};

static cuarray_status solve_from_zero(void *context) {
  struct Solve *s = context;
  OK(cuarray_assign(s->x, cuarray_number(CUARRAY_F64, 0)));
  return cuarray_solve_iteratively(&s->solver, &s->a, OF(s->b), s->x, s->found);
}

static void iterative_solves_are_captured(void) {
  OK(cuarray_from_host(stream, CUARRAY_F64, SIZES(2), (double[]){1, 4}, 16, keep()));
  const cuarray_operator jacobi = {.jacobi = LAST};
  int calls = 0;
  struct Solve s = {.solver = {.preconditioner = &jacobi}, .a = {.apply = times_four, .context = &calls}};
  OK(cuarray_full(stream, CUARRAY_F64, SIZES(2), NULL, keep()));
  s.b = LAST;
  OK(cuarray_full(stream, CUARRAY_F64, SIZES(2), NULL, keep()));
  s.x = LAST;
  for (s.solver.method = CUARRAY_METHOD_CG; s.solver.method <= CUARRAY_METHOD_GMRES; ++s.solver.method) {
    cuarray_graph *graph;
    OK(cuarray_capture(stream, solve_from_zero, &s, &graph));
    calls = 0;
    OK(cuarray_write(s.b, (double[]){1, NAN}, 16));
    OK(cuarray_graph_replay(graph, NULL));
    FAILS(NUMERICAL, "right side", cuarray_read(s.x, (double[2]){0}, 16));
    OK(cuarray_write(s.b, (double[]){8, -2}, 16));
    OK(cuarray_graph_replay(graph, NULL));
    HOLDS(s.x, 2, -0.5);
    REQUIRE(has_converged(s.found, 2) && calls == 0);
    cuarray_graph_free(graph), cuarray_free(s.found[0]), cuarray_free(s.found[1]);
  }
}
#endif

static void filters_compute(void) {
  const cuarray_padding zeros = {.constant = &(float){0}}, edge = {.border = CUARRAY_BORDER_EDGE};
  cuarray_array *m = square();
  OK(cuarray_from_host(stream, CUARRAY_F32, SIZES(2), (float[]){1, 10}, 8, keep()));
  cuarray_array *h = LAST;
  OK(cuarray_convolve(OF(m), OF(h), CUARRAY_EXTENT_FULL, zeros, keep()));
  HOLDS(LAST, 1, 12, 20, -2, -16, 40);
  OK(cuarray_convolve_axis(OF(m), 0, OF(h), CUARRAY_EXTENT_SAME, edge, keep()));
  HOLDS(LAST, 11, 22, 8, 24);
  OK(cuarray_cross_correlate(OF(m), OF(h), CUARRAY_EXTENT_VALID, zeros, keep()));
  HOLDS(LAST, 21, 38);
  OK(cuarray_cross_correlate_axis(OF(m), -2, OF(h), CUARRAY_EXTENT_VALID, zeros, keep()));
  HOLDS(LAST, -19, 42);
  OK(cuarray_gaussian_filter(OF(h), (double[]){1}, 1, edge, keep()));
  HOLDS(LAST, 3.7047544, 7.2952456);
  OK(cuarray_uniform_filter(OF(m), SIZES(2, 2), zeros, keep()));
  HOLDS(LAST, 0.25, 0.75, -0.25, 1.25);
  OK(cuarray_minimum_filter(OF(m), SIZES(2, 1), edge, keep()));
  HOLDS(LAST, 1, 2, -2, 2);
  OK(cuarray_maximum_filter(OF(m), SIZES(3), edge, keep()));
  HOLDS(LAST, 2, 2, 4, 4);
  OK(cuarray_median_filter(OF(m), SIZES(3), zeros, keep()));
  HOLDS(LAST, 1, 1, 0, 0);
  OK(cuarray_sobel(OF(m), 1, (ptrdiff_t[]){0, 1}, 2, edge, keep()));
  HOLDS(LAST, 9, 9, 19, 19);
  OK(cuarray_resize(OF(h), SIZES(4), CUARRAY_RESIZING_BILINEAR, keep()));
  HOLDS(LAST, 1, 3.25, 7.75, 10);
  OK(cuarray_map_coordinates(OF(m), OF(h), 0, edge, keep()));
  HOLDS(LAST, 4);
  OK(cuarray_affine_transform(OF(h), (double[]){0.5}, (double[]){0.5}, SIZES(3), 1, zeros, keep()));
  HOLDS(LAST, 5.5, 10, 5);
  OK(cuarray_resample_poly(OF(h), 0, 1, 2, keep()));
  HOLDS(LAST, 3.6672622);
  cuarray_array *none = NULL;
  FAILS(ARGUMENT, "no extent", cuarray_convolve(OF(m), OF(h), 7, zeros, &none));
  FAILS(ARGUMENT, "order 3", cuarray_map_coordinates(OF(m), OF(h), 3, edge, &none));
}

int main(void) {
  pthread_t thread;
  cuarray_memory memory;
  OK(cuarray_device_best(&device));
  OK(cuarray_stream_default(device, &stream));
  views_share_their_elements();
  negative_positions_count_from_the_end();
  operations_compute();
  masks_select();
  scans_searches_and_gathers_compute();
  formulas_stay_lazy();
  contractions_compute();
  operands_may_overlap_the_destination();
  elements_are_ordered();
  groups_are_reduced();
  mistakes_are_errors();
  an_error_stays_until_it_is_taken();
  replays_draw_what_calls_would();
  loops_count_and_stop();
  adopted_memory_is_released_once();
  patterns_compute();
  filters_compute();
  statistics_compute();
  samples_have_their_means();
  archives_come_back();
  linear_algebra_computes();
  recursive_filters_compute();
#ifdef CUARRAY_HAS_FFT
  spectra_compute();
#endif
  optional_features_compute();
#ifdef CUARRAY_HAS_SPARSE
  sparse_matrices_compute();
  systems_are_solved_iteratively();
  iterative_solves_are_captured();
#endif
  REQUIRE(pthread_create(&thread, NULL, the_thread_is_left_as_it_was, NULL) == 0 && pthread_join(thread, NULL) == 0);

  while (kept_count > 0) cuarray_free(kept[--kept_count]);
  OK(cuarray_device_trim(device));
  OK(cuarray_device_memory(device, &memory));
  REQUIRE(memory.in_use == 0 && memory.cached == 0 && memory.peak > 0);
  cuarray_stream_free(stream);
  printf("the C ABI passes on the %s\n", device == CUARRAY_CPU ? "CPU" : "GPU");
}
