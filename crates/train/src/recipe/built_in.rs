//! The recipes that come with `purr`, and which one suits what.

use purr_data::{Pictures, Scale, named_set};
use purr_models::{Architecture, LayerKind};

use super::Recipe;
use crate::Result;

macro_rules! recipes {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../../recipes/", $name, ".toml")))),*] };
}

const RECIPES: &[(&str, &str)] = recipes![
    "cat-logistic",
    "cat-2-layer",
    "cat-4-layer",
    "cat-photos",
    "mnist-softmax",
    "mnist-softmax-original",
    "mnist-mlp",
    "mnist-quick",
    "mnist-cnn",
    "fashion-cnn",
    "cifar10-resnet",
    "logistic",
    "softmax",
    "layers",
    "photos",
];

/// Smaller pictures hold too little for a backbone made for photos.
const SMALLEST_PHOTO: usize = 48;
/// Smaller pictures cannot be pooled twice.
const SMALLEST_CONVOLVED: usize = 8;

pub fn built_in_names() -> Vec<&'static str> {
    RECIPES.iter().map(|&(name, _)| name).collect()
}

pub(super) fn text(name: &str) -> Option<&'static str> {
    RECIPES.iter().find(|recipe| recipe.0 == name).map(|&(_, text)| text)
}

/// The general recipe for a kind of model. Settings that suit one kind seldom suit another.
pub(super) fn general_name(model: &Architecture) -> &'static str {
    match model {
        Architecture::Logistic => "logistic",
        Architecture::Softmax => "softmax",
        Architecture::Layers(_) => "layers",
        Architecture::Backbone(_) => "photos",
    }
}

impl Recipe {
    /// The recipe to start from when the user names none.
    pub(crate) fn default_for(
        data: &str,
        pictures: &Pictures,
        model: Option<&Architecture>,
    ) -> Result<Self> {
        let of_set = named_set(data).map(|set| Self::load(&set.recipe)).transpose()?;
        match (of_set, model) {
            (Some(recipe), _)
                if model.is_none_or(|model| general_name(model) == general_name(&recipe.model)) =>
            {
                Ok(recipe)
            }
            (_, Some(model)) => Self::load(general_name(model)),
            (_, None) => match pictures.common_shape().map(|shape| shape.height.min(shape.width)) {
                Some(..SMALLEST_CONVOLVED) => Ok(Self {
                    model: Architecture::Layers(vec![LayerKind::Dense(128)]),
                    ..Self::load("layers")?
                }),
                Some(side) if side < SMALLEST_PHOTO || pictures.scale() == Scale::Raw => {
                    Self::load("layers")
                }
                _ => Self::load("photos"),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_recipe_loads_and_reads_back_the_same() {
        let of_sets = purr_data::named_sets().iter().map(|set| set.recipe.as_str());
        for name in built_in_names().into_iter().chain(of_sets) {
            let recipe = Recipe::load(name).unwrap();
            assert_eq!(Recipe::parse(name, &recipe.to_toml().unwrap()).unwrap(), recipe);
        }
    }
}
