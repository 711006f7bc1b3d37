//! Seeded property tests of a kernel against plain Burn, forward and backward.

use std::cell::RefCell;
use std::rc::Rc;

use burn::tensor::{Device, Shape, Tensor, TensorData};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::{Activation, Epilogue, Window};

/// On the CPU or, in a build for one, on a GPU. There fewer will do, since each may compile kernels.
pub fn for_many_cases(count: u64, check: impl Fn(&mut Case)) {
    #[cfg(feature = "wgpu")]
    for_cases_on_gpu(count.div_ceil(3), check);
    #[cfg(not(feature = "wgpu"))]
    for_cases(count, Device::flex(), check);
}

#[cfg(feature = "wgpu")]
pub fn for_cases_on_gpu(count: u64, check: impl Fn(&mut Case)) {
    for_cases(count, gpu(), check);
}

/// The best adapter, be it only a software one.
#[cfg(feature = "wgpu")]
pub fn gpu() -> Device {
    crate::gpu::adapters().first().expect("these tests need a Vulkan driver").open().unwrap()
}

fn for_cases(count: u64, device: Device, check: impl Fn(&mut Case)) {
    for seed in 0..count {
        // Shown only if the test fails, where the last line names the case.
        println!("seed {seed}");
        let (rng, device) = (ChaCha8Rng::seed_from_u64(seed), device.clone());
        check(&mut Case { rng, device, leaves: Vec::new() });
    }
}

pub struct Case {
    pub rng: ChaCha8Rng,
    /// Where the tuned version runs. The plain one always runs on the CPU.
    pub device: Device,
    leaves: Vec<Rc<RefCell<Tensor<1>>>>,
}

/// A random input, which [`Case::compare`] turns into a leaf of the autodiff graph.
pub struct Leaf<const D: usize>(Rc<RefCell<Tensor<1>>>, [usize; D]);

impl<const D: usize> Leaf<D> {
    pub fn get(&self) -> Tensor<D> {
        self.0.borrow().clone().reshape(self.1)
    }
}

pub struct RandomEpilogue<const D: usize> {
    scale: Option<Leaf<1>>,
    bias: Option<Leaf<1>>,
    shortcut: Option<Leaf<D>>,
    activation: Activation,
}

impl<const D: usize> RandomEpilogue<D> {
    pub fn get(&self) -> Epilogue<D> {
        Epilogue {
            scale: self.scale.as_ref().map(Leaf::get),
            bias: self.bias.as_ref().map(Leaf::get),
            shortcut: self.shortcut.as_ref().map(Leaf::get),
            activation: self.activation,
        }
    }
}

impl Case {
    /// From 1 to `most`, with small sizes as likely as large ones.
    pub fn size(&mut self, most: usize) -> usize {
        ((most + 1) as f64).powf(self.rng.random::<f64>().sqrt()) as usize
    }

