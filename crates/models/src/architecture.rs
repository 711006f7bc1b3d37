//! The text that names a model, as a value.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{BackboneName, Error};

const MOST_LAYERS: usize = 1000;
const WIDEST_LAYER: usize = 65_536;

/// A kind of model, before it meets any data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Architecture {
    Logistic,
    Softmax,
    /// Hidden layers. An output layer is added to fit the classes.
    Layers(Vec<LayerKind>),
    /// A pretrained network, with an output layer added.
    Backbone(BackboneName),
}

/// One hidden layer. All those with weights end in ReLU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LayerKind {
    /// `dense:N`
    Dense(usize),
    /// `conv:N`: 3x3, padded.
    Conv(usize),
    /// `convbn:N`: the same, with batch norm.
    ConvNorm(usize),
    /// `res:N`: two of those, added to their input.
    Residual(usize),
    /// `pool`: the maximum of each 2x2 square.
    Pool,
    /// `gap`: the average of each channel.
    GlobalAverage,
    /// `dropout:P`
    Dropout(f32),
}

impl FromStr for Architecture {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        if let Some(backbone) = BackboneName::parse(text) {
            return backbone.map(Self::Backbone);
        }
        match text.to_lowercase().as_str() {
            "logistic" => Ok(Self::Logistic),
            "softmax" => Ok(Self::Softmax),
            _ if text.split(',').count() > MOST_LAYERS => {
                Err(Error::Architecture(format!("a model may have at most {MOST_LAYERS} layers")))
            }
            layers => {
                // Every layer with weights ends in ReLU already, and a second one changes nothing.
                let named = layers.split(',').enumerate();
                let named = named.filter(|&(index, layer)| index == 0 || layer.trim() != "relu");
                let layers = named.map(|(_, layer)| layer.parse()).collect::<Result<_, _>>();
                let layers = layers.map(Self::Layers);
                layers.or_else(|error| {
                    BackboneName::of_folder_here(text).map(Self::Backbone).ok_or(error)
                })
            }
        }
    }
}

impl FromStr for LayerKind {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let wrong = |mend: &str| Error::Architecture(format!("`{}` {mend}", text.trim()));
        let (name, argument) = text.split_once(':').unwrap_or((text, ""));
        let (name, argument) = (name.trim(), argument.trim());
        let width = || {
            let width = argument.parse().ok().filter(|width| (1..=WIDEST_LAYER).contains(width));
            width.ok_or_else(|| {
                wrong(&format!("needs a width from 1 to {WIDEST_LAYER}, as in {name}:32"))
            })
        };
        match name {
            "dense" => width().map(Self::Dense),
            "conv" => width().map(Self::Conv),
            "convbn" => width().map(Self::ConvNorm),
            "res" => width().map(Self::Residual),
            "pool" | "gap" if !argument.is_empty() => {
                Err(wrong(&format!("takes no number: write {name}")))
            }
            "pool" => Ok(Self::Pool),
            "gap" => Ok(Self::GlobalAverage),
            "dropout" => {
                let probability =
                    argument.parse().ok().filter(|probability| (0.0..1.0).contains(probability));
                probability.map(Self::Dropout).ok_or_else(|| {
                    wrong("needs a probability from 0 to below 1, as in dropout:0.2")
                })
            }
            _ => Err(wrong(
                "is not a model or a layer. Use logistic, softmax, siglip2, dinov2, dinov2-base, \
                 convnext, mobilenetv3, resnet18, hf:OWNER/NAME, a checkpoint's folder, \
                 or a list of dense:N, conv:N, convbn:N, res:N, pool, gap and dropout:P",
            )),
        }
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Logistic => formatter.write_str("logistic"),
            Self::Softmax => formatter.write_str("softmax"),
            Self::Backbone(backbone) => backbone.fmt(formatter),
            Self::Layers(layers) => formatter
                .write_str(&layers.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")),
        }
    }
}

impl fmt::Display for LayerKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dense(units) => write!(formatter, "dense:{units}"),
            Self::Conv(filters) => write!(formatter, "conv:{filters}"),
            Self::ConvNorm(filters) => write!(formatter, "convbn:{filters}"),
            Self::Residual(filters) => write!(formatter, "res:{filters}"),
            Self::Pool => write!(formatter, "pool"),
            Self::GlobalAverage => write!(formatter, "gap"),
            Self::Dropout(probability) => write!(formatter, "dropout:{probability}"),
        }
    }
}

impl TryFrom<String> for Architecture {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Architecture> for String {
    fn from(architecture: Architecture) -> Self {
        architecture.to_string()
    }
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::{LayerKind::*, *};

    #[test]
    fn reads_a_list_as_people_type_it() {
        let expected =
            vec![Conv(32), Pool, ConvNorm(8), Residual(8), GlobalAverage, Dropout(0.5), Dense(7)];
        let parsed: Architecture =
            " Conv:32, ReLU, pool,convbn: 8,res:8,GAP,dropout:.5,dense:7 ".parse().unwrap();
        assert_eq!(parsed, Architecture::Layers(expected));
    }

    #[test]
    fn names_the_layer_that_is_wrong() {
        for wrong in [
            "dense",
            "dense:0",
            "conv:-1",
            "conv:99999999",
            "dropout:1",
            "dropout:nan",
            "pool:3",
            "lstm:4",
        ] {
            let message =
                format!("conv:8,{wrong}").parse::<Architecture>().unwrap_err().to_string();
            assert!(message.starts_with(&format!("`{wrong}`")), "{message}");
        }
    }

    #[test]
    fn any_text_is_refused_or_reads_back_the_same() {
        let words = [
            "dense:", "conv:", "res:", "dropout:", "pool", "gap", ",", ",", ":", "0", "7", ".5",
            "e9", "-", "hf:a/", "/", "@", " ", "猫",
        ];
        let mut rng = rand::rngs::ChaCha8Rng::seed_from_u64(0);
        let mut accepted = 0;
        for _ in 0..20_000 {
            let text: String =
                (0..rng.random_range(0..6)).map(|_| *words.choose(&mut rng).unwrap()).collect();
            if let Ok(parsed) = text.parse::<Architecture>() {
                assert_eq!(parsed.to_string().parse::<Architecture>().unwrap(), parsed);
                accepted += 1;
            }
        }
        assert!(accepted > 100);
    }
}
