//! Integer steps wrap when they are fused, as they do alone.

use cuarray::prelude::*;
use cuarray::testing::{Tolerance, compare, without_fusion};
use cuarray::{DynExpr, Op, Result, Scalar};

use crate::accuracy::Failures;
use crate::samples::cpu;

crate::tests! {
    Both: negations_wrap;
    Gpu: pairs_of_steps_wrap;
}

/// In whole packs, and with one use of each result: the compiler merges more there than in the other test's kernels.
fn negations_wrap(stream: &Stream) -> Result<()> {
    let (x, y) = (CuVector::full(stream, 64, i16::MIN)?, CuVector::full(stream, 64, 1u16)?);
    let z = CuVector::full(stream, 64, i32::MIN)?;
    let after_16_bits = [x.abs().greater(0).cast(), (-&x / 2).cast(), (-&y).cast::<u32>().cast()];
    let after_abs = [
        z.abs().greater(0).cast(),
        z.abs().cast(),
        z.abs().cast::<i64>().cast(),
        (z.abs() / 2).cast(),
        z.abs().maximum(1).cast::<f64>(),
    ];
    let results = after_16_bits.into_iter().chain(after_abs).map(|pair| pair.eval()?.get([63]));
    let expected = [0, -16384, 65535, 0, i32::MIN, i32::MIN, i32::MIN / 2, 1];
    assert_eq!(results.collect::<Result<Vec<_>>>()?, expected.map(f64::from));
    assert_eq!((x.abs().sum()?.item()?, z.abs().max()?.item()?), (-64 << 15, i32::MIN));
    Ok(())
}

/// Three vectors that hold every combination of a type's extremes, then the last as conditions and as powers.
fn extremes(stream: &Stream, dtype: DType) -> Result<Vec<DynTensor>> {
    let bits = 8 * dtype.size() as i64;
    let top = 1i64 << (bits - 1);
    let ends = [top, top + 1, top.wrapping_sub(1), top >> 1, -2, -1, 0, 1, 2, 3, bits - 1, bits];
    let vector = |(place, dtype): (u32, DType)| {
        let values: Vec<_> = (0..ends.len().pow(3)).map(|i| ends[i / ends.len().pow(place) % ends.len()]).collect();
        DynExpr::from(DynTensor::from(CuVector::from_slice(stream, &values)?)).cast(dtype).eval()
    };
    [(0, dtype), (1, dtype), (2, dtype), (2, DType::Bool), (2, DType::I32)].into_iter().map(vector).collect()
}

/// `first`, then each of `seconds` with that result as each of its operands.
fn pairs(inputs: &[DynTensor], first: Op, seconds: &[Op]) -> Result<Vec<DynTensor>> {
    let dtype = inputs[0].dtype();
    let operands = |op: Op, shift: usize| -> Vec<DynExpr> {
        let operand = |(place, of): (usize, DType)| match of {
            _ if of == dtype => &inputs[(place + shift) % 3],
            DType::Bool => &inputs[3],
            _ => &inputs[4],
        };
        op.operand_types(dtype).enumerate().map(operand).map(DynExpr::from).collect()
    };
    let value = DynExpr::apply(first, operands(first, 0));
    let mut outputs = [DType::Bool, DType::I32, DType::I64, DType::F32].map(|to| value.clone().cast(to)).to_vec();
    // A kernel has few outputs, so the results of one type share a hash. An odd factor loses no difference.
    let mut hash = value.clone();
    let factor = Scalar::from(0x9e37_79b9_7f4a_7c15u64).cast(dtype);
    for &second in seconds {
        for (place, _) in second.operand_types(dtype).enumerate().filter(|&(_, of)| of == dtype) {
            let mut operands = operands(second, 2);
            operands[place] = value.clone();
            match DynExpr::apply(second, operands) {
                pair if second.result_type(dtype) != dtype => outputs.push(pair),
                pair => hash = DynExpr::apply(Op::MulAdd, [hash, factor.into(), pair]),
            }
        }
    }
    outputs.push(hash);
    DynExpr::eval_all(outputs)
}

/// Each type and first step takes two kernels, as one cannot hold all the second steps.
fn pairs_of_steps_wrap(stream: &Stream) -> Result<()> {
    let check = |dtype: DType, first: Op, seconds: &[Op]| {
        let pairs = |inputs: &[DynTensor]| pairs(inputs, first, seconds);
        let (stream, on_cpu) = (stream.device().new_stream()?, pairs(&extremes(&cpu(), dtype)?)?);
        let inputs = extremes(&stream, dtype)?;
        let (fused, single) = (pairs(&inputs)?, without_fusion(|| pairs(&inputs))?);
        assert_eq!(stream.capture(|| pairs(&inputs).map(drop))?.0.steps(), 1, "the steps are fused");
        let references = single.into_iter().chain(on_cpu);
        fused
            .iter()
            .cycle()
            .zip(references)
            .try_for_each(|(fused, reference)| compare(fused, &reference, Tolerance::EXACT))
    };
    let ops = Vec::from_iter(Op::ALL.iter().copied().filter(|op| op.accepts(DType::I8)));
    let in_halves =
        |dtype, first| ops.chunks(ops.len().div_ceil(2)).try_for_each(|seconds| check(dtype, first, seconds));
    let firsts = ops.iter().filter(|op| op.result_type(DType::I8) == DType::I8);
    let integers = || DType::ALL.into_iter().filter(|dtype| dtype.is_integer());
    let cases = Vec::from_iter(firsts.flat_map(|&first| integers().map(move |dtype| (first, dtype))));
    Failures::of_all(stream, &cases, |_, &(first, dtype)| (in_halves(dtype, first), format!("{first:?} {dtype}")))
}
