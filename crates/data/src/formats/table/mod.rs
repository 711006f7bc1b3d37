//! CSV and TSV: one picture a row, with or without a header and a label column.

mod cells;
mod columns;
mod dialect;
mod headings;
mod list;

use std::collections::HashSet;
use std::io::{Cursor, Read};

use super::Reading;
use crate::array::{Array, Data, Element, Numbers};
use crate::error::{Flaw, Parsed, refuse, some_of};
pub(crate) use cells::number;
use cells::{Row, Rows};
use columns::Columns;
use dialect::Dialect;
pub(super) use dialect::decoded;
pub(super) use list::read_list;

/// A picture of fewer values is more likely some facts about a picture.
const FEWEST_PIXELS: usize = 16;

pub(super) fn read(name: &str, stream: &mut dyn Read, reading: &mut Reading) -> Parsed<Vec<Array>> {
    let mut text = decoded(stream)?;
    let sample = dialect::sample(&mut text)?;
    let dialect = Dialect::of(&sample)?;
    let start = list::start_of_list(name, &sample)?;
    let mut rows = Rows::new(Cursor::new(sample).chain(text), dialect.delimiter);

    let mut row = Row::default();
    let header = dialect.skip_to_data(&mut rows, &mut row)?;
    let columns =
        Columns::of(header.as_ref(), &row, dialect.width, reading.options.labels.as_deref())?;

    let pixel_count = columns.pixels.len();
    if let Some(file) = start.as_ref().and_then(|(start, _)| start.listed_file())
        && pixel_count > 0
    {
        return Err(Flaw::lists_files(file));
    }
    if (1..FEWEST_PIXELS).contains(&pixel_count) && start.is_some() {
        reading.warnings.push(format!(
            "{name}: its columns are read as {pixel_count} pixels a picture; if it lists pictures by their ids, put them in its folder or below it"
        ));
    }

    let mut table = Table { columns, ..Table::default() };
    let mut notes = Vec::new();
    loop {
        if table.columns.is_note(&row) {
            notes.push(row.line());
        } else if !header.as_ref().is_some_and(|header| header.same_cells(&row)) {
            table.add(&row)?;
        }
        if !rows.next(&mut row)? {
            break;
        }
    }
    if !notes.is_empty() {
        reading
            .warnings
            .push(format!("{name}: lines that hold only a note are left out: {}", some_of(&notes)));
    }
    if let Some(heading) = &table.columns.inferred_label {
        reading.warnings.push(format!("{name}: the column {heading:?} is taken for the labels; if it is not, remove it or set the labels option"));
    }
    if !table.columns.unused.is_empty() {
        reading.warnings.push(format!(
            "{name}: columns that are not pixels are left out: {}",
            some_of(&table.columns.unused)
        ));
    }
    table.into_arrays()
}

#[derive(Default)]
struct Table {
    columns: Columns,
    count: usize,
    pixels: Numbers,
    labels: Vec<String>,
    /// The line of each label that is not a number.
    text_label_lines: Vec<u64>,
    /// The last pixel of each row, which shows whether the labels were there after all.
    last_pixels: Vec<f32>,
    row_numbers: HashSet<Vec<u8>>,
    row_values: Vec<f32>,
}

impl Table {
    fn add(&mut self, row: &Row) -> Parsed<()> {
        let (line, width) = (row.line(), self.columns.width);
        if row.len() < width || row.width() > width {
            refuse!(
                "line {line} has {} values where the others have {width}; if the file is not truncated, mend or remove that line",
                row.width()
            );
        }
        if !(0..self.columns.margin).all(|column| row.is_blank(column)) {
            refuse!(
                "line {line} begins with a value, but the first row with an empty cell; fill that cell in"
            );
        }
        let repeats = |column| {
            Some(column) != self.columns.label && !self.row_numbers.insert(row.raw(column).into())
        };
        if self.columns.row_numbers.is_some_and(repeats) {
            refuse!(
                "has {width} columns, two more than a square picture, and the first does not number the rows; remove the column that is neither label nor pixel"
            );
        }
        self.row_values.clear();
        for &column in &self.columns.pixels {
            match number(row.raw(column)) {
                Some(value) if value.is_finite() => self.row_values.push(value),
                _ => refuse!(
                    "line {line}, column {}, has {:?} where a pixel should be; mend or remove that line",
                    column + 1,
                    row.text(column)
                ),
            }
        }
        self.pixels.push(&self.row_values, 0)?;
        self.last_pixels.extend(self.row_values.last());
        if let Some(column) = self.columns.label {
            self.labels.push(label(row, column)?);
            if number(row.raw(column)).is_none() {
                self.text_label_lines.push(line);
            }
        }
        self.count += 1;
        Ok(())
    }

    fn into_arrays(self) -> Parsed<Vec<Array>> {
        check_stray_text(&self.text_label_lines, self.count)?;
        self.columns.confirm_guess(&self.labels, &self.last_pixels)?;
        let mut arrays = Vec::new();
        let has_pixels = !self.columns.pixels.is_empty();
        if has_pixels {
            arrays.push(Array::new(
                "pixels",
                vec![self.count, self.columns.pixels.len()],
                Data::Numbers(self.pixels),
            ));
        }
        if self.columns.label.is_some() {
            arrays.push(Array::new(
                &self.columns.label_array,
                vec![self.count],
                Data::Texts(self.labels),
            ));
        }
        Ok(arrays)
    }
}

fn label(row: &Row, column: usize) -> Parsed<String> {
    let line = row.line();
    match label_in(Element::utf8(row.raw(column))?.trim()) {
        Ok(Some(label)) => Ok(label),
        Ok(None) => refuse!("line {line} has no label; give it one, or remove it"),
        Err(flaw) => Err(flaw.on_line(line)),
    }
}

/// A label as the same text however a number was written: `7`, `7.0` and `7.000e+00`. `None` if
/// the cell says that it is missing.
pub(crate) fn label_in(text: &str) -> Parsed<Option<String>> {
    const MISSING: [&str; 10] = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?"];
    Ok(Some(match number(text.as_bytes()) {
        _ if MISSING.contains(&text) => return Ok(None),
        _ if let Ok(whole) = text.parse::<i64>() => whole.to_string(),
        Some(value) if value == (value as i32) as f32 => (value as i32).to_string(),
        Some(_) => {
            return Err(columns::unclear_labels(format!(
                "has the label {text}, which is not a class"
            )));
        }
        None => text.to_owned(),
    }))
}

/// One stray word among many numbers is a total or a slip, and not a class.
pub(crate) fn check_stray_text(text_label_lines: &[u64], rows: usize) -> Parsed<()> {
    match text_label_lines {
        [line] if rows > 4 => refuse!(
            "line {line} has a label that is text, where all the others are numbers; mend or remove that line"
        ),
        _ => Ok(()),
    }
}
