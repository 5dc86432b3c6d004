//! A hash of a call's functions and scalars, by which a loop tells whether its body repeats itself.

use std::hash::{DefaultHasher, Hash};
use std::mem::discriminant;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Term;
use super::cache::Call;
use super::term::Kind;
use crate::primitives::map::Function;

/// The arrays are left out: the steps that use them declare those.
#[cold]
pub fn hash_call(call: Call, terms: &[&Term], digest: &mut DefaultHasher) {
    call.hash(digest);
    // An expression may be deeper than the stack.
    let (mut pending, mut seen) = (terms.to_vec(), FxHashMap::default());
    while let Some(term) = pending.pop() {
        discriminant(term).hash(digest);
        match term {
            Term::Scalar(value) => value.bytes().hash(digest),
            Term::Node(node) if let Some(number) = seen.get(&Arc::as_ptr(node)) => usize::hash(number, digest),
            Term::Node(node) => {
                seen.insert(Arc::as_ptr(node), seen.len());
                (discriminant(&node.kind), &node.shape[..]).hash(digest);
                match &node.kind {
                    Kind::Step(Function::Builtin(builtin)) => builtin.code().hash(digest),
                    Kind::Step(Function::Custom(custom)) => custom.digest.hash(digest),
                    Kind::Step(Function::Reduce(fold)) => (fold.reduction, fold.axes).hash(digest),
                    Kind::View(layout) => (layout.strides(), layout.offset()).hash(digest),
                    Kind::Join(axis) => axis.hash(digest),
                    Kind::Take(along) => along.axis.hash(digest),
                    Kind::Product(precision) => precision.hash(digest),
                    Kind::Broadcast | Kind::Indices => {}
                }
                pending.extend(&node.operands);
            }
            _ => {}
        }
    }
}
