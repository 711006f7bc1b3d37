//! A recipe: every setting of a run, as a short TOML file.

mod batch_size;
mod built_in;
mod check;
mod complete;
mod declare;
mod default;
mod file;
mod overrides;
mod recall;
mod settings;

pub use self::batch_size::BatchSize;
pub use self::built_in::built_in_names;
pub use self::declare::Setting;
pub use self::recall::Recall;
pub use self::settings::{
    Augment, FineTune, HeadKind, OptimizerKind, Overrides, PictureFit, Precision, Recipe, SETTINGS,
    Schedule,
};
