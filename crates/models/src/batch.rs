//! Some pictures on their way into, or through, a model.

use std::ops::Range;

use burn::tensor::{Device, Int, Tensor, TensorData};
use purr_data::{Pixels, Shape, Values};
use purr_kernels::{ByteRows, is_gpu, is_tuned};

/// Pictures, which a layer takes in the form that suits it.
#[derive(Clone)]
pub struct Batch {
    pub(crate) form: Form,
    shape: Shape,
    /// Decides what dropout drops, so that a step can be repeated exactly.
    pub seed: u64,
    /// The same, where a GPU can read it in a replayed step.
    pub seed_on_device: Option<Tensor<1, Int>>,
}

#[derive(Clone)]
pub(crate) enum Form {
    /// Not yet widened to floats, which a dense layer can often do without.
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
                let bytes = ByteRows::new(bytes.clone(), rows, columns, divisor, device);
                match is_tuned(device) || is_gpu(device) {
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
        Self::of(form, pixels.shape)
    }

    fn of(form: Form, shape: Shape) -> Self {
        Self { form, shape, seed: 0, seed_on_device: None }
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
        Self::of(Form::Rows(rows), shape)
    }
}

impl From<Tensor<4>> for Batch {
    fn from(pictures: Tensor<4>) -> Self {
        let [_, height, width, channels] = pictures.dims();
        Self::of(Form::Pictures(pictures), Shape { height, width, channels })
    }
}
