//! Text drawn into pixels.

use ab_glyph::{Font, FontArc, FontRef, FontVec, PxScale, ScaleFont, point};
use image::{Pixel, Rgb, RgbImage};

use crate::Error;

const INK: Rgb<u8> = Rgb([27, 30, 36]);

/// The built-in font, then whichever of the system's fonts supply letters that it lacks.
pub struct Lettering {
    fonts: Vec<FontArc>,
    /// The size of the type, in pixels.
    size: f32,
}

impl Lettering {
    /// Fonts for `text`. The system's are searched only if the built-in one falls short.
    pub fn new(text: &str, size: f32) -> Result<Self, Error> {
        let built_in = FontArc::try_from_slice(dejavu::sans::regular())?;
        let mut missing: Vec<char> = text.chars().collect();
        missing.retain(|&letter| built_in.glyph_id(letter).0 == 0);
        let mut fonts = vec![built_in];
        if !missing.is_empty() {
            fonts.extend(system_fonts(missing));
        }
        Ok(Self { fonts, size })
    }

    /// Draws one line centred on `centre`, cut short with an ellipsis if it is wider than `room`.
    pub fn draw(&self, canvas: &mut RgbImage, text: &str, centre: f32, baseline: f32, room: f32) {
        let line = self.shortened(text, room);
        let mut left = centre - self.width(&line) / 2.0;
        for letter in line.chars() {
            let (font, scale) = self.font_for(letter);
            let glyph =
                (font.glyph_id(letter)).with_scale_and_position(scale, point(left, baseline));
            left += self.advance(letter);
            let Some(outline) = font.outline_glyph(glyph) else {
                continue;
            };
            let corner = outline.px_bounds().min;
            outline.draw(|x, y, coverage| {
                let (x, y) = (corner.x + x as f32, corner.y + y as f32);
                if let Some(pixel) = canvas.get_pixel_mut_checked(x as u32, y as u32) {
                    pixel.apply2(&INK, |paper, ink| {
                        (f32::from(paper) * (1.0 - coverage) + f32::from(ink) * coverage) as u8
                    });
                }
            });
        }
    }

    fn shortened(&self, text: &str, room: f32) -> String {
        if self.width(text) <= room {
            return text.to_owned();
        }
        let mut used = self.advance('…');
        let fits = |&letter: &char| {
            used += self.advance(letter);
            used <= room
        };
        text.chars().take_while(fits).chain(['…']).collect()
    }

    pub fn width(&self, text: &str) -> f32 {
        text.chars().map(|letter| self.advance(letter)).sum()
    }

    fn advance(&self, letter: char) -> f32 {
        let (font, scale) = self.font_for(letter);
        font.as_scaled(scale).h_advance(font.glyph_id(letter))
    }

    /// The first font that has `letter`, or else the built-in one, which draws a box.
    fn font_for(&self, letter: char) -> (&FontArc, PxScale) {
        let font = self.fonts.iter().find(|font| font.glyph_id(letter).0 != 0);
        let font = font.unwrap_or(&self.fonts[0]);
        // A scale is the height of a line, and fonts differ in how much of that a letter fills.
        let line = font.height_unscaled();
        (font, PxScale::from(self.size * line / font.units_per_em().unwrap_or(line)))
    }
}

/// System fonts that between them draw as many of the `missing` letters as possible.
fn system_fonts(mut missing: Vec<char>) -> Vec<FontArc> {
    let mut database = fontdb::Database::new();
    database.load_system_fonts();
    let mut faces: Vec<_> = database.faces().collect();
    faces.sort_by_key(|face| {
        let name = &face.post_script_name;
        let boldness = face.weight.0.abs_diff(fontdb::Weight::NORMAL.0);
        (face.style != fontdb::Style::Normal, boldness, !name.contains("Sans"), name)
    });
    let mut fonts = Vec::new();
    for face in faces {
        let useful = database.with_face_data(face.id, |data, index| {
            let font = FontRef::try_from_slice_and_index(data, index).ok()?;
            missing.iter().find(|&&letter| draws(&font, letter))?;
            FontVec::try_from_vec_and_index(data.to_vec(), index).ok()
        });
        if let Some(font) = useful.flatten() {
            missing.retain(|&letter| !draws(&font, letter));
            fonts.push(font.into());
        }
        if missing.is_empty() {
            break;
        }
    }
    fonts
}

/// Whether `font` has an outline for `letter`. Emoji fonts often hold only bitmaps.
fn draws(font: &impl Font, letter: char) -> bool {
    let glyph = font.glyph_id(letter);
    glyph.0 != 0 && font.outline(glyph).is_some()
}
