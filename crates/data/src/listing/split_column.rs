//! The column of a table that says which split each row is in.

use std::collections::HashMap;

use super::header::Header;
use crate::formats::Sheet;
use crate::names::{Part, Words};

pub(super) struct SplitColumn {
    pub column: usize,
    /// One for each row of the sheet.
    pub parts: Vec<Option<Part>>,
}

impl SplitColumn {
    /// It is headed so, and most of its cells name a split. Asking for all of them would let one
    /// slip put the test rows into training.
    pub fn find(sheet: &Sheet, header: &Header) -> Option<Self> {
        const HEADINGS: [&str; 6] = ["split", "set", "subset", "dataset", "partition", "usage"];
        let is_headed_so = |column: &usize| {
            let words = Words::of(&header.headings[*column]);
            HEADINGS.iter().any(|word| words.has(word))
        };
        let read = |column: usize| {
            let mut known = HashMap::new();
            let cells = (0..sheet.len()).map(|row| sheet.cell(row, column));
            let part_of = |cell| *known.entry(cell).or_insert_with(|| Part::of_numbered(cell));
            Self { column, parts: cells.map(part_of).collect() }
        };
        (0..header.headings.len()).filter(is_headed_so).map(read).find(|found| {
            let rows = &found.parts[header.first_row..];
            rows.iter().flatten().count() * 2 > rows.len()
        })
    }
}
