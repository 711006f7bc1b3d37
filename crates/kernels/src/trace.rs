//! Tracing a model for export.
//!
//! Burn's capture device records operations instead of running them. Each one here is recorded
//! whole, not as its plain-Burn steps, so that an exporter can write the standard operator for it.

use burn::backend::DispatchDevice;
use burn::backend::capture::CaptureBackend;
use burn::backend::ir::{CustomOpIr, OperationIr, ScalarIr, TensorIr};
use burn::backend::tensor::FloatTensor;
use burn::tensor::{DType, Tensor};
use burn_router::{RouterClient, RouterTensor};

use crate::{Activation, Window};

pub type Traced = FloatTensor<CaptureBackend>;

/// Its inputs are those of the function of that name, with any bias last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Conv(Window),
    MaxPool(Window),
    GlobalAverage,
    Linear,
    LayerNorm { epsilon: f32 },
    Activation(Activation),
}

impl Operation {
    /// The one that a trace holds as `custom`.
    pub fn recorded_as(custom: &CustomOpIr) -> Option<Self> {
        let number = |index: usize| custom.scalars[index].elem::<f64>();
        let window = || {
            let [size, stride, padding] = [0, 1, 2].map(|index| number(index) as usize);
            Window { size, stride, padding }
        };
        Some(match custom.id.as_str() {
            "conv" => Self::Conv(window()),
            "max_pool" => Self::MaxPool(window()),
            "global_average" => Self::GlobalAverage,
            "linear" => Self::Linear,
            "layer_norm" => Self::LayerNorm { epsilon: number(0) as f32 },
            "activation" => Self::Activation(Activation::ALL[number(0) as usize]),
            _ => return None,
        })
    }

    /// Adds this to the trace, and gives its output, of these `dims`.
    pub(crate) fn record<const D: usize>(
        self,
        inputs: impl IntoIterator<Item = Traced>,
        dims: [usize; D],
    ) -> Tensor<D> {
        let sizes = |window: Window| [window.size, window.stride, window.padding].map(|n| n as f64);
        let (name, numbers) = match self {
            Self::Conv(window) => ("conv", sizes(window).to_vec()),
            Self::MaxPool(window) => ("max_pool", sizes(window).to_vec()),
            Self::GlobalAverage => ("global_average", vec![]),
            Self::Linear => ("linear", vec![]),
            Self::LayerNorm { epsilon } => ("layer_norm", vec![epsilon.into()]),
            Self::Activation(activation) => ("activation", vec![f64::from(activation as u8)]),
        };
        let inputs: Vec<_> = inputs.into_iter().collect();
        let client = inputs[0].client.clone();
        let inputs: Vec<_> = inputs.into_iter().map(RouterTensor::into_ir).collect();
        let output = TensorIr::uninit(client.create_empty_handle(), dims.into(), DType::F32);
        let scalars = numbers.into_iter().map(ScalarIr::Float).collect();
        let custom = CustomOpIr::with_scalars(name, &inputs, &[output], scalars);
        Tensor::from_primitive::<CaptureBackend>(
            client.register(OperationIr::Custom(custom)).remove(0),
        )
    }
}

pub(crate) fn is_traced<const D: usize>(tensor: &Tensor<D>) -> bool {
    matches!(tensor.device().as_dispatch(), DispatchDevice::Capture(_))
}

/// A tensor's handle in the trace that it is part of.
pub fn traced<const D: usize>(tensor: Tensor<D>) -> Traced {
    tensor.try_into_primitive::<CaptureBackend>().expect("a trace's tensors are all on its device")
}
