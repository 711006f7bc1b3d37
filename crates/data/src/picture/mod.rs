//! One picture at a time: finding files, decoding them and fitting them to a model.

mod decode;
mod digit;
mod find;
mod jpeg;
mod resize;
mod view;

pub(crate) use decode::{Encoded, decode, open, stated_shape};
pub(crate) use find::{entries, has_picture_extension};
pub use find::{find_pictures, is_picture};
pub(crate) use resize::fit;
pub(crate) use view::{Sample, View, blend};
