//! Where in a picture a model found its answer.
//!
//! The gradient of the answer says how much a change in each pixel would matter. Times the pixel's
//! difference from a blurred picture, it says what the answer would lose with that place's detail.

use burn::tensor::Tensor;
use purr_pictures::{Filter, Framing, Pictures, Pixels, Preparation, Scale, Shape, Values};

use crate::{Batch, Classifier, Error, Model, Result, read_values};

/// The sides of the grid over which gains and losses cancel, and of the coarser one that is shown.
const FINE_SIDE: usize = 20;
const SIDE: usize = 12;

/// A square grid that covers the picture as the model saw it.
#[derive(Clone, Debug, PartialEq)]
pub struct HeatMap {
    /// Row by row, from 0 to 1.
    pub cells: Vec<f32>,
}

impl HeatMap {
    /// The centre of the hottest cell, as shares of the width and the height.
    pub fn peak(&self) -> [f32; 2] {
        let cell = crate::likeliest(&self.cells);
        [cell % SIDE, cell / SIDE].map(|place| (place as f32 + 0.5) / SIDE as f32)
    }
}

impl Classifier {
    /// For the first of these prepared `pixels`, and the answer `class`.
    pub fn heat_map(&self, pixels: &Pixels, class: usize) -> Result<HeatMap> {
        self.check_shape(pixels)?;
        let (device, divisor) = (self.device().autodiff(), self.preparation().scale.divisor());
        let picture = Batch::new(pixels, 0..1, divisor, &device).pictures().detach().require_grad();
        let logits = self.network().logits(picture.clone().into());
        let lead = match logits.dims() {
            [_, 1] => logits.sum(),
            _ if self.network().head.is_multi_label() => logits.narrow(1, class, 1).sum(),
            _ => logits.clone().narrow(1, class, 1).sum() - logits.mean(),
        };
        let gradient: Option<Tensor<4>> = picture.grad(&lead.backward());
        let gradient = gradient.ok_or_else(|| Error::Device("it gave no gradient".into()))?;
        let (gradient, values) = (read_values(gradient)?, read_values(picture)?);

        let (shape, square) =
            (pixels.shape, |side, channels| Shape { height: side, width: side, channels });
        let coarse = square(SIDE.min(shape.width / 2).max(2), shape.channels);
        let blurred = resized(resized(values.clone(), shape, coarse)?, coarse, shape)?;
        let owed: Vec<_> =
            (0..values.len()).map(|at| gradient[at] * (values[at] - blurred[at])).collect();
        let owed = owed.chunks(shape.channels).map(|pixel| pixel.iter().sum()).collect();
        let mut fine = resized(owed, Shape { channels: 1, ..shape }, square(FINE_SIDE, 1))?;
        fine.iter_mut().for_each(|cell| *cell = cell.abs());
        let mut cells = resized(fine, square(FINE_SIDE, 1), square(SIDE, 1))?;
        let hottest = cells.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        cells.iter_mut().for_each(|cell| *cell /= hottest);
        Ok(HeatMap { cells })
    }
}

fn resized(values: Vec<f32>, shape: Shape, to: Shape) -> Result<Vec<f32>> {
    let how = Preparation::new(to, Framing::Stretch, Scale::Raw);
    let pixels = Pixels { shape, values: Values::Floats(values.into()) };
    let resized = Pictures::from_pixels("the heat map", pixels, Scale::Raw)
        .prepare(&Preparation { filter: Filter::Bilinear, ..how }, &|_, _, _| ())?;
    Ok(bytemuck::pod_collect_to_vec(resized.whole()?.values.as_bytes()))
}
