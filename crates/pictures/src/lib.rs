//! Decodes pictures, and prepares them for a model.
//!
//! [`Pictures::prepare`] is the one road to a model's input, for training and prediction alike.
//! The crate opens no data set and no connection, and never prints.

mod background;
mod decode;
mod digit;
mod encoded;
mod error;
pub mod files;
mod find;
pub mod flaw;
mod formats;
mod frame;
pub mod memory;
pub mod paths;
mod pictures;
pub mod pixels;
mod preparation;
mod prepare;
mod profile;
mod progress;
mod range;
mod raster;
mod rendering;
mod resize;
mod signature;
pub mod storage;
mod survey;
mod turn;
mod view;

pub use background::Background;
pub use error::{Error, Result, readable_size};
pub use find::{find_pictures, has_picture_extension, is_picture};
pub use memory::check_memory;
pub use pictures::Pictures;
pub use pixels::{Pixels, Scale, Shape, Values};
pub use preparation::{Filter, Framing, Preparation};
pub use prepare::{Prepared, close_gaps, prepare_encoded};
pub use progress::{Progress, Watcher};
pub use range::Range;
pub use rendering::Rendering;
pub use storage::write_atomically;
pub use view::{LUMA, Sample, blend};
