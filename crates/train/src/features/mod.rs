//! What a frozen backbone finds in pictures.

mod cache;
mod extract;
mod standardize;
mod table;

pub use self::extract::Extractor;
pub use self::standardize::Standardizer;
pub use self::table::{ChosenFeatures, Features};
