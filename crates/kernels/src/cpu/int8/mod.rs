//! The matrix product in 8-bit integers, of which a CPU multiplies four times as many as floats.
//!
//! Weights are rounded once, with a scale for each output. Activations are rounded as they come, with
//! a scale and a zero for each group of values in a row, so no calibration data is needed. The sums
//! are exact, and so the same with every kind of instruction.

mod activations;
#[cfg(target_arch = "aarch64")]
mod arm;
mod levels;
mod loops;
mod weights;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::LazyLock;

pub use self::activations::Activations;
#[cfg(target_arch = "aarch64")]
use self::arm::kernels;
use self::loops::Factors;
pub use self::weights::PackedWeights;
#[cfg(target_arch = "x86_64")]
use self::x86::kernels;
use super::epilogue::CpuEpilogue;
use super::matrix::{Block, Matrix, MatrixMut};
use super::memory::{Scratch, arbitrary};
use super::threads::{even_ranges, in_parallel, shares_for};

/// The most rows in a tile, and the outputs in a panel of weights.
const ROWS: usize = 6;
const PANEL: usize = 64;
/// The products that one instruction adds to each sum.
pub const STEP: usize = 4;

#[derive(Clone, Copy)]
struct Kernel {
    /// Writes a block of a product. A kernel is only made where the CPU has its instructions.
    write: unsafe fn(&Factors, &mut Block),
    /// Whether it takes [`Activations::widened`].
    is_wide: bool,
}

static BEST: LazyLock<Option<Kernel>> = LazyLock::new(|| {
    let limit = std::env::var("PURR_SIMD").unwrap_or_default();
    let all = kernels();
    let first = all.iter().position(|(name, ..)| *name == limit).unwrap_or(0);
    all[first..].iter().find_map(|&(_, kernel)| kernel).filter(|_| limit != "baseline")
});

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn kernels() -> Vec<(&'static str, Option<Kernel>)> {
    Vec::new()
}

/// Whether this CPU has a kernel that is quicker than floats.
pub fn is_supported() -> bool {
    BEST.is_some()
}

/// The bytes of a block that stay in the second-level cache while the weights pass by.
const BLOCK_BYTES: usize = 320 << 10;

/// `activations x weights^T`, followed by an epilogue.
pub struct Product<'a> {
    activations: &'a Activations,
    widened: Option<Activations>,
    weights: &'a PackedWeights,
    /// The epilogue undoes the weights' scales along with its own.
    scales: Vec<f32>,
    epilogue: CpuEpilogue<'a>,
    kernel: Kernel,
}

impl<'a> Product<'a> {
    pub fn new(
        activations: &'a Activations,
        weights: &'a PackedWeights,
        epilogue: CpuEpilogue<'a>,
    ) -> Self {
        Self::by(
            BEST.expect("the caller asks whether int8 is supported"),
            activations,
            weights,
            epilogue,
        )
    }

    fn by(
        kernel: Kernel,
        activations: &'a Activations,
        weights: &'a PackedWeights,
        epilogue: CpuEpilogue<'a>,
    ) -> Self {
        assert_eq!(activations.dims[1], weights.dims()[1], "the weight does not fit the input");
        let mut scales = weights.scales().to_vec();
        for (scale, factor) in scales.iter_mut().zip(epilogue.scale.unwrap_or_default()) {
            *scale *= factor;
        }
        let widened = kernel.is_wide.then(|| activations.widened());
        Self { activations, widened, weights, scales, epilogue, kernel }
    }

    /// On all threads.
    pub fn floats(&self) -> Vec<f32> {
        let ([rows, depth], outputs) = (self.activations.dims, self.scales.len());
        let threads = self.shares();
        let column_ranges: Vec<_> = even_ranges(outputs, threads, PANEL).collect();
        let row_blocks = (rows * depth).div_ceil(BLOCK_BYTES).max(threads / column_ranges.len());
        let row_ranges: Vec<_> = even_ranges(rows, row_blocks, ROWS).collect();
        let mut result = arbitrary(rows * outputs);
        let blocks = MatrixMut::new(&mut result, outputs).into_blocks(&row_ranges, &column_ranges);
        in_parallel(blocks, |mut block| self.write(&mut block));
        result
    }

    /// Ready for the next product, a `group` at a time. The floats never leave the cache.
    pub fn rounded(&self, group: usize) -> Activations {
        let dims @ [rows, outputs] = [self.activations.dims[0], self.scales.len()];
        if !group.is_multiple_of(PANEL) {
            return Activations::of(Matrix::new(&self.floats(), outputs), group);
        }
        let parts = (rows * group * size_of::<f32>()).div_ceil(BLOCK_BYTES);
        let parts = parts.max(self.shares().div_ceil(outputs.div_ceil(group)));
        Activations::in_parts(dims, group, parts, |part| {
            let (rows, columns) = (part.rows.clone(), part.columns.clone());
            let dims @ [height, width] = [rows.len(), columns.len()];
            let mut floats = Scratch::new(height * width);
            self.write(&mut Block {
                rows,
                columns,
                target: MatrixMut::strided(&mut floats, dims, width),
            });
            part.round(Matrix::strided(&floats, dims, width));
        })
    }

    fn shares(&self) -> usize {
        let [rows, depth] = self.activations.dims;
        shares_for(rows.max(ROWS) * depth * self.scales.len() / STEP)
    }

    fn write(&self, block: &mut Block) {
        let epilogue = CpuEpilogue { scale: Some(&self.scales), ..self.epilogue };
        let activations = self.widened.as_ref().unwrap_or(self.activations);
        let factors = Factors { activations, weights: self.weights, epilogue };
        // SAFETY: the kernel is one that the CPU has.
        unsafe { (self.kernel.write)(&factors, block) }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn every_kernel_that_the_cpu_has_is_exact_even_at_the_extremes() {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        for case in 0..if is_supported() { 40 } else { 0 } {
            let [rows, depth, outputs] = [20, 500, 200].map(|most| rng.random_range(2..most));
            // Each group spans 0 to 254, so its bytes are these very numbers, and floats hold their sums.
            let group = 2 * STEP * rng.random_range(1..50);
            let depth = depth + usize::from(depth % group == 1);
            let mut level = |at: usize| match at % depth % group {
                0 => 0.0,
                1 => 254.0,
                _ => f32::from(if case < 2 { 254 } else { rng.random_range(0..=254u8) }),
            };
            let left: Vec<f32> = (0..rows * depth).map(&mut level).collect();
            let right: Vec<i8> =
                (0..outputs * depth).map(|_| [127, -128, rng.random()][case.min(2)]).collect();
            let sum = |at: usize| -> f32 {
                let (row, output) = (&left[at / outputs * depth..], &right[at % outputs * depth..]);
                row.iter()
                    .zip(&output[..depth])
                    .map(|(&value, &weight)| value * f32::from(weight))
                    .sum()
            };
            let expected: Vec<_> = (0..rows * outputs).map(sum).collect();

            let activations = Activations::of(Matrix::new(&left, depth), group);
            let weights = PackedWeights::new(&right, vec![1.0; outputs], group);
            for (name, kernel) in
                kernels().into_iter().filter_map(|(name, kernel)| Some((name, kernel?)))
            {
                let product = Product::by(kernel, &activations, &weights, CpuEpilogue::default());
                assert!(product.floats() == expected, "{name}");
            }
        }
    }
}
