//! Telling a list of pictures from a table of their pixels, and reading it as text.

use std::collections::HashSet;
use std::io::{Cursor, Read};

use super::cells::{Row, Rows, number};
use super::dialect::{self, decoded};
use crate::error::Parsed;
use crate::formats::sheet::{FIRST_ROWS, Sheet, is_file_name};
use crate::names::Words;

/// The table, unless its first rows show that it lists no pictures.
pub(in crate::formats) fn read_list(name: &str, stream: &mut dyn Read) -> Parsed<Option<Sheet>> {
    let mut text = decoded(stream)?;
    let sample = dialect::sample(&mut text)?;
    let Some((_, delimiter)) = start_of_list(name, &sample)? else { return Ok(None) };
    sheet_of(Cursor::new(sample).chain(text), delimiter, usize::MAX).map(Some)
}

/// The first rows and their delimiter, if they could begin a list of pictures.
pub(super) fn start_of_list(name: &str, sample: &[u8]) -> Parsed<Option<(Sheet, u8)>> {
    let delimiter = dialect::delimiter_of_text(sample)?;
    let start = sheet_of(sample, delimiter, FIRST_ROWS)?;
    // A sample submission may have a probability for each of many classes.
    let is_list = Words::of_file(name).is_submission()
        || (!holds_pixels(&start) && (start.listed_file().is_some() || has_ids(&start)));
    Ok(is_list.then_some((start, delimiter)))
}

fn sheet_of(text: impl Read, delimiter: u8, most_rows: usize) -> Parsed<Sheet> {
    let (mut rows, mut row) = (Rows::new(text, delimiter), Row::default());
    let mut sheet = Sheet::default();
    while sheet.len() < most_rows && rows.next(&mut row)? {
        sheet.push(
            row.line(),
            (0..row.len()).map(|column| String::from_utf8_lossy(row.raw(column))),
        )?;
    }
    Ok(sheet)
}

/// Pixels show in their headings, in many shades in a row, or in a great many columns.
fn holds_pixels(start: &Sheet) -> bool {
    const MANY_SHADES: usize = 24;
    const MANY_COLUMNS: usize = 256;
    let is_pixel_heading = |cell: &&str| {
        let word = cell.trim_end_matches(|letter: char| !letter.is_alphabetic());
        ["p", "px", "pix", "pixel", "x"].contains(&word.to_lowercase().as_str())
            && cell.ends_with(|letter: char| letter.is_ascii_digit())
    };
    let is_shade = |cell: &&str| {
        number(cell.as_bytes()).is_some_and(|value| value != 0.0 && value.abs() != 1.0)
    };
    let is_picture = |&row: &usize| {
        start.row(row).filter(is_shade).count() >= MANY_SHADES
            || (start.width(row) >= MANY_COLUMNS && !start.row(row).any(is_file_name))
    };
    (0..start.len()).any(|row| start.row(row).filter(is_pixel_heading).count() >= 4)
        || (0..start.len()).filter(is_picture).count() * 2 > start.len()
}

/// Whether some column differs in most rows, and holds no measurements.
fn has_ids(start: &Sheet) -> bool {
    let is_id = |cell: &&str| {
        !cell.is_empty() && number(cell.as_bytes()).is_none_or(|value| value.fract() == 0.0)
    };
    let width = (0..start.len()).map(|row| start.width(row)).max().unwrap_or(0);
    (0..width).any(|column| {
        let cells = (0..start.len()).map(|row| start.cell(row, column));
        cells.filter(is_id).collect::<HashSet<_>>().len() * 2 >= start.len()
    })
}
