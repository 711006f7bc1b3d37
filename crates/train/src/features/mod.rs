//! What a frozen backbone finds in pictures.

mod cache;
mod extract;
mod standardize;
mod table;

pub use self::extract::{Extractor, cache_of};
pub use self::standardize::Standardizer;
pub use self::table::{ChosenFeatures, Features};
