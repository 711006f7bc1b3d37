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
/// How many times its surroundings' fine detail a pixel may differ from the blurred picture.
const MOST_DETAIL: f32 = 4.0;

/// A square grid that covers the picture as the model saw it.
#[derive(Clone, Debug, PartialEq)]
pub struct HeatMap {
    /// Row by row, from 0 to 1.
    pub cells: Vec<f32>,
    peak: [f32; 2],
}

impl HeatMap {
    /// The centre of the heat within the hottest cell, as shares of the width and the height.
    pub fn peak(&self) -> [f32; 2] {
        self.peak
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

        let shape = pixels.shape;
        let mut owed = detail(&values, shape)?;
        owed.iter_mut().zip(gradient).for_each(|(owed, gradient)| *owed *= gradient);
        let owed: Vec<_> = owed.chunks(shape.channels).map(|pixel| pixel.iter().sum()).collect();
        let mut fine = resized(&owed, Shape { channels: 1, ..shape }, square(FINE_SIDE, 1))?;
        fine.iter_mut().for_each(|cell| *cell = cell.abs());
        let mut cells = resized(&fine, square(FINE_SIDE, 1), square(SIDE, 1))?;
        let hottest = cells.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        cells.iter_mut().for_each(|cell| *cell /= hottest);
        let peak = centre_within(crate::likeliest(&cells), &owed, shape);
        Ok(HeatMap { cells, peak })
    }
}

/// Each value's difference from a blurred picture. A blur spreads a thing over the plain ground beside
/// it, which is no detail of that ground, so the difference is held to what its surroundings show.
fn detail(values: &[f32], shape: Shape) -> Result<Vec<f32>> {
    let blurred = |values: &[f32], side: usize| {
        let small = square(side.max(2), shape.channels);
        resized(&resized(values, shape, small)?, small, shape)
    };
    let above = |side| {
        let differences = blurred(values, side)?.into_iter().zip(values);
        Result::Ok(differences.map(|(blurred, value)| value - blurred))
    };
    let finest: Vec<_> = above(shape.width / 2)?.map(f32::abs).collect();
    let limits = blurred(&finest, shape.width / 4)?.into_iter().map(|busy| MOST_DETAIL * busy);
    let coarse = above(SIDE.min(shape.width / 2))?;
    Ok(coarse.zip(limits).map(|(detail, limit)| detail.min(limit).max(-limit)).collect())
}

/// The mean place of a `cell`'s pixels, by the size of their `weights`.
fn centre_within(cell: usize, weights: &[f32], shape: Shape) -> [f32; 2] {
    let span = |place: usize, size: usize| place * size / SIDE..((place + 1) * size).div_ceil(SIDE);
    let (mut x, mut y, mut total) = (0.0, 0.0, 0.0);
    for row in span(cell / SIDE, shape.height) {
        for column in span(cell % SIDE, shape.width) {
            let weight = weights[row * shape.width + column].abs() + f32::MIN_POSITIVE;
            x += weight * (column as f32 + 0.5);
            y += weight * (row as f32 + 0.5);
            total += weight;
        }
    }
    [x / total / shape.width as f32, y / total / shape.height as f32]
}

fn square(side: usize, channels: usize) -> Shape {
    Shape { height: side, width: side, channels }
}

fn resized(values: &[f32], shape: Shape, to: Shape) -> Result<Vec<f32>> {
    let how = Preparation::new(to, Framing::Stretch, Scale::Raw);
    let pixels = Pixels { shape, values: Values::Floats(values.to_vec().into()) };
    let resized = Pictures::from_pixels("the heat map", pixels, Scale::Raw)
        .prepare(&Preparation { filter: Filter::Bilinear, ..how }, &|_, _, _| ())?;
    Ok(bytemuck::pod_collect_to_vec(resized.whole()?.values.as_bytes()))
}
