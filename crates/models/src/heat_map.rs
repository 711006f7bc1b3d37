//! Where in a picture a model found its answer.
//!
//! The gradient of the answer says how much a change in each pixel would matter. Times the pixel's
//! difference from the picture's usual colour, it says how much the answer owes to that pixel.

use burn::tensor::Tensor;
use purr_pictures::{Filter, Framing, Pictures, Pixels, Preparation, Scale, Shape, Values};

use crate::{Batch, Classifier, Error, Model, Result, read_values};

/// A gradient is speckled, so it is averaged over a grid of this side.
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

        let usual = median_colour(&values, pixels.shape.channels);
        let owed = |(gradient, pixel): (&[f32], &[f32])| -> f32 {
            (0..usual.len()).map(|at| (gradient[at] * (pixel[at] - usual[at])).abs()).sum()
        };
        let heat = gradient.chunks(usual.len()).zip(values.chunks(usual.len())).map(owed);
        let mut cells = averaged(heat.collect(), Shape { channels: 1, ..pixels.shape })?;
        let hottest = cells.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        cells.iter_mut().for_each(|cell| *cell /= hottest);
        Ok(HeatMap { cells })
    }
}

fn median_colour(values: &[f32], channels: usize) -> Vec<f32> {
    let median = |channel: usize| {
        let mut levels: Vec<_> = values[channel..].iter().step_by(channels).copied().collect();
        let middle = levels.len() / 2;
        *levels.select_nth_unstable_by(middle, f32::total_cmp).1
    };
    (0..channels).map(median).collect()
}

fn averaged(heat: Vec<f32>, shape: Shape) -> Result<Vec<f32>> {
    let grid = Shape { height: SIDE, width: SIDE, channels: 1 };
    let how = Preparation::new(grid, Framing::Stretch, Scale::Raw);
    let pixels = Pixels { shape, values: Values::Floats(heat.into()) };
    let cells = Pictures::from_pixels("the heat map", pixels, Scale::Raw)
        .prepare(&Preparation { filter: Filter::Bilinear, ..how }, &|_, _, _| ())?;
    Ok(bytemuck::pod_collect_to_vec(cells.whole()?.values.as_bytes()))
}
