//! Results against the values that `tests/fixtures/generate.py` took from NumPy.

use std::collections::HashMap;

use cuarray::prelude::*;
use cuarray::{Op, Result};

use crate::accuracy::{Failures, check};
use crate::operation::{dtype_named, run};

crate::tests! {
    Both: operations_match, printing_matches;
    Cpu: type_spellings_match, the_fixtures_cover_the_table;
}

/// Lines are `name = array`, which defines an input, or `operation input... -> array`.
const CASES: &str = include_str!("../fixtures/numpy.txt");

/// Reads `dtype:shape:hex`.
fn array(stream: &Stream, text: &str) -> Result<DynTensor> {
    let [dtype, shape, hex] = text.split(':').collect::<Vec<_>>()[..] else { panic!("{text} is no array") };
    let bytes: Vec<u8> = (0..hex.len()).step_by(2).flat_map(|i| u8::from_str_radix(&hex[i..i + 2], 16)).collect();
    DynTensor::from_bytes(
        stream,
        &shape.split(',').flat_map(str::parse).collect::<Vec<_>>(),
        dtype_named(dtype),
        &bytes,
    )
}

/// Each operation of a fixture, with its inputs and its result.
pub fn cases<'a>(stream: &Stream, text: &'a str) -> impl Iterator<Item = Result<(&'a str, Vec<DynTensor>, DynTensor)>> {
    let named: HashMap<_, _> = text.lines().filter_map(|line| line.split_once(" = ")).collect();
    text.lines().filter_map(|line| line.split_once(" -> ")).map(move |(call, expected)| {
        let words: Vec<_> = call.split(' ').collect();
        let inputs = words[1..].iter().map(|name| array(stream, named[name])).collect::<Result<_>>()?;
        Ok((words[0], inputs, array(stream, expected)?))
    })
}

fn operations_match(stream: &Stream) -> Result<()> {
    Failures::of_all(stream, &cases(stream, CASES).collect::<Result<Vec<_>>>()?, |_, (call, inputs, expected)| {
        let outcome = run(call, inputs).and_then(|actual| check(call, inputs, &actual, expected));
        (outcome, format!("{call} {}", inputs[0].dtype()))
    })
}

fn printing_matches(stream: &Stream) -> Result<()> {
    for case in include_str!("../fixtures/printing.txt").split("\n---\n") {
        let (values, expected) = case.split_once('\n').expect("an array and its text");
        assert_eq!(array(stream, values)?.to_string(), expected.trim_end());
    }
    let (long, half) = (CuScalar::new(stream, 123456789.125)?, CuScalar::new(stream, bf16::from_f32(608.0))?);
    assert_eq!(format!("{long:.1} {:.17} {half}", long.reshape([1])?), "123456789.1 [1.23456789125e+08] 608.0");
    let huge = CuVector::arange(stream, 0, 8, 1)?;
    let shown = format!("{:?}", huge.broadcast([1 << 40, 8])?);
    assert!(
        shown.starts_with("array([[0, 1, 2, ..., 5, 6, 7],\n       [0, 1") && shown.contains("dtype=i32"),
        "{shown}"
    );
    Ok(())
}

fn type_spellings_match(stream: &Stream) -> Result<()> {
    for line in include_str!("../fixtures/spellings.txt").lines() {
        let [spelling, name, order] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line} is no spelling") };
        let (dtype, header) =
            (dtype_named(name), format!("{{'descr': '{spelling}', 'fortran_order': False, 'shape': (1,), }}\n"));
        let mut bytes: Vec<u8> = (1..=dtype.size() as u8).collect();
        let file = [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &bytes].concat();
        let array = DynTensor::read_npy(stream, &file[..])?;
        if order == ">" {
            bytes.chunks_mut(dtype.real().size()).for_each(<[u8]>::reverse);
        }
        assert_eq!((array.dtype(), array.to_bytes()?), (dtype, bytes), "{spelling}");
    }
    Ok(())
}

fn the_fixtures_cover_the_table(_: &Stream) -> Result<()> {
    for op in Op::ALL {
        let lines = CASES.lines().chain(crate::extremes::FUNCTIONS.lines());
        let cases = lines.filter(|line| line.starts_with(&format!("{} ", op.name()))).count();
        assert!(cases >= DType::ALL.into_iter().filter(|&dtype| op.accepts(dtype)).count(), "{op:?}");
    }
    Ok(())
}
