//! The passes that formulas with products come to on an H100.

use super::*;

fn plan(formula: impl Fn(&dyn Fn(&[usize]) -> Term) -> Term, dtype: DType) -> Vec<String> {
    let planner = Planner::new(cards()[3].1, Device::cpu(), []);
    let array = |shape: &[usize]| Term::array(&planner.array(shape, dtype).unwrap());
    formula(&array).evaluate("eval", &planner).unwrap();
    planner.finish(None).names().map(String::from).collect()
}

fn product(a: Term, b: Term) -> Term {
    Term::product("matmul", a, b).unwrap()
}

fn add(x: Term, y: Term) -> Term {
    Term::apply(Op::Add, [x, y])
}

fn times(factor: f64, x: Term) -> Term {
    Term::apply(Op::Mul, [Term::constant(factor, x.dtype().unwrap()), x])
}

#[test]
fn an_epilogue_adds_no_pass() {
    let sizes = [[30, 20, 10], [1 << 20, 16, 16], [4096, 64, 4096], [4096, 1024, 4096]];
    for (dtype, [rows, depth, columns]) in
        [DType::BF16, DType::F32, DType::I32].into_iter().flat_map(|d| sizes.map(|s| (d, s)))
    {
        let bare = plan(|array| product(array(&[rows, depth]), array(&[depth, columns])), dtype);
        let layer = |array: &dyn Fn(&[usize]) -> Term| {
            let scaled = product(times(2.0, array(&[rows, depth])), times(3.0, array(&[depth, columns])));
            let sum = Term::apply(Op::Sub, [times(5.0, array(&[rows, columns])), times(7.0, scaled)]);
            let sum = add(sum, array(&[columns]));
            if dtype.is_float() { Term::apply(Op::Maximum, [sum, Term::constant(0.0, dtype)]) } else { sum }
        };
        // A product that is split leaves a residual to a map.
        let maps = usize::from(bare.iter().any(|name| name.contains("split")));
        assert_eq!(plan(layer, dtype).len(), bare.len() + maps, "{dtype} {rows} {depth} {columns}");
        let biased = |array: &dyn Fn(&[usize]) -> Term| {
            add(product(array(&[rows, depth]), array(&[depth, columns])), array(&[columns]))
        };
        assert_eq!(plan(biased, dtype).len(), bare.len(), "{dtype} {rows} {depth} {columns}");
    }
}

#[test]
fn layers_have_no_map_between_them() {
    let network = |array: &dyn Fn(&[usize]) -> Term| {
        (0..3).fold(array(&[4096, 512]), |x, _| {
            let hidden = Term::apply(Op::Relu, [add(product(x.clone(), array(&[512, 2048])), array(&[2048]))]);
            add(x, add(product(hidden, array(&[2048, 512])), array(&[512])))
        })
    };
    assert_eq!(plan(network, DType::BF16), ["cuBLAS"; 6]);
}

#[test]
fn an_operand_that_is_also_the_residual_is_computed_once() {
    let block = |array: &dyn Fn(&[usize]) -> Term| {
        let x = add(array(&[4096, 512]), array(&[4096, 512]));
        add(product(x.clone(), array(&[512, 512])), x)
    };
    assert_eq!(plan(block, DType::BF16).len(), 2);
}

#[test]
fn other_steps_are_one_map_that_is_named_for_them() {
    let layer = |array: &dyn Fn(&[usize]) -> Term| {
        Term::apply(Op::Gelu, [add(product(array(&[4096, 512]), array(&[512, 2048])), array(&[2048]))])
    };
    assert_eq!(plan(layer, DType::BF16), ["cuBLAS", "cuarray_map_flat_bf16_add_gelu"]);
}

#[test]
fn a_factor_copies_no_matrix() {
    // A copy of the matrix would not fit on the card.
    let planner = Planner::new(cards()[3].1, Device::cpu(), []);
    let [element, vector] = [&[1, 1][..], &[1 << 18]].map(|shape| planner.array(shape, DType::F32).unwrap());
    let matrix = Term::array(&element.broadcast(&[1 << 18, 1 << 18]).unwrap());
    let scaled = Term::apply(Op::Mul, [Term::constant(2.0, DType::F32), matrix]);
    product(scaled, Term::array(&vector)).evaluate("eval", &planner).unwrap();
}

