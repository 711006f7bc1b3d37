//! Keeping what was worked out from weights, for as long as they stay the same.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use burn::tensor::Tensor;

use crate::bridge::{Array, Storage};
use crate::{autocast, is_tuned};

/// The last result of a function of tensors. Clones share it.
#[derive(Clone)]
pub struct Memo<T>(Arc<Mutex<Option<Entry<T>>>>);

struct Entry<T> {
    /// While these share a tensor's memory, any change to it makes a copy. So equal addresses mean equal values.
    sources: Vec<Array>,
    in_bf16: bool,
    result: T,
}

impl<T: Clone> Memo<T> {
    /// `make(sources)`. It is remembered on the CPU only, and never under autodiff.
    pub fn of<const D: usize, const N: usize>(
        &self,
        sources: [Tensor<D>; N],
        make: impl FnOnce([Tensor<D>; N]) -> T,
    ) -> T {
        if sources.iter().any(|source| source.is_autodiff() || !is_tuned(&source.device())) {
            return make(sources);
        }
        let (arrays, in_bf16) = (sources.each_ref().map(Array::of), autocast::is_on());
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_same = |(kept, new): (&Array, &Array)| std::ptr::eq(kept.values(), new.values());
        if let Some(entry) = &*lock()
            && entry.in_bf16 == in_bf16
            && entry.sources.iter().zip(&arrays).all(is_same)
        {
            return entry.result.clone();
        }
        // Without the lock: a thread that waits for parallel work may meet the same layer again.
        let result = make(sources);
        *lock() = Some(Entry { sources: arrays.into(), in_bf16, result: result.clone() });
        result
    }
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> fmt::Debug for Memo<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Memo")
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use burn::tensor::Device;

    use super::*;

    #[test]
    fn works_again_only_when_a_tensor_has_changed_even_in_place() {
        let (memo, calls) = (Memo::default(), Cell::new(0));
        let sum = |tensor: &Tensor<1>| {
            memo.of([tensor.clone()], |[tensor]| {
                calls.update(|calls| calls + 1);
                tensor.sum().into_scalar::<f32>()
            })
        };
        let mut tensor = Tensor::ones([3], &Device::flex());
        for round in 1..5 {
            assert_eq!([sum(&tensor), sum(&tensor)], [3.0 * round as f32; 2]);
            assert_eq!(calls.get(), round);
            tensor = tensor + 1.0;
        }
        assert_eq!(sum(&tensor.clone().narrow(0, 0, 2)), 10.0);
        assert_eq!((sum(&tensor), autocast(true, || sum(&tensor)), calls.get()), (15.0, 15.0, 7));
    }
}
