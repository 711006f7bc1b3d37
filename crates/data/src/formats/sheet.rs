//! A table kept as text, since its cells may be file names and labels.

use std::path::Path;

use csv::StringRecord;

use crate::check_memory;
use crate::error::Parsed;
use purr_pictures::has_picture_extension;

/// Rows that are looked at to tell what a table is.
pub(crate) const FIRST_ROWS: usize = 40;

/// Every row that is not empty, with any title and header among them.
#[derive(Default)]
pub(crate) struct Sheet {
    /// All rows' cells, one after another in one allocation.
    cells: StringRecord,
    row_starts: Vec<usize>,
    lines: Vec<u64>,
    /// The headings, in a format that keeps them apart from the rows.
    pub headings: Option<Vec<String>>,
}

impl Sheet {
    pub(super) fn push(&mut self, line: u64, cells: impl Iterator<Item: AsRef<str>>) -> Parsed<()> {
        if self.len().is_power_of_two() {
            // Twice as many rows, and what is then made of them.
            let bytes = self.cells.as_slice().len() + 8 * self.cells.len() + 100 * self.len();
            check_memory(3 * bytes as u64, "its rows")?;
        }
        self.row_starts.push(self.cells.len());
        self.lines.push(line);
        self.cells.extend(cells);
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn line(&self, row: usize) -> u64 {
        self.lines[row]
    }

    /// The number of cells in a row, empty or not.
    pub fn width(&self, row: usize) -> usize {
        self.row_starts.get(row + 1).copied().unwrap_or(self.cells.len()) - self.row_starts[row]
    }

    /// A cell with any spaces around it. A short row ends in empty cells.
    pub fn as_written(&self, row: usize, column: usize) -> &str {
        if column < self.width(row) { &self.cells[self.row_starts[row] + column] } else { "" }
    }

    pub fn cell(&self, row: usize, column: usize) -> &str {
        self.as_written(row, column).trim()
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = &str> {
        (0..self.width(row)).map(move |column| self.cell(row, column))
    }

    /// The first name of a picture file, if most of the first rows have one.
    pub fn listed_file(&self) -> Option<&str> {
        let rows = 0..self.len().min(FIRST_ROWS);
        let files: Vec<&str> =
            rows.clone().filter_map(|row| self.row(row).find(|cell| is_file_name(cell))).collect();
        files.first().copied().filter(|_| files.len() * 2 >= rows.len())
    }
}

pub(crate) fn is_file_name(cell: &str) -> bool {
    has_picture_extension(Path::new(cell))
}
