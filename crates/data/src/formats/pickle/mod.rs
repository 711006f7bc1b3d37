//! Python pickles of NumPy arrays, protocols 2 to 5.
//!
//! A pickle is a program for a small stack machine, and Python lets it call any function. Here
//! nothing is ever called: the few functions that NumPy's arrays name are recognised and imitated,
//! and any other name is refused.

mod calls;
mod collect;
mod function;
mod heap;
mod machine;

use std::io::BufRead;

use crate::array::Array;
use crate::error::Parsed;
use crate::limits;
use heap::{Heap, Object};

/// Reads every array. Several pickles in one file are read as a tuple.
pub(super) fn read(stream: &mut dyn BufRead) -> Parsed<Vec<Array>> {
    let mut heap = Heap::default();
    let mut roots = Vec::new();
    while !stream.fill_buf()?.is_empty() {
        roots.push(machine::run(stream, &mut heap)?);
        limits::check_container(0, roots.len())?;
    }
    let root = match roots[..] {
        [only] => only,
        _ => heap.add(Object::Tuple(roots))?,
    };
    collect::arrays(&heap, root)
}
