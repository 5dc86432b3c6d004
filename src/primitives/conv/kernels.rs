//! The kernels of pooling and of small convolutions.

use super::*;

declare! {
    enums {
        /// Which of a convolution's input, weights and output is computed from the other two.
        Pass { InputGrad, WeightGrad, Forward }

        /// What a pooling takes from a window. Its winner is the place of its largest element in the plane, as an `i32`.
        Gives { Mean, Largest, Winner }
    }
    structs {
        Images {
            start: *mut char,
            /// In elements.
            stride: [Stride; 4],
        }

        /// The windows along the rows or along the columns.
        WindowAxis {
            stride: Divisor,
            size: i32,
            padding: i32,
            dilation: i32,
            /// The lengths of the images.
            input: i32,
            output: i32,
        }

        /// The dense result, and the windows.
        Results {
            start: *mut char,
            channels: Divisor,
            rows: Divisor,
            columns: Divisor,
            count: u32,
            has_channels_last: bool,
            down: WindowAxis,
            across: WindowAxis,
        }

        ConvolveParams {
            results: Results,
            input: Images,
            weights: Images,
            output: Images,
            /// The channels of a group.
            inputs: Divisor,
            outputs: Divisor,
            /// The last two axes that the terms of a sum run over.
            term_rows: Divisor,
            term_columns: Divisor,
            terms: u32,
            /// 2^lane_bits threads share a sum.
            lane_bits: u32,
            pass: Pass,
            /// Starts at null if there is none.
            bias: Images,
            has_relu: bool,
            has_gelu: bool,
        }

        PoolParams {
            results: Results,
            source: Images,
            /// Only the gradient of the largest reads them.
            winners: Images,
            gives: Gives,
            /// Whether a result has more terms than a plain running sum adds accurately.
            is_long: bool,
            /// What a sum is divided by, as a `Wide<T>`.
            divisor_bits: Bits,
        }
    }
    kernels {
        CONVOLVE<DType, ConvolveParams> = of_floats("convolve");
        POOL<DType, PoolParams> = of_floats("pool").occupancy(full_unless_double);
        POOL_GRAD<DType, PoolParams> = of_floats("pool_grad").occupancy(full_unless_double);
    }
}

const fn of_floats<P>(function: &'static str) -> Kernels<DType, P> {
    Kernels::new("conv/window.cuh", function, || types(DType::is_float))
}

fn full_unless_double(dtype: DType) -> Occupancy {
    if dtype == DType::F64 { Occupancy::Any } else { Occupancy::Full }
}
