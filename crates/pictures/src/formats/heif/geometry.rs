//! Which part of a HEIF file's picture is shown, and which way up.

use image::metadata::Orientation;
use mp4_atom::{Any, Clap};

use super::container::Container;
use crate::flaw::{Flaw, Parsed};

/// `[left, top, width, height]` in the stored picture.
pub(super) fn window(container: &Container) -> Parsed<[f64; 4]> {
    let (width, height) = container.size(container.primary)?;
    let (width, height) = (f64::from(width), f64::from(height));
    let crop = container.properties(container.primary).find_map(|property| match property {
        Any::Clap(crop) => Some(crop),
        _ => None,
    });
    crop.map_or(Some([0.0, 0.0, width, height]), |crop| cropped(crop, width, height))
        .ok_or_else(|| Flaw::damaged("its crop is outside its picture"))
}

/// A crop is stated in fractions: its size, and how far its centre is from the picture's.
fn cropped(crop: &Clap, width: f64, height: f64) -> Option<[f64; 4]> {
    let along = |whole: f64, kept: (u32, u32), shift: (i32, u32)| {
        let kept = (f64::from(kept.0) / f64::from(kept.1)).round();
        let start = ((whole - kept) / 2.0 + f64::from(shift.0) / f64::from(shift.1)).floor();
        (kept >= 1.0 && start >= 0.0 && start + kept <= whole).then_some((start, kept))
    };
    let kept = (crop.clean_aperture_width_n, crop.clean_aperture_width_d);
    let (left, width) = along(width, kept, (crop.horiz_off_n, crop.horiz_off_d))?;
    let kept = (crop.clean_aperture_height_n, crop.clean_aperture_height_d);
    let (top, height) = along(height, kept, (crop.vert_off_n, crop.vert_off_d))?;
    Some([left, top, width, height])
}

/// All the turns and mirrorings as one. EXIF only repeats them, and is not applied.
pub(super) fn orientation(container: &Container) -> Orientation {
    use Orientation::*;
    // Quarter turns clockwise, and then perhaps a swap of left and right.
    let (mut turns, mut is_mirrored) = (0, false);
    for property in container.properties(container.primary) {
        match property {
            // The angle is anticlockwise, which a mirror reverses.
            Any::Irot(turn) => turns += usize::from(turn.angle) * if is_mirrored { 1 } else { 3 },
            Any::Imir(mirror) => {
                // Axis 0 swaps top and bottom, as the other mirror does after half a turn.
                turns += if mirror.axis & 1 == 0 { 2 } else { 0 };
                is_mirrored = !is_mirrored;
            }
            _ => {}
        }
    }
    match is_mirrored {
        false => [NoTransforms, Rotate90, Rotate180, Rotate270][turns % 4],
        true => [FlipHorizontal, Rotate90FlipH, FlipVertical, Rotate270FlipH][turns % 4],
    }
}
