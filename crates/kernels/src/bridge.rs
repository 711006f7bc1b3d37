//! The way between Burn's tensors and the kernels' memory, and into Burn's autodiff.

use std::fmt;

use burn::backend::autodiff::checkpoint::{base::Checkpointer, strategy::NoCheckpointing};
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops};
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, Flex};
use burn::tensor::{Shape, Tensor, TensorData};
use burn_flex::FlexTensor;

type Tracked<S> = FloatTensor<Autodiff<<S as Storage>::Backend>>;

/// Contiguous `f32` values that share their memory with a tensor of one backend.
pub trait Storage: Clone + Send + 'static {
    type Backend: Backend;

    fn contiguous(tensor: FloatTensor<Self::Backend>) -> Self;
    fn into_primitive(self) -> FloatTensor<Self::Backend>;

    /// Like [`Self::of`], but lets a kernel work in place.
    fn take<const D: usize>(tensor: Tensor<D>) -> Self;
    fn into_tensor<const D: usize>(self) -> Tensor<D>;

    fn node_of<const D: usize>(tensor: Tensor<D>) -> Option<Tracked<Self>>;
    fn from_node<const D: usize>(node: Tracked<Self>) -> Tensor<D>;

    fn of<const D: usize>(tensor: &Tensor<D>) -> Self {
        Self::take(tensor.clone())
    }
}

/// The half of [`Storage`] that reads the same for every backend, but that Burn's bounds keep from being generic.
macro_rules! tensor_conversions {
    () => {
        fn take<const D: usize>(tensor: Tensor<D>) -> Self {
            let primitive = tensor.without_autodiff().try_into_primitive::<Self::Backend>();
            Self::contiguous(primitive.expect("a kernel's tensors are all on its backend"))
        }

        fn into_tensor<const D: usize>(self) -> Tensor<D> {
            Tensor::from_primitive::<Self::Backend>(self.into_primitive())
        }

        fn node_of<const D: usize>(
            tensor: Tensor<D>,
        ) -> Option<FloatTensor<Autodiff<Self::Backend>>> {
            tensor.try_into_primitive::<Autodiff<Self::Backend>>().ok()
        }

        fn from_node<const D: usize>(node: FloatTensor<Autodiff<Self::Backend>>) -> Tensor<D> {
            Tensor::from_primitive::<Autodiff<Self::Backend>>(node)
        }
    };
}
#[cfg(feature = "wgpu")]
pub(crate) use tensor_conversions;

/// Values on the CPU.
#[derive(Clone)]
pub struct Array(FlexTensor);

impl Array {
    pub fn new(values: Vec<f32>, shape: impl Into<Shape>) -> Self {
        Self(FlexTensor::from_data(TensorData::new(values, shape)))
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
}

impl Storage for Array {
    type Backend = Flex;

    fn contiguous(tensor: FlexTensor) -> Self {
        match tensor.is_contiguous() {
            true => Self(tensor),
            false => Self(tensor.to_contiguous()),
        }
    }

    fn into_primitive(self) -> FlexTensor {
        self.0
    }

    tensor_conversions!();
}

/// An input's place in the autodiff graph, if it has one.
pub struct Parent<S: Storage>(Option<Tracked<S>>);

impl<S: Storage> Parent<S> {
    pub const CONSTANT: Self = Self(None);

    pub fn of<const D: usize>(tensor: &Tensor<D>) -> Self {
        Self(tensor.is_autodiff().then(|| S::node_of(tensor.clone())).flatten())
    }

    pub fn optional<const D: usize>(tensor: Option<&Tensor<D>>) -> Self {
        tensor.map_or(Self::CONSTANT, Self::of)
    }

    pub fn needs_gradient(&self) -> bool {
        self.0.as_ref().is_some_and(|tensor| tensor.is_tracked())
    }
}

/// Makes a kernel's output a tensor, and registers the kernel's backward pass with autodiff.
///
/// `backward` gets the gradient of the output and which parents need a gradient, and returns those.
pub fn register<S: Storage, const N: usize, const D: usize>(
    output: S,
    parents: [Parent<S>; N],
    backward: impl FnOnce(S, [bool; N]) -> [Option<S>; N] + Send + 'static,
) -> Tensor<D> {
    if parents.iter().all(|parent| parent.0.is_none()) {
        return output.into_tensor();
    }
    let output = output.into_primitive();
    // Autodiff wants a node for every parent, so constants and absent ones get an untracked one.
    let constant = || Tracked::<S>::new(output.clone());
    let nodes = parents.map(|parent| parent.0.unwrap_or_else(constant).node());
    let step = Step(Box::new(backward)).prepare::<NoCheckpointing>(nodes);
    S::from_node(step.compute_bound().stateless(output))
}

type BackwardPass<S, const N: usize> = dyn FnOnce(S, [bool; N]) -> [Option<S>; N] + Send;

struct Step<S, const N: usize>(Box<BackwardPass<S, N>>);

impl<S, const N: usize> fmt::Debug for Step<S, N> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Kernel")
    }
}

impl<S: Storage, const N: usize> Backward<S::Backend, N> for Step<S, N> {
    type State = ();

    fn backward(self, ops: Ops<(), N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let of_output = S::contiguous(gradients.consume::<S::Backend>(&ops.node));
        let needed = ops.parents.each_ref().map(Option::is_some);
        for (parent, gradient) in ops.parents.into_iter().zip(self.0(of_output, needed)) {
            if let (Some(parent), Some(gradient)) = (parent, gradient) {
                gradients.register::<S::Backend>(parent.id, gradient.into_primitive());
            }
        }
    }
}
