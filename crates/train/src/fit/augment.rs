//! Random shifts, flips, turns and changes of size.

use purr_kernels::AffineTransform;
use purr_pictures::{Shape, Values};
use rand::{Rng, RngExt};
use rayon::prelude::*;

use crate::Augment;

pub fn random_transform(augment: Augment, shape: Shape, rng: &mut impl Rng) -> AffineTransform {
    let flip = augment.flip && rng.random();
    let mut up_to = |most: f64| (most * rng.random_range(-1.0..1.0)) as f32;
    AffineTransform {
        shift: [shape.height, shape.width].map(|side| up_to(augment.shift * side as f64).round()),
        flip,
        radians: up_to(augment.rotate).to_radians(),
        size: 1.0 + up_to(augment.scale),
    }
}

/// The pictures, each with its own transform.
pub fn transformed(pictures: &Values, shape: Shape, transforms: &[AffineTransform]) -> Values {
    let (sides, len) = ([shape.height, shape.width, shape.channels], shape.len());
    let mut values = vec![0.0; pictures.len()];
    values.par_chunks_mut(len).zip(transforms).enumerate().for_each(
        |(index, (target, transform))| match pictures {
            Values::Bytes(all) => transform.apply(sides, &all[index * len..][..len], target),
            Values::Floats(all) => transform.apply(sides, &all[index * len..][..len], target),
        },
    );
    Values::Floats(values.into())
}
