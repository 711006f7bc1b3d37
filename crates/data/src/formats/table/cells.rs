//! Rows of cells, and the numbers in them.

use std::collections::HashSet;
use std::io::Read;

use csv::{ByteRecord, Reader, ReaderBuilder};

use crate::error::{Flaw, Parsed};

/// Reads the rows that are not empty.
pub(super) struct Rows<R> {
    reader: Reader<R>,
    /// Columns aligned with spaces have runs of them between cells.
    merges_delimiters: bool,
}

impl<R: Read> Rows<R> {
    pub fn new(text: R, delimiter: u8) -> Self {
        let reader = ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(1 << 16)
            .from_reader(text);
        Self { reader, merges_delimiters: delimiter == b' ' }
    }

    /// Reads the next row into `row`, and says whether there was one.
    pub fn next(&mut self, row: &mut Row) -> Parsed<bool> {
        while self.reader.read_byte_record(&mut row.cells)? {
            row.line = row.cells.position().map_or(0, |position| position.line());
            if self.merges_delimiters {
                row.cells = row.cells.iter().filter(|cell| !cell.is_empty()).collect();
            }
            if row.width() > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl From<csv::Error> for Flaw {
    fn from(error: csv::Error) -> Self {
        match error.into_kind() {
            csv::ErrorKind::Io(error) => error.into(),
            other => Self::damaged(format_args!("{other:?}")),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Row {
    cells: ByteRecord,
    line: u64,
}

impl Row {
    pub fn line(&self) -> u64 {
        self.line
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// The number of cells, without the empty ones at the end.
    pub fn width(&self) -> usize {
        (0..self.len()).rfind(|&column| !self.is_blank(column)).map_or(0, |column| column + 1)
    }

    pub fn raw(&self, column: usize) -> &[u8] {
        self.cells.get(column).unwrap_or_default()
    }

    pub fn text(&self, column: usize) -> String {
        String::from_utf8_lossy(self.raw(column)).trim().chars().take(60).collect()
    }

    pub fn is_blank(&self, column: usize) -> bool {
        self.raw(column).trim_ascii().is_empty()
    }

    pub fn filled(&self) -> usize {
        (0..self.len()).filter(|&column| !self.is_blank(column)).count()
    }

    pub fn distinct(&self) -> usize {
        self.cells.iter().collect::<HashSet<_>>().len()
    }

    pub fn numbers(&self) -> impl Iterator<Item = f32> {
        self.cells.iter().filter_map(number)
    }

    pub fn same_cells(&self, other: &Self) -> bool {
        self.cells.as_slice() == other.cells.as_slice() && self.cells.iter().eq(&other.cells)
    }
}

/// The number in a cell, with a decimal point or a decimal comma.
#[inline]
pub(crate) fn number(cell: &[u8]) -> Option<f32> {
    let digit = |byte: u8| u32::from(byte - b'0');
    // Nearly every cell is a whole number below 1000.
    match *cell {
        [a @ b'0'..=b'9'] => Some(digit(a) as f32),
        [a @ b'0'..=b'9', b @ b'0'..=b'9'] => Some((digit(a) * 10 + digit(b)) as f32),
        [a @ b'0'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9'] => {
            Some((digit(a) * 100 + digit(b) * 10 + digit(c)) as f32)
        }
        _ => any_number(cell),
    }
}

fn any_number(cell: &[u8]) -> Option<f32> {
    let text = str::from_utf8(cell).ok()?;
    // Through f64, to round as NumPy does when it loads the same text.
    let value: f64 = text
        .parse()
        .or_else(|_| text.trim().replacen(',', ".", 1).replace('\u{2212}', "-").parse())
        .ok()?;
    Some(value as f32)
}
