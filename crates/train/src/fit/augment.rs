//! Random shifts, flips, turns and changes of size.

use purr_data::{Pixels, Shape, Values};
use purr_kernels::Motion;
use rand::{Rng, RngExt};
use rayon::prelude::*;

use crate::Augment;

pub fn random_motion(augment: Augment, shape: Shape, rng: &mut impl Rng) -> Motion {
    let flip = augment.flip && rng.random();
    let mut up_to = |most: f64| (most * rng.random_range(-1.0..1.0)) as f32;
    Motion {
        shift: [shape.height, shape.width].map(|side| up_to(augment.shift * side as f64).round()),
        flip,
        radians: up_to(augment.rotate).to_radians(),
        size: 1.0 + up_to(augment.scale),
    }
}

/// The pictures, each with its own motion.
pub fn moved(pixels: &Pixels, motions: &[Motion]) -> Pixels {
    let (shape, len) = (pixels.shape, pixels.shape.len());
    let sides = [shape.height, shape.width, shape.channels];
    let mut values = vec![0.0; pixels.len() * len];
    values.par_chunks_mut(len).zip(motions).enumerate().for_each(|(index, (target, motion))| {
        match &pixels.values {
            Values::Bytes(all) => motion.apply(sides, &all[index * len..][..len], target),
            Values::Floats(all) => motion.apply(sides, &all[index * len..][..len], target),
        }
    });
    Pixels { shape, values: Values::Floats(values.into()) }
}
