//! The recipe to start from when the user names none.

use purr_data::named_set;
use purr_models::{Architecture, LayerKind};
use purr_pictures::{Pictures, Scale, Shape};

use super::built_in::general_name;
use super::{Overrides, Recipe};
use crate::Result;

/// Smaller pictures cannot be pooled twice.
const SMALLEST_CONVOLVED: usize = 8;
/// Smaller pictures do not fill one of a backbone's patches.
const SMALLEST_FOR_BACKBONE: usize = 16;
/// On smaller pictures, a network from scratch is quick.
const SMALLEST_PHOTO: usize = 48;
/// From so many small pictures, grey or in colour, it learns enough not to wait for a backbone.
const ENOUGH_GREY: usize = 10_000;
const ENOUGH_IN_COLOUR: usize = 100_000;

impl Recipe {
    /// Also says why, where the pictures decided.
    pub(crate) fn default_for(
        data: &str,
        pictures: &Pictures,
        given: &Overrides,
    ) -> Result<(Self, Option<String>)> {
        let of_set = named_set(data).map(|set| Self::load(&set.recipe)).transpose()?;
        let model = given.model.as_ref();
        let suits = |recipe: &Self| {
            model.is_none_or(|model| general_name(model) == general_name(&recipe.model))
        };
        if let Some(recipe) = of_set.filter(suits) {
            return Ok((recipe, None));
        }
        if let Some(model) = model {
            return Ok((Self::load(general_name(model))?, None));
        }
        let shape = pictures.common_shape();
        let Some(reason) = against_a_backbone(shape, pictures.len(), pictures.scale(), given)
        else {
            let recipe = Self::load("photos")?;
            let reason =
                format!("the pretrained backbone {}, which learns from few pictures", recipe.model);
            return Ok((recipe, Some(reason)));
        };
        let mut recipe = Self::load("layers")?;
        if shape.is_some_and(|shape| shape.height.min(shape.width) < SMALLEST_CONVOLVED) {
            recipe.model = Architecture::Layers(vec![LayerKind::Dense(128)]);
        }
        Ok((recipe, Some(format!("a network from scratch, since {reason}"))))
    }
}

fn against_a_backbone(
    shape: Option<Shape>,
    count: usize,
    scale: Scale,
    given: &Overrides,
) -> Option<&'static str> {
    if scale == Scale::Raw {
        return Some("the values are not brightness levels");
    }
    let Shape { height, width, channels } = shape?;
    let enough = if channels == 1 { ENOUGH_GREY } else { ENOUGH_IN_COLOUR };
    let is_for_scratch =
        given.asks_for_descent() || given.augment.is_some() || given.picture_size.is_some();
    match height.min(width) {
        ..SMALLEST_FOR_BACKBONE => Some("the pictures are too small for a backbone"),
        SMALLEST_PHOTO.. => None,
        _ if given.fine_tune => None,
        _ if count >= enough => Some(
            "there are enough small pictures to learn from, in far less time than a backbone takes",
        ),
        _ if is_for_scratch => {
            Some("the pictures are small and the settings are for such a network")
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_pictures_get_a_backbone_unless_they_are_many_or_tiny() {
        let gets_one = |side, channels, count| {
            let shape = Shape { height: side, width: side, channels };
            against_a_backbone(Some(shape), count, Scale::BYTES, &Overrides::default()).is_none()
        };
        assert!(
            gets_one(32, 3, 500)
                && gets_one(32, 3, 50_000)
                && gets_one(28, 1, 500)
                && gets_one(64, 1, 1_000_000)
        );
        assert!(!gets_one(28, 1, 60_000) && !gets_one(32, 3, 500_000) && !gets_one(8, 1, 500));
    }
}
