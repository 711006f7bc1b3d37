//! Some pictures on their way into, or through, a model.

use std::ops::Range;

use burn::tensor::{Device, Tensor, TensorData};
use purr_data::{Pixels, Shape, Values};
use purr_kernels::{ByteRows, is_tuned};

/// Pictures, which a layer takes in the form that suits it.
#[derive(Clone)]
pub struct Batch {
    pub(crate) form: Form,
    shape: Shape,
    /// Decides what dropout drops, so that a step can be repeated exactly.
    pub seed: u64,
}

#[derive(Clone)]
pub(crate) enum Form {
    /// Not yet widened to floats, which a dense layer on the CPU never needs.
    Bytes(ByteRows, Device),
    Rows(Tensor<2>),
    Pictures(Tensor<4>),
}

impl Batch {
    /// These rows of `pixels`, each value over `divisor`.
    pub fn new(pixels: &Pixels, rows: Range<usize>, divisor: f32, device: &Device) -> Self {
        let columns = pixels.shape.len();
        let form = match &pixels.values {
            Values::Bytes(bytes) => {
                let bytes = ByteRows { bytes: bytes.clone(), rows, columns, divisor };
                match is_tuned(device) {
                    true => Form::Bytes(bytes, device.clone()),
                    false => Form::Rows(bytes.to_tensor(device)),
                }
            }
            Values::Floats(floats) => {
                let values = floats[rows.start * columns..rows.end * columns]
                    .iter()
                    .map(|value| value * divisor.recip());
                Form::Rows(Tensor::from_data(
                    TensorData::new(values.collect(), [rows.len(), columns]),
                    device,
                ))
            }
        };
        Self { form, shape: pixels.shape, seed: 0 }
    }

    /// `[batch, height * width * channels]`
    pub fn rows(self) -> Tensor<2> {
        match self.form {
            Form::Bytes(bytes, device) => bytes.to_tensor(&device),
            Form::Rows(rows) => rows,
            Form::Pictures(pictures) => pictures.flatten(1, 3),
        }
    }

    /// `[batch, height, width, channels]`
    pub fn pictures(self) -> Tensor<4> {
        if let Form::Pictures(pictures) = self.form {
            return pictures;
        }
        let Shape { height, width, channels } = self.shape;
        let rows = self.rows();
        let [batch, _] = rows.dims();
        rows.reshape([batch, height, width, channels])
    }
}

impl From<Tensor<2>> for Batch {
    fn from(rows: Tensor<2>) -> Self {
        let shape = Shape { height: 1, width: 1, channels: rows.dims()[1] };
        Self { form: Form::Rows(rows), shape, seed: 0 }
    }
}

impl From<Tensor<4>> for Batch {
    fn from(pictures: Tensor<4>) -> Self {
        let [_, height, width, channels] = pictures.dims();
        Self { form: Form::Pictures(pictures), shape: Shape { height, width, channels }, seed: 0 }
    }
}
