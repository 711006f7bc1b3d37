//! From a file's colour profile to sRGB. As in browsers, a profile that is damaged or does not
//! suit its picture is passed over.

use std::sync::{Arc, LazyLock};

use moxcms::{
    CicpColorPrimaries, CicpProfile, ColorProfile, DataColorSpace, Layout, ToneReprCurve,
    Transform8BitExecutor, TransformOptions,
};

static SRGB: LazyLock<ColorProfile> = LazyLock::new(ColorProfile::new_srgb);

/// An ICC profile, unless it is sRGB's, as most are.
pub(crate) fn parse(icc: &[u8]) -> Option<ColorProfile> {
    let is_srgb = |profile: &ColorProfile| {
        traits(profile).zip(traits(&SRGB)).is_some_and(|(own, usual)| {
            own.iter().zip(usual).all(|(own, usual)| (own - usual).abs() < 0.001)
        })
    };
    ColorProfile::new_from_slice(icc).ok().filter(|profile| !is_srgb(profile))
}

/// Numbers that tell one RGB profile from another: its primaries, and points on their curves.
fn traits(profile: &ColorProfile) -> Option<Vec<f64>> {
    let mut numbers = profile.colorant_matrix().v.as_flattened().to_vec();
    for curve in [&profile.red_trc, &profile.green_trc, &profile.blue_trc] {
        let curve = curve.as_ref().map(ToneReprCurve::make_linear_evaluator)?.ok()?;
        numbers.extend([0.1, 0.25, 0.5, 0.75].map(|level| f64::from(curve.evaluate_value(level))));
    }
    Some(numbers)
}

/// The profile of the primaries that ITU-T H.273 numbers so, unless they are sRGB's.
pub(crate) fn of_primaries(number: u16) -> Option<ColorProfile> {
    use CicpColorPrimaries::{Bt709, Reserved, Unspecified};
    match CicpColorPrimaries::try_from(u8::try_from(number).ok()?).ok()? {
        Bt709 | Reserved | Unspecified => None,
        color_primaries => {
            Some(ColorProfile::new_from_cicp(CicpProfile { color_primaries, ..SRGB.cicp? }))
        }
    }
}

/// Converts pixels of 1 to 4 channels, leaving their opacity as it is.
pub(crate) fn to_srgb(values: &mut [u8], channels: usize, profile: &ColorProfile) -> Option<()> {
    match (profile.color_space, channels) {
        (DataColorSpace::Gray, 1 | 2) => {
            let greys: [u8; 256] = std::array::from_fn(|grey| grey as u8);
            let mut colours = [0; 3 * 256];
            transform(profile, Layout::Gray, Layout::Rgb)?.transform(&greys, &mut colours).ok()?;
            for grey in values.iter_mut().step_by(channels) {
                *grey = colours[3 * usize::from(*grey)];
            }
        }
        (DataColorSpace::Rgb, 3 | 4) => {
            let layout = if channels == 3 { Layout::Rgb } else { Layout::Rgba };
            let transform = transform(profile, layout, layout)?;
            for block in values.chunks_mut(4096 * channels) {
                let original = block.to_vec();
                transform.transform(&original, block).ok()?;
            }
        }
        _ => {}
    }
    Some(())
}

pub(crate) fn is_for_inks(profile: &ColorProfile) -> bool {
    profile.color_space == DataColorSpace::Cmyk
}

/// The colours of amounts of cyan, magenta, yellow and black ink.
pub(crate) fn inks_to_srgb(inks: &[u8], profile: Option<&ColorProfile>) -> Vec<u8> {
    let printed = profile.filter(|profile| is_for_inks(profile)).and_then(|profile| {
        let mut colours = vec![0; inks.len() / 4 * 3];
        // moxcms takes any four channels as this layout.
        transform(profile, Layout::Rgba, Layout::Rgb)?.transform(inks, &mut colours).ok()?;
        Some(colours)
    });
    let ideal = |&[cyan, magenta, yellow, black]: &[u8; 4]| {
        [cyan, magenta, yellow].map(|ink| (u16::from(!ink) * u16::from(!black) / 255) as u8)
    };
    printed.unwrap_or_else(|| inks.as_chunks().0.iter().flat_map(ideal).collect())
}

fn transform(
    profile: &ColorProfile,
    from: Layout,
    to: Layout,
) -> Option<Arc<Transform8BitExecutor>> {
    // The other curve that a profile may name is for HDR screens, and would darken the picture.
    let options = TransformOptions { allow_use_cicp_transfer: false, ..Default::default() };
    profile.create_transform_8bit(from, &SRGB, to, options).ok()
}
