//! HEIC and AVIF, which are two video codecs in the same container, HEIF.

mod av1;
mod container;
mod geometry;
mod hevc;
mod items;
mod planes;

use std::io::{Cursor, Read, Seek};

use moxcms::ColorProfile;
use mp4_atom::{Any, Colr};

use super::reader::{Header, Request, shape_of};
use crate::flaw::{Flaw, Parsed};
use crate::raster::{Raster, Samples};
use crate::turn::Turn;
use crate::{Shape, profile};
use container::Container;
use items::Items;
use planes::Planes;

pub(super) fn header(file: impl Read + Seek, format: &str) -> Parsed<Header> {
    let container = Container::read(file, format)?;
    let [.., width, height] = geometry::window(&container)?;
    let is_grey = properties(&container).any(|property| match property {
        Any::Hvcc(settings) => settings.chroma_format_idc == 0,
        Any::Av1c(settings) => settings.monochrome,
        _ => false,
    });
    Ok(Header {
        shape: shape_of(width as u32, height as u32, !is_grey),
        orientation: geometry::orientation(&container),
        is_deep: false,
        has_opacity: container.opacity().is_some(),
    })
}

/// A large picture's planes are shrunk by a whole factor first, so that few pixels need colouring.
pub(super) fn decode(
    file: &[u8],
    format: &str,
    request: Request,
    turn: &mut Turn,
) -> Parsed<Raster> {
    let container = &Container::read(Cursor::new(file), format)?;
    let window @ [.., width, height] = geometry::window(container)?;
    let factor = (width.min(height) as usize / request.side).max(1);
    let size =
        Shape { height: height as usize / factor, width: width as usize / factor, channels: 1 };

    let items = Items { container, file, is_to_be_shrunk: factor > 1 };
    let planes = items.decode(container.primary, turn)?;
    turn.make_room(12 * size.len() as u64, "decoding it")?;
    let (mut values, mut channels) = (pixels(&planes, window, size, turn)?, planes.values.len());
    if let Some(item) = container.opacity() {
        let mut opacity = items.decode(item, turn)?;
        if (opacity.width, opacity.height) != (planes.width, planes.height) {
            return Err(Flaw::damaged("its transparency has another size than its picture"));
        }
        opacity.values.truncate(1);
        let opacity = pixels(&opacity, window, size, turn)?;
        let pixels = values.chunks_exact(channels).zip(opacity);
        values =
            pixels.flat_map(|(colour, opacity)| colour.iter().copied().chain([opacity])).collect();
        channels += 1;
    }

    let premultiplied = container.opacity().map(|opacity| (container.primary, opacity));
    Ok(Raster {
        shape: Shape { channels, ..size },
        samples: Samples::Bytes(values),
        is_premultiplied: container.references(b"prem").any(|pair| Some(pair) == premultiplied),
        orientation: geometry::orientation(container),
        profile: request.is_surveyed.then(|| colour_profile(container)).flatten(),
    })
}

/// The grey or colour pixels of a window, at `size`.
fn pixels(planes: &Planes, window: [f64; 4], size: Shape, turn: &mut Turn) -> Parsed<Vec<u8>> {
    let mut plane = |index| planes.resized(index, window, size, turn);
    if planes.values.len() == 1 {
        return Ok(plane(0)?.into_iter().map(|y| planes.coding.to_grey(y)).collect());
    }
    let (to_rgb, y, cb, cr) = (planes.coding.to_rgb()?, plane(0)?, plane(1)?, plane(2)?);
    let colours: Vec<[u8; 3]> =
        y.into_iter().zip(cb).zip(cr).map(|((y, cb), cr)| to_rgb([y, cb, cr])).collect();
    Ok(colours.into_flattened())
}

/// The picture's properties and then its first tile's, since some are stated only there.
fn properties(container: &Container) -> impl Iterator<Item = &Any> {
    let first_tile = container.tiles(container.primary).next();
    [container.primary].into_iter().chain(first_tile).flat_map(|item| container.properties(item))
}

/// An ICC profile, or else the primaries that the file names.
fn colour_profile(container: &Container) -> Option<ColorProfile> {
    let icc = properties(container).find_map(|property| match property {
        Any::Colr(Colr::Prof { profile } | Colr::Ricc { profile }) => profile::parse(profile),
        _ => None,
    });
    icc.or_else(|| {
        properties(container).find_map(|property| match property {
            Any::Colr(Colr::Nclx { colour_primaries, .. }) => {
                profile::of_primaries(*colour_primaries)
            }
            _ => None,
        })
    })
}
