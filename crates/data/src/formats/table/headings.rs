//! What a table's header says about its columns.

use std::collections::HashMap;

use super::cells::Row;
use crate::Shape;
use crate::error::{Parsed, refuse};
use crate::names::{Role, Words};

/// One heading for each column.
pub(super) struct Headings(Vec<String>);

impl Headings {
    /// `width` is how far the rows of data are filled.
    pub fn of(header: &Row, first_row: &Row, width: usize) -> Parsed<Self> {
        // `numpy.savetxt` makes a comment of the header.
        let heading = |column| header.text(column).trim_start_matches(['#', ' ']).to_owned();
        let mut names: Vec<String> = (0..header.len()).map(heading).collect();
        if header.raw(0) == b"#" && names.len() == first_row.len() + 1 {
            names.remove(0);
        } else if names.len() + 1 == width {
            // R gives the column of row names no heading.
            names.insert(0, String::new());
        }
        while names.len() > width && names.pop_if(|name| name.is_empty()).is_some() {}
        if !(width..=first_row.len().max(width)).contains(&names.len()) {
            refuse!(
                "has {} headings on line {} but {width} values in its rows; mend or remove the header",
                names.len(),
                header.line()
            );
        }
        Ok(Self(names))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn name(&self, column: usize) -> &str {
        &self.0[column]
    }

    pub fn find(&self, wanted: &str) -> Option<usize> {
        self.0.iter().position(|name| name.eq_ignore_ascii_case(wanted))
    }

    pub fn is_label(&self, column: usize) -> bool {
        matches!(self.role(column), Some(Role::Labels | Role::ClassNames))
    }

    pub fn is_bare_number(&self, column: usize) -> bool {
        self.0[column].parse::<usize>().is_ok()
    }

    /// All columns but row numbers, file names and the like.
    pub fn meaningful(&self) -> Vec<usize> {
        let is_aside = |column: usize| {
            self.0[column].is_empty() || self.role(column) == Some(Role::Identifiers)
        };
        (0..self.len()).filter(|&column| !is_aside(column)).collect()
    }

    /// Those of `columns` whose headings differ only in their numbers, if they are most of them
    /// and make a picture. They come in the order of their numbers: sorting a table's columns by
    /// name puts `pixel10` before `pixel2`.
    pub fn pixel_series(&self, columns: &[usize]) -> Option<Vec<usize>> {
        let is_digit = |letter: char| letter.is_ascii_digit();
        let mut by_pattern: HashMap<String, Vec<usize>> = HashMap::new();
        for &column in columns {
            by_pattern.entry(self.0[column].replace(is_digit, "")).or_default().push(column);
        }
        let mut series =
            by_pattern.into_values().find(|series| series.len() * 2 > columns.len())?;
        // With two numbers, as in `3x14`, nothing says which is the row.
        let number = |&column: &usize| {
            self.0[column].trim_matches(|letter| !is_digit(letter)).parse::<usize>().ok()
        };
        if series.iter().all(|column| number(column).is_some()) {
            series.sort_by_cached_key(number);
        }
        Shape::square(series.len()).map(|_| series)
    }

    fn role(&self, column: usize) -> Option<Role> {
        Words::of(&self.0[column]).role()
    }
}
