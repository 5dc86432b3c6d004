//! Matrix Market files.

use std::io::{Read, Write, repeat};

use cuarray::prelude::*;
use cuarray::sparse::MatrixMarket;
use cuarray::testing::{Tolerance, compare, without_fusion};
use cuarray::{DynExpr, ErrorKind, Result};
use flate2::write::GzEncoder;
use rand::RngExt;

use super::{DynCsr, fixtures};
use crate::assert_error;
use crate::samples::{Values, seeded, values};

crate::tests! {
    Both: files_read_as_in_scipy, written_files_come_back;
    Cpu: numbers_have_many_spellings, mistakes_name_their_cause_and_line, damage_is_never_a_panic, a_failed_save_keeps_the_old_file;
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The ways in which editors and tools save one text.
fn spellings(text: &str) -> [Vec<u8>; 6] {
    let (windows, (front, back)) = (format!("\u{feff}{}", text.replace('\n', "\r\n")), text.as_bytes().split_at(40));
    let commented = [text.replace('\n', "\n\n  \n % a comment\n").as_bytes(), b"\n% caf\xe9\n"].concat();
    let in_members = [gzipped(front), gzipped(back)].concat();
    [text.into(), text.trim_end().into(), gzipped(windows.as_bytes()), windows.into(), commented, in_members]
}

fn files_read_as_in_scipy(stream: &Stream) -> Result<()> {
    for (_, inputs, expected) in fixtures(stream, |call| call == "mmread")? {
        let text = String::from_utf8(inputs[0].to_bytes()?).unwrap();
        for file in spellings(&text) {
            let matrix = without_fusion(|| MatrixMarket::read(stream, &file[..]))?;
            assert_eq!(matches!(matrix, MatrixMarket::Dense(_)), text.contains("array"));
            let dense = without_fusion(|| matrix.into_dense())?.into_dyn();
            compare(&dense, &expected, Tolerance::EXACT)?;
        }
    }
    Ok(())
}

fn written_files_come_back(stream: &Stream) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    for (dtype, name) in DType::ALL[1..].iter().zip(["a.mtx", "a.mtx.gz"].iter().cycle()) {
        let (path, dense) = (folder.path().join(name), values(&mut seeded(1), *dtype, &[9, 7], Values::Wild)?);
        let dense = dense.to_device(stream)?;
        dense.t().save_matrix_market(&path)?;
        assert_eq!(std::fs::read(&path).unwrap().starts_with(b"%%"), *name == "a.mtx");
        let loaded = DynExpr::from(MatrixMarket::load(stream, &path)?.into_dense()?).cast(*dtype).eval()?;
        compare(&loaded, &dense.t(), Tolerance::EXACT)?;

        let (sparse, loaded) = without_fusion(|| -> Result<_> {
            let sparse = DynCsr::from_dense(&dense)?;
            sparse.save_matrix_market(&path)?;
            Ok((sparse, MatrixMarket::load(stream, &path)?.into_sparse()?))
        })?;
        assert!(loaded.offsets().equals(sparse.offsets())? && loaded.indices().equals(sparse.indices())?);
        let loaded = DynExpr::from(&loaded.values()).cast(*dtype).eval()?;
        compare(&loaded, &sparse.values().into_dyn(), Tolerance::EXACT)?;
    }
    Ok(())
}

fn numbers_have_many_spellings(stream: &Stream) -> Result<()> {
    let cases = [
        ("real", "1.5D+02", 150.0),
        ("real", "-.25d-1", -0.025),
        ("real", "0.15-100", 0.15e-100),
        ("real", "-1.+200", -1e200),
        ("real", "+3 % of a b c d e f", 3.0),
        ("integer", "-3.0", -3.0),
        ("unsigned-integer", "1.200000000000000e+01", 12.0),
    ];
    for (field, word, expected) in cases {
        let text = format!("%%MatrixMarket matrix coordinate {field} general\n1 1 1 %size\n1 1 {word}\n");
        let matrix = MatrixMarket::read(stream, text.as_bytes())?.into_sparse()?;
        assert_eq!(matrix.cast::<f64>()?.values().to_vec()?, [expected], "{word}");
    }
    Ok(())
}

