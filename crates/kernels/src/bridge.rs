//! The way between Burn's tensors and the kernels' slices, and into Burn's autodiff.

use std::fmt;

use burn::backend::autodiff::checkpoint::{base::Checkpointer, strategy::NoCheckpointing};
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops};
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Flex};
use burn::tensor::{Shape, Tensor, TensorData};
use burn_flex::FlexTensor;

/// Contiguous `f32` values that share their memory with a Flex tensor.
#[derive(Clone)]
pub struct Array(FlexTensor);

impl Array {
    pub fn new(values: Vec<f32>, shape: impl Into<Shape>) -> Self {
        Self(FlexTensor::from_data(TensorData::new(values, shape)))
    }

    pub fn of<const D: usize>(tensor: &Tensor<D>) -> Self {
        Self::take(tensor.clone())
    }

    /// Like [`Self::of`], but lets [`Self::values_mut`] work in place.
    pub fn take<const D: usize>(tensor: Tensor<D>) -> Self {
        let primitive = tensor.without_autodiff().try_into_primitive::<Flex>();
        Self::contiguous(primitive.expect("kernels run on Flex only"))
    }

    fn contiguous(tensor: FlexTensor) -> Self {
        match tensor.is_contiguous() {
            true => Self(tensor),
            false => Self(tensor.to_contiguous()),
        }
    }

    pub fn shape(&self) -> Shape {
        self.0.layout().shape().clone()
    }

    pub fn values(&self) -> &[f32] {
        self.0.as_slice().expect("arrays are contiguous f32")
    }

    /// Copies the values first if another tensor shares them.
    pub fn values_mut(&mut self) -> &mut [f32] {
        let start = self.0.layout().start_offset();
        let len = self.0.layout().num_elements();
        &mut self.0.storage_mut()[start..start + len]
    }

    pub fn into_tensor<const D: usize>(self) -> Tensor<D> {
        Tensor::from_primitive::<Flex>(self.0)
    }
}

/// An input's place in the autodiff graph, if it has one.
#[derive(Default)]
pub struct Parent(Option<FloatTensor<Autodiff<Flex>>>);

impl Parent {
    pub fn of<const D: usize>(tensor: &Tensor<D>) -> Self {
        let node = || tensor.clone().try_into_primitive::<Autodiff<Flex>>().ok();
        Self(tensor.is_autodiff().then(node).flatten())
    }

    pub fn optional<const D: usize>(tensor: Option<&Tensor<D>>) -> Self {
        tensor.map(Self::of).unwrap_or_default()
    }

    pub fn needs_gradient(&self) -> bool {
        self.0.as_ref().is_some_and(|tensor| tensor.is_tracked())
    }
}

/// Makes a kernel's output a tensor, and registers the kernel's backward pass with autodiff.
///
/// `backward` gets the gradient of the output and which parents need a gradient, and returns those.
pub fn register<const N: usize, const D: usize>(
    output: Array,
    parents: [Parent; N],
    backward: impl FnOnce(Array, [bool; N]) -> [Option<Array>; N] + Send + 'static,
) -> Tensor<D> {
    if parents.iter().all(|parent| parent.0.is_none()) {
        return output.into_tensor();
    }
    // Autodiff wants a node for every parent, so constants and absent ones get an untracked one.
    let constant = || FloatTensor::<Autodiff<Flex>>::new(output.0.clone());
    let nodes = parents.map(|parent| parent.0.unwrap_or_else(constant).node());
    let step = Step(Box::new(backward)).prepare::<NoCheckpointing>(nodes);
    Tensor::from_primitive::<Autodiff<Flex>>(step.compute_bound().stateless(output.0))
}

type BackwardPass<const N: usize> = dyn FnOnce(Array, [bool; N]) -> [Option<Array>; N] + Send;

struct Step<const N: usize>(Box<BackwardPass<N>>);

impl<const N: usize> fmt::Debug for Step<N> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Kernel")
    }
}

impl<const N: usize> Backward<Flex, N> for Step<N> {
    type State = ();

    fn backward(self, ops: Ops<(), N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let of_output = Array::contiguous(gradients.consume::<Flex>(&ops.node));
        let needed = ops.parents.each_ref().map(Option::is_some);
        for (parent, gradient) in ops.parents.into_iter().zip(self.0(of_output, needed)) {
            if let (Some(parent), Some(gradient)) = (parent, gradient) {
                gradients.register::<Flex>(parent.id, gradient.0);
            }
        }
    }
}