#[test]
fn a_reduced_shallow_product_is_never_stored() {
    for (name, card) in cards() {
        // The scores would not fit on the card.
        let planner = Planner::new(card, Device::cpu(), []);
        let array = |shape: &[usize]| Term::array(&planner.array(shape, DType::F32).unwrap());
        let scores = add(times(2.0, product(array(&[1 << 22, 32]), array(&[32, 6000]))), array(&[6000]));
        let nearest = reduce::reduce(&planner, &scores, Reduction::ArgMax, Some(&[1]));
        nearest.unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

#[test]
fn operands_that_must_be_copied_are_copied_in_pieces() {
    for (name, card) in cards() {
        for [batch, rows, depth, columns] in [[1, 1024, 400_000, 1024], [600, 1024, 1024, 64], [1, 64, 4096, 300_000]] {
            let planner = Planner::new(card, Device::cpu(), []);
            let counts = planner.array(&[batch, 1, 1], DType::F32).unwrap();
            let [a, b] = [[batch, rows, depth], [batch, depth, columns]].map(|shape| counts.broadcast(&shape).unwrap());
            let result = product(Term::array(&a), Term::array(&b)).evaluate("eval", &planner).unwrap();
            let bytes = planner.finish(Some(result)).scratch_bytes;
            assert!(bytes <= 1200 << 20, "{name} takes {bytes} bytes for {batch} of {rows} by {depth} by {columns}");
        }
    }
}

#[test]
fn a_matrix_is_split_once_for_its_product_with_its_transpose() {
    let gram = |array: &dyn Fn(&[usize]) -> Term| {
        let a = array(&[4096, 4096]);
        product(a.viewed(|layout| layout.swap_axes(0, 1)).unwrap(), a)
    };
    let names = plan(gram, DType::F32);
    assert_eq!(names.iter().filter(|name| name.ends_with("kernel_split")).count(), 1, "{names:?}");
    assert!(names[names.len() - 1].contains("mirror"), "{names:?}");
}

#[test]
fn symmetric_and_widening_products_stay_in_bounds() {
    let types = [[DType::F32; 2], [DType::C32; 2], [DType::F64; 2], [DType::BF16, DType::F32], [DType::I8, DType::I32]];
    let shapes = [[1, 255, 900_000], [1, 256, 900_001], [3, 4097, 513], [1, 30_001, 7000], [1, 3, 5], [70, 600, 700]];
    for ((name, card), [narrow, wide]) in cards().into_iter().flat_map(|card| types.map(|types| (card, types))) {
        for shape in shapes {
            let planner = Planner::new(card, Device::cpu(), []);
            let a = Term::array(&planner.array(&shape, narrow).unwrap());
            let turned = a.viewed(|layout| layout.swap_axes(1, 2)).unwrap();
            let outcome = product(a.cast(wide), turned.cast(wide)).evaluate("eval", &planner);
            outcome.unwrap_or_else(|error| panic!("{name}, {narrow} {shape:?}: {error}"));
        }
    }
}

/// Its chunks' sums are wider than its operands, though it does not widen.
#[test]
fn a_deep_product_of_narrow_integers_has_a_kernel() {
    for dtype in [DType::I8, DType::I16, DType::U16] {
        let names = plan(|array| product(array(&[3, 900_000]), array(&[900_000, 2])), dtype);
        assert!(names.len() > 1 && names[0].contains("product_thin_share_u"), "{names:?}");
    }
}

#[test]
fn a_brief_product_is_one_launch_of_ours() {
    for dtype in [DType::F16, DType::BF16, DType::F32, DType::F64, DType::C32, DType::C64] {
        for [rows, depth, columns] in [[97, 61, 150], [3001, 45, 19], [20, 700, 70]] {
            let names = plan(|array| product(array(&[rows, depth]), array(&[depth, columns])), dtype);
            assert!(matches!(&names[..], [name] if name.contains("staged")), "{dtype} {rows}: {names:?}");
        }
        let outer = plan(|array| product(array(&[700, 1]), array(&[1, 900])), dtype);
        assert!(matches!(&outer[..], [name] if name.contains("map")), "{dtype}: {outer:?}");
    }
}

#[test]
fn brief_products_stay_in_bounds() {
    let sizes = [1, 2, 7, 16, 33, 250, 1001, 4096, 49_999];
    let types = [DType::BF16, DType::F32, DType::F64, DType::C32, DType::C64];
    for number in 0..sizes.len().pow(3) * 4 {
        let [rows, depth, columns] = [0, 1, 2].map(|axis| sizes[number / 4 / sizes.len().pow(axis) % sizes.len()]);
        let formula = |array: &dyn Fn(&[usize]) -> Term| {
            let matrix = |rows, columns, is_turned| match is_turned {
                true => array(&[columns, rows]).viewed(|layout| layout.swap_axes(0, 1)).unwrap(),
                false => array(&[rows, columns]),
            };
            product(matrix(rows, depth, number & 1 == 1), matrix(depth, columns, number & 2 == 2))
        };
        if rows * depth * columns < 1 << 30 {
            assert!(!plan(formula, types[number % types.len()]).is_empty());
        }
    }
}