fn mistakes_name_their_cause_and_line(stream: &Stream) -> Result<()> {
    let cases = [
        ("coordinate real\n1 1 0\n", "line 1", "symmetry"),
        ("sparse real general\n", "line 1", "coordinate or array"),
        ("coordinate quaternion general\n", "line 1", "\"quaternion\""),
        ("coordinate real upper\n", "line 1", "\"upper\""),
        ("array pattern general\n1 1\n", "line 1", "pattern"),
        ("coordinate real general\r1 1 1\r1 1 1\r", "line 1", "CR alone"),
        ("coordinate real general\n% only this\n", "line 2", "before the matrix's size"),
        ("coordinate real general\n2 2\n", "line 2", "entries"),
        ("coordinate real general\n-2 2 0\n", "line 2", "\"-2\" is not a number of rows"),
        ("coordinate real general\n2 3000000000 0\n", "line 2", "2^31 - 1"),
        ("coordinate real general\n2 2 3000000000\n", "line 2", "2^31 - 1"),
        ("coordinate real symmetric\n2 3 0\n", "line 2", "square"),
        ("coordinate real general\n2 2 2000000000\n1 1 1\n", "line 3", "after 1 of its 2000000000 entries"),
        ("array real general\n2000000000 2000000000\n1\n", "line 3", "ends after 1 of"),
        ("coordinate real general\n2 2 1\n1 1 1\n\n2 2 1\n", "line 5", "goes on"),
        ("coordinate real general\n2 2 1\n0 1 1\n", "line 3", "row 0 is not from 1 to 2"),
        ("coordinate real general\n2 2 1\n1 3 1\n", "line 3", "column 3 is not from 1 to 2"),
        ("coordinate real general\n2 2 1\n1.0 1 1\n", "line 3", "not an index"),
        ("coordinate real general\n2 2 1\n1 1\n", "line 3", "row, column, value"),
        ("coordinate real general\n2 2 1\n1 1 1 2\n", "line 3", "no more"),
        ("coordinate real general\n2 2 1\n1 1 1,5\n", "line 3", "\"1,5\" is not a number"),
        ("coordinate real general\n2 2 1\n1 1 1.5-2\n", "line 3", "\"1.5-2\" is not a number"),
        ("coordinate real general\n2 2 1\n1 1 % 1\n", "line 3", "no more"),
        ("coordinate integer general\n2 2 1\n1 1 9007199254740993.0\n", "line 3", "not an integer"),
        ("coordinate unsigned-integer general\n2 2 1\n1 1 -1.0\n", "line 3", "not an unsigned integer"),
        ("coordinate integer general\n2 2 1\n1 1 1.5\n", "line 3", "not an integer"),
        ("coordinate integer general\n2 2 1\n1 1 9223372036854775808\n", "line 3", "64 bits"),
        ("coordinate complex general\n2 2 1\n1 1 1\n", "line 3", "imaginary part"),
        ("array unsigned-integer skew-symmetric\n2 2\n5\n\n", "line 3", "no negative"),
    ];
    for (text, line, cause) in cases {
        assert_error!(MatrixMarket::read(stream, format!("%%MatrixMarket matrix {text}").as_bytes()), Io, line, cause);
    }
    let good = "%%MatrixMarket matrix array real general\n1 1\n1\n";
    let (archive, mut corrupt) = ([&[b'a'; 257][..], b"ustar"].concat(), gzipped(good.as_bytes()));
    *corrupt.iter_mut().nth_back(5).unwrap() ^= 1;
    let utf16 = Vec::from_iter(format!("\u{feff}{good}").encode_utf16().flat_map(u16::to_le_bytes));
    let others: [(&[u8], &str); 7] = [
        (b"", "not a Matrix Market file"),
        (b"1 1 1\n1 1 1\n", "not a Matrix Market file"),
        (b"%%MatrixMarket vector array real general\n", "\"vector\""),
        (b"BZh91AY", "bzip2"),
        (&gzipped(&archive), "tar archive"),
        (&corrupt, "gzip"),
        (&utf16, "UTF-16"),
    ];
    for (file, cause) in others {
        assert_error!(MatrixMarket::read(stream, file), Io, cause);
    }
    assert_error!(MatrixMarket::read(stream, good.as_bytes().chain(repeat(b'1'))), Io, "line 4", "megabyte");
    let folder = tempfile::tempdir().unwrap();
    assert_error!(MatrixMarket::load(stream, folder.path().join("missing.mtx")), Io, "missing.mtx");
    Ok(())
}

fn damage_is_never_a_panic(stream: &Stream) -> Result<()> {
    let (mut rng, mut refused) = (seeded(1), 0);
    for (_, inputs, _) in fixtures(stream, |call| call == "mmread")? {
        let file = inputs[0].to_bytes()?;
        for _ in 0..100 {
            let (mut file, place) = (file.clone(), rng.random_range(20..file.len()));
            file[place] = b"0123456789 \n-.e%\xff"[rng.random_range(0..17)];
            if let Err(error) = MatrixMarket::read(stream, &file[..]) {
                assert!(error.kind() == ErrorKind::Io && error.to_string().starts_with("line "), "{error}");
                refused += 1;
            }
        }
        let compressed = gzipped(&file);
        for len in 0..compressed.len() {
            assert_error!(MatrixMarket::read(stream, &compressed[..len]), Io);
        }
    }
    assert!(refused > 1000);
    Ok(())
}

fn a_failed_save_keeps_the_old_file(stream: &Stream) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.mtx");
    CuVector::from_slice(stream, &[0.5, 1e300])?.save_matrix_market(&path)?;
    assert_error!(CuTensor::<f32>::zeros(stream, [1, 1, 1])?.save_matrix_market(&path), Shape, "x.mtx", "[1, 1, 1]");
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "%%MatrixMarket matrix array real general\n2 1\n0.5\n1e300\n");
    Ok(())
}
