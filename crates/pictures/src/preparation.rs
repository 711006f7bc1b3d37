//! The input that a model expects.

use serde::{Deserialize, Serialize};

use crate::flaw::Parsed;
use crate::turn::PICTURE_PIXELS;
use crate::{Rendering, Scale, Shape, refuse};

/// How a picture of another size is brought to the model's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Framing {
    /// An antialiased resize of the whole picture.
    Stretch,
    /// The same, of the centre square whose side is `kept` times the shorter side.
    Crop { kept: f32 },
    /// A handwritten digit is found and redrawn as MNIST's are. MNIST's own pass unchanged.
    Digit,
}

/// The input that a model expects. It is stored in the model file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preparation {
    pub shape: Shape,
    pub fit: Framing,
    pub scale: Scale,
    #[serde(default, skip_serializing_if = "Filter::is_usual")]
    pub filter: Filter,
    /// What [`Pictures::survey`](crate::Pictures::survey) chose. Model files from before it have
    /// none, and their pictures are prepared as they were in training.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rendering: Option<Rendering>,
}

/// How a resize weighs neighbouring pixels. Both are antialiased.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Filter {
    #[default]
    Bicubic,
    Bilinear,
}

impl Filter {
    fn is_usual(&self) -> bool {
        *self == Self::default()
    }
}

impl Preparation {
    /// With the usual filter, and no rendering.
    pub const fn new(shape: Shape, fit: Framing, scale: Scale) -> Self {
        Self { shape, fit, scale, filter: Filter::Bicubic, rendering: None }
    }

    /// Refuses data of another kind than the model's. `shape` is `None` for picture files.
    pub(crate) fn accept(&self, shape: Option<Shape>, scale: Scale) -> Parsed<()> {
        let wanted = self.shape;
        let sound_size = (1..=PICTURE_PIXELS).contains(&(wanted.len() as u64));
        let sound_crop =
            !matches!(self.fit, Framing::Crop { kept } if !(0.01..=1.0).contains(&kept));
        if !(sound_size && sound_crop && matches!(wanted.channels, 1 | 3)) {
            refuse!(
                "cannot be prepared as {wanted} by {:?}; check the model file or the recipe",
                self.fit
            );
        }
        let range = self.rendering.and_then(|rendering| rendering.range);
        if let Some(range) = range.filter(|range| !range.is_sound()) {
            refuse!("cannot be read from {range}, as black to white; check the model file");
        }
        match (scale, self.scale) {
            (Scale::Raw, Scale::Levels { .. }) => refuse!(
                "holds values that are neither 0..1 nor 0..255, but the model expects brightness \
                 in one of those ranges; give it the pictures before they were standardized"
            ),
            (Scale::Levels { .. }, Scale::Raw) => refuse!(
                "holds ordinary pictures, but the model was trained on values that were neither \
                 0..1 nor 0..255; give it arrays scaled in the same way, or train on plain pixels"
            ),
            _ => {}
        }
        let has_table = wanted.is_table_row() || shape.is_some_and(|shape| shape.is_table_row());
        if has_table && shape != Some(wanted) {
            let describe = |shape: Option<Shape>| match shape {
                Some(shape) if shape.is_table_row() => format!("rows of {} numbers", shape.width),
                Some(shape) => format!("{shape} pictures"),
                None => "pictures".into(),
            };
            refuse!(
                "holds {}, but the model takes {}; give it data of the kind that it was made for",
                describe(shape),
                describe(Some(wanted))
            );
        }
        Ok(())
    }
}