    pub fn pick<T: Copy, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[self.rng.random_range(0..N)]
    }

    pub fn window(&mut self) -> Window {
        let (size, stride) = (self.pick([1, 3, 5, 7]), self.pick([1, 2]));
        self.pick([
            Window::same(size, stride),
            Window::tiling(size),
            Window { size, stride, padding: 0 },
        ])
    }

    pub fn pictures_for(&mut self, window: Window, channels: usize) -> [usize; 4] {
        let spare = window.size - 2 * window.padding - 1;
        [self.size(5), spare + self.size(22), spare + self.size(22), channels]
    }

    pub fn activation(&mut self) -> Activation {
        use Activation::*;
        self.pick([None, None, Relu, Relu, HardSigmoid, HardSwish, Gelu, GeluTanh])
    }

    pub fn tensor<const D: usize>(&mut self, dims: [usize; D]) -> Leaf<D> {
        self.leaf(dims, 1.0)
    }

    /// Scaled so that its sums stay near 1.
    pub fn weight<const D: usize>(&mut self, dims: [usize; D]) -> Leaf<D> {
        self.leaf(dims, 4.0 / (dims[1..].iter().product::<usize>() as f32).sqrt())
    }

    pub fn epilogue<const D: usize>(&mut self, dims: [usize; D]) -> RandomEpilogue<D> {
        let [scale, bias] =
            [(); 2].map(|()| self.pick([true, false]).then(|| self.tensor([dims[D - 1]])));
        let shortcut = self.pick([true, false]).then(|| self.tensor(dims));
        RandomEpilogue { scale, bias, shortcut, activation: self.activation() }
    }

    /// With a scale and a bias for certain.
    pub fn whole_epilogue<const D: usize>(&mut self, dims: [usize; D]) -> RandomEpilogue<D> {
        let [scale, bias] = [(); 2].map(|()| Some(self.tensor([dims[D - 1]])));
        RandomEpilogue { scale, bias, ..self.epilogue(dims) }
    }

    /// Checks that `run` gives the same for both versions: without autodiff, with it, and backward.
    pub fn compare<V: Copy, const D: usize>(
        &mut self,
        versions: [V; 2],
        run: impl Fn(V) -> Tensor<D>,
    ) {
        let [tuned, plain] =
            self.run_both(versions, &run).map(|output| output.to_device(&Device::flex()));
        // A value within rounding of a kink in its activation may rightly take either slope, so
        // those get no gradient.
        let [low, high] = [0.0f32, 1.0].map(|kink| {
            let near = |output: &Tensor<D>| (output.clone() - kink).abs().lower_elem(1e-3).float();
            let differs = tuned.clone().not_equal(plain.clone()).float();
            -(near(&tuned) * near(&plain) * differs) + 1.0
        });
        let weights = self.random(plain.shape(), 1.0).reshape(plain.dims()) * low * high;
        assert_close(tuned, plain, "the output");

        let [tuned, plain] = self.run_both(versions, |version| {
            for leaf in &self.leaves {
                leaf.replace_with(|leaf| {
                    Tensor::from_inner(leaf.clone().without_autodiff()).require_grad()
                });
            }
            let output = run(version);
            let gradients = (output.clone()
                * weights.clone().to_device(&output.device().without_autodiff()))
            .sum()
            .backward();
            (
                output,
                self.leaves.iter().map(|leaf| leaf.borrow().grad(&gradients)).collect::<Vec<_>>(),
            )
        });
        assert_close(tuned.0, plain.0, "the output under autodiff");
        for (index, gradients) in tuned.1.into_iter().zip(plain.1).enumerate() {
            match gradients {
                (Some(tuned), Some(plain)) => {
                    assert_close(tuned, plain, &format!("gradient {index}"))
                }
                (tuned, plain) => assert_eq!(tuned.is_some(), plain.is_some(), "gradient {index}"),
            }
        }
    }

    /// Each version with the random inputs on its device.
    pub fn run_both<V, T>(&self, [tuned, plain]: [V; 2], run: impl Fn(V) -> T) -> [T; 2] {
        [(tuned, &self.device), (plain, &Device::flex())].map(|(version, device)| {
            for leaf in &self.leaves {
                leaf.replace_with(|leaf| leaf.clone().without_autodiff().to_device(device));
            }
            run(version)
        })
    }

    fn leaf<const D: usize>(&mut self, dims: [usize; D], size: f32) -> Leaf<D> {
        let leaf = Rc::new(RefCell::new(self.random(dims.into(), size)));
        self.leaves.push(leaf.clone());
        Leaf(leaf, dims)
    }

    fn random(&mut self, shape: Shape, size: f32) -> Tensor<1> {
        let values: Vec<f32> =
            (0..shape.num_elements()).map(|_| self.rng.random_range(-size..size)).collect();
        Tensor::from_data(TensorData::new(values, [shape.num_elements()]), &Device::flex())
    }
}

pub fn assert_close<const D: usize>(found: Tensor<D>, expected: Tensor<D>, what: &str) {
    assert_eq!(found.dims(), expected.dims(), "{what}");
    let dims = found.dims();
    let [found, expected] =
        [found, expected].map(|tensor| tensor.into_data().iter::<f32>().collect::<Vec<_>>());
    let tolerance = 2e-4 * expected.iter().fold(0.05, |largest, value| value.abs().max(largest));
    for (index, (found, expected)) in found.into_iter().zip(expected).enumerate() {
        assert!(
            (found - expected).abs() <= tolerance,
            "{what} {dims:?}, value {index}: {found}, not {expected}"
        );
    }
}

#[cfg(not(feature = "wgpu"))]
#[test]
fn narrower_vectors_and_more_threads_pass_every_test_too() {
    for (level, threads) in [("avx2", "3"), ("baseline", "7")] {
        let mut tests = std::process::Command::new(std::env::current_exe().unwrap());
        tests
            .args(["--skip", "narrower_vectors"])
            .env("PURR_SIMD", level)
            .env("RAYON_NUM_THREADS", threads);
        let output = tests.output().unwrap();
        assert!(output.status.success(), "{level}: {}", String::from_utf8_lossy(&output.stdout));
    }
}
