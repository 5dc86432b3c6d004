// The element types and elementwise operations. Written by scripts/generate-header; do not edit.
#pragma once

// C32 and C64 are pairs of floats and of doubles.
enum {
  CUARRAY_BOOL = 0,
  CUARRAY_I8 = 1,
  CUARRAY_I16 = 2,
  CUARRAY_I32 = 3,
  CUARRAY_I64 = 4,
  CUARRAY_U8 = 5,
  CUARRAY_U16 = 6,
  CUARRAY_U32 = 7,
  CUARRAY_U64 = 8,
  CUARRAY_F16 = 9,
  CUARRAY_BF16 = 10,
  CUARRAY_F32 = 11,
  CUARRAY_F64 = 12,
  CUARRAY_C32 = 13,
  CUARRAY_C64 = 14,
};

// Each with its operands and result where it works on T.
enum {
  CUARRAY_ADD = 0,  // (T, T) -> T
  CUARRAY_SUB = 1,  // (T, T) -> T
  CUARRAY_MUL = 2,  // (T, T) -> T
  CUARRAY_DIV = 3,  // (T, T) -> T
  CUARRAY_REM = 4,  // (T, T) -> T
  CUARRAY_NEG = 5,  // (T) -> T
  CUARRAY_MUL_ADD = 6,  // (T, T, T) -> T
  CUARRAY_SQUARE = 7,  // (T) -> T
  CUARRAY_RECIP = 8,  // (T) -> T
  CUARRAY_ABS = 9,  // (T) -> real T
  CUARRAY_SIGN = 10,  // (T) -> T
  CUARRAY_CONJ = 11,  // (T) -> T
  CUARRAY_ARG = 12,  // (T) -> real T
  CUARRAY_SQRT = 13,  // (T) -> T
  CUARRAY_EXP = 14,  // (T) -> T
  CUARRAY_EXP_M1 = 15,  // (T) -> T
  CUARRAY_LN = 16,  // (T) -> T
  CUARRAY_LN_1P = 17,  // (T) -> T
  CUARRAY_POWF = 18,  // (T, T) -> T
  CUARRAY_POWI = 19,  // (T, i32) -> T
  CUARRAY_SIN = 20,  // (T) -> T
  CUARRAY_COS = 21,  // (T) -> T
  CUARRAY_TAN = 22,  // (T) -> T
  CUARRAY_ATAN2 = 23,  // (T, T) -> T
  CUARRAY_ERF = 24,  // (T) -> T
  CUARRAY_FLOOR = 25,  // (T) -> T
  CUARRAY_CEIL = 26,  // (T) -> T
  CUARRAY_ROUND = 27,  // (T) -> T
  CUARRAY_MINIMUM = 28,  // (T, T) -> T
  CUARRAY_MAXIMUM = 29,  // (T, T) -> T
  CUARRAY_CLIP = 30,  // (T, T, T) -> T
  CUARRAY_EQUAL = 31,  // (T, T) -> bool
  CUARRAY_NOT_EQUAL = 32,  // (T, T) -> bool
  CUARRAY_LESS = 33,  // (T, T) -> bool
  CUARRAY_LESS_EQUAL = 34,  // (T, T) -> bool
  CUARRAY_IS_NAN = 35,  // (T) -> bool
  CUARRAY_IS_FINITE = 36,  // (T) -> bool
  CUARRAY_SELECT = 37,  // (bool, T, T) -> T
  CUARRAY_BIT_AND = 38,  // (T, T) -> T
  CUARRAY_BIT_OR = 39,  // (T, T) -> T
  CUARRAY_BIT_XOR = 40,  // (T, T) -> T
  CUARRAY_BIT_NOT = 41,  // (T) -> T
  CUARRAY_SHL = 42,  // (T, T) -> T
  CUARRAY_SHR = 43,  // (T, T) -> T
  CUARRAY_SIGMOID = 44,  // (T) -> T
  CUARRAY_SIGMOID_GRAD = 45,  // (T) -> T
  CUARRAY_TANH = 46,  // (T) -> T
  CUARRAY_TANH_GRAD = 47,  // (T) -> T
  CUARRAY_RELU = 48,  // (T) -> T
  CUARRAY_RELU_GRAD = 49,  // (T) -> T
  CUARRAY_LEAKY_RELU = 50,  // (T, T) -> T
  CUARRAY_LEAKY_RELU_GRAD = 51,  // (T, T) -> T
  CUARRAY_ELU = 52,  // (T, T) -> T
  CUARRAY_ELU_GRAD = 53,  // (T, T) -> T
  CUARRAY_GELU = 54,  // (T) -> T
  CUARRAY_GELU_GRAD = 55,  // (T) -> T
  CUARRAY_SOFTSIGN = 56,  // (T) -> T
  CUARRAY_SOFTSIGN_GRAD = 57,  // (T) -> T
  CUARRAY_IM = 58,  // (T) -> real T
};
