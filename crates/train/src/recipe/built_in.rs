//! The recipes that come with `purr`.

use purr_models::Architecture;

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
    "photos-descent",
];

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Recipe;

    #[test]
    fn every_recipe_loads_and_reads_back_the_same() {
        let of_sets = purr_data::named_sets().iter().map(|set| set.recipe.as_str());
        for name in built_in_names().into_iter().chain(of_sets) {
            let recipe = Recipe::load(name).unwrap();
            assert_eq!(Recipe::parse(name, &recipe.to_toml().unwrap()).unwrap(), recipe);
        }
    }
}
