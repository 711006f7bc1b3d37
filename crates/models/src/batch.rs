//! Some pictures on their way into, or through, a model.

use std::ops::Range;

use burn::tensor::{Device, Tensor, TensorData};
use purr_kernels::{ByteRows, StepContext, is_gpu, is_tuned};
use purr_pictures::{Pixels, Shape, Values};

/// Pictures, which a layer takes in the form that suits it.
#[derive(Clone)]
pub struct Batch {
    pub(crate) form: Form,
    shape: Shape,
    /// Set by the training loop, for dropout and batch norm.
    pub step: StepContext,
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
        let vectors = Self::of_vectors(&pixels.values, pixels.shape.len(), rows, divisor, device);
        Self { shape: pixels.shape, ..vectors }
    }

    /// The same, for a table of `columns` values a row, which are no pictures.
    pub fn of_vectors(
        values: &Values,
        columns: usize,
        rows: Range<usize>,
        divisor: f32,
        device: &Device,
    ) -> Self {
        let form = match values {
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
        Self::of(form, Shape::flat(columns))
    }

    fn of(form: Form, shape: Shape) -> Self {
        Self { form, shape, step: StepContext::default() }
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
        let shape = Shape::flat(rows.dims()[1]);
        Self::of(Form::Rows(rows), shape)
    }
}

impl From<Tensor<4>> for Batch {
    fn from(pictures: Tensor<4>) -> Self {
        let [_, height, width, channels] = pictures.dims();
        Self::of(Form::Pictures(pictures), Shape { height, width, channels })
    }
}
