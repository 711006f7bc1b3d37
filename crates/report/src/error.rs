//! What can go wrong while drawing.

use plotters::drawing::DrawingAreaErrorKind;

/// Why a page, plot or table could not be made.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is nothing to draw")]
    Empty,
    #[error("{values} values do not make a picture of {width}x{height} with {channels} channels")]
    PictureShape { width: usize, height: usize, channels: usize, values: usize },
    #[error("{what} does not fit the {classes} classes")]
    ClassMismatch { what: &'static str, classes: usize },
    #[error("cannot encode a picture")]
    Image(#[from] image::ImageError),
    #[error("cannot encode a PNG")]
    Png(#[from] png::EncodingError),
    #[error("cannot read the built-in font")]
    Font(#[from] ab_glyph::InvalidFont),
    #[error("cannot draw a plot")]
    Plot(#[from] DrawingAreaErrorKind<std::io::Error>),
    #[error("cannot fill in a page")]
    Template(#[from] minijinja::Error),
    #[error("cannot write the table")]
    Csv(#[from] csv::Error),
}
