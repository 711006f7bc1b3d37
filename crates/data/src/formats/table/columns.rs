//! Which of a table's columns are pixels, and which is the label.

use std::collections::BTreeSet;

use super::cells::{Row, number};
use super::headings::Headings;
use crate::Shape;
use crate::error::{Flaw, OpenOption, Parsed, refuse};

/// A flaw that naming the label column would mend.
pub(super) fn unclear_labels(problem: String) -> Flaw {
    let mend = "name the label column, by its heading or its number from 1";
    Flaw::needs(OpenOption::Labels, format!("{problem}; {mend}"))
}

#[derive(Default)]
pub(super) struct Columns {
    pub width: usize,
    pub pixels: Vec<usize>,
    pub label: Option<usize>,
    /// The name for the labels' array: what the labels option said, if that chose the column.
    pub label_array: String,
    /// How many empty columns stand before a table that has no header.
    pub margin: usize,
    /// With no header and two columns too many, the first may be pandas' index.
    pub row_numbers: Option<usize>,
    /// The headings of columns that are neither pixels, the label nor identifiers.
    pub unused: Vec<String>,
    /// The label column's heading, if it was chosen only for being unlike the pixels'.
    pub inferred_label: Option<String>,
    /// Whether the label is the first column only because nothing says otherwise.
    is_guess: bool,
}

impl Columns {
    pub fn of(
        header: Option<&Row>,
        first_row: &Row,
        width: usize,
        option: Option<&str>,
    ) -> Parsed<Self> {
        let headings = header.map(|header| Headings::of(header, first_row, width)).transpose()?;
        let mut columns = match &headings {
            Some(headings) => {
                Self { width: headings.len(), pixels: headings.meaningful(), ..Self::default() }
            }
            None => {
                let margin = (0..width).take_while(|&column| first_row.is_blank(column)).count();
                let is_picture = |others: usize| {
                    Shape::square((width - margin).saturating_sub(others)).is_some()
                };
                let row_numbers =
                    (is_picture(2) && !is_picture(1) && !is_picture(0)).then_some(margin);
                let pixels =
                    (margin..width).filter(|&column| Some(column) != row_numbers).collect();
                Self { width, margin, row_numbers, pixels, ..Self::default() }
            }
        };
        let chosen = option.and_then(|option| match option.parse::<usize>() {
            Ok(number) => number.checked_sub(1).filter(|&column| column < columns.width),
            Err(_) => headings.as_ref()?.find(option),
        });
        columns.label_array = chosen.and(option).unwrap_or("labels").to_owned();
        columns.label = chosen;
        match &headings {
            Some(headings) => columns.sort_out(headings, first_row)?,
            None => columns.guess_label(first_row)?,
        }
        Ok(columns)
    }

    /// Lets the headings say which columns are pixels and, unless it was chosen, which is the label.
    fn sort_out(&mut self, headings: &Headings, first_row: &Row) -> Parsed<()> {
        let (named, rest): (Vec<usize>, Vec<usize>) =
            self.pixels.iter().partition(|&&column| headings.is_label(column));
        let rest: Vec<usize> =
            rest.into_iter().filter(|&column| Some(column) != self.label).collect();
        let series = headings.pixel_series(&rest);
        let others = match &series {
            Some(series) => {
                let series: BTreeSet<&usize> = series.iter().collect();
                rest.iter().copied().filter(|column| !series.contains(column)).collect()
            }
            None => Vec::new(),
        };
        if self.label.is_none() {
            self.label = match if named.is_empty() { &others[..] } else { &named[..] } {
                [one, other, ..] => {
                    return Err(unclear_labels(format!(
                        "both {:?} and {:?} could be the labels",
                        headings.name(*one),
                        headings.name(*other)
                    )));
                }
                candidates => candidates.first().copied(),
            };
            let inferred = self.label.filter(|_| named.is_empty());
            self.inferred_label = inferred.map(|column| headings.name(column).to_owned());
        }
        let unused = others.into_iter().filter(|&column| Some(column) != self.label);
        self.unused = unused.map(|column| headings.name(column).to_owned()).collect();
        // Bare numbers head a label column as readily as a pixel's.
        let is_settled = series.is_some() && !headings.is_bare_number(rest[0]);
        self.pixels = series.unwrap_or(rest);
        if !is_settled {
            self.guess_label(first_row)?;
        }
        self.check_unnamed(headings, first_row)
    }

    /// A column with no heading is left out, as row numbers are. That is in doubt if the picture lacks it.
    fn check_unnamed(&self, headings: &Headings, first_row: &Row) -> Parsed<()> {
        let after_first = (0..self.width).skip_while(|&column| first_row.is_blank(column)).skip(1);
        let unnamed: Vec<usize> = after_first
            .filter(|&column| Some(column) != self.label && headings.name(column).is_empty())
            .filter(|&column| number(first_row.raw(column)).is_some())
            .collect();
        let is_picture = |more: usize| Shape::square(self.pixels.len() + more).is_some();
        if !is_picture(0) && is_picture(unnamed.len()) {
            refuse!(
                "column {} has no heading, and may be a pixel; give it a heading, or remove it",
                unnamed[0] + 1
            );
        }
        Ok(())
    }

    /// Takes the label out of the pixels. If none is known, and there is one column too many for
    /// a picture, it is the only column of text, or else the first.
    fn guess_label(&mut self, first_row: &Row) -> Parsed<()> {
        let count = self.pixels.len();
        let is_picture = |values: usize| Shape::square(values).is_some();
        if self.label.is_none() && (count == 1 || is_picture(count.saturating_sub(1))) {
            let text = self.pixels.iter().find(|&&column| {
                number(first_row.raw(column)).is_none() && !first_row.is_blank(column)
            });
            self.is_guess = text.is_none();
            self.label = text.or(self.pixels.first()).copied();
        } else if self.label.is_none() && !is_picture(count) {
            return Err(unclear_labels(format!(
                "has {count} columns, which is not a square picture with or without a label, unless other columns are removed"
            )));
        }
        self.pixels.retain(|&column| Some(column) != self.label);
        Ok(())
    }

    /// Whether a row is only a remark, such as "Exported on Monday".
    pub fn is_note(&self, row: &Row) -> bool {
        let is_remark = || row.numbers().next().is_none() && row.filled() * 2 < self.pixels.len();
        row.raw(0).starts_with(b"# ") || (row.width() < self.width && is_remark())
    }

    /// Refuses a guessed first column that is less like labels than the last one is.
    pub fn confirm_guess(&self, labels: &[String], last_pixels: &[f32]) -> Parsed<()> {
        let first: Option<Vec<f32>> = labels.iter().map(|label| number(label.as_bytes())).collect();
        let Some(first) = first.filter(|_| self.is_guess && !self.pixels.is_empty()) else {
            return Ok(());
        };
        let could_be_all_pixels = Shape::square(self.pixels.len() + 1).is_some();
        let could_be_last =
            looks_like_labels(last_pixels) && last_pixels.iter().any(|&value| value <= 1.0);
        if !looks_like_labels(&first) && (could_be_all_pixels || could_be_last) {
            return Err(unclear_labels(format!(
                "has no header that names its labels, and its first column does not look like them (the last is {})",
                self.width
            )));
        }
        Ok(())
    }
}

/// Whether values are whole numbers of at least two classes, with few gaps between them.
fn looks_like_labels(values: &[f32]) -> bool {
    let classes: BTreeSet<i32> = values.iter().map(|&value| value as i32).collect();
    let span = classes
        .last()
        .zip(classes.first())
        .map_or(0, |(last, first)| last.abs_diff(*first) as usize);
    let are_repeated = classes.len() * 2 <= values.len() || classes.len() <= 10;
    values.iter().all(|value| value.fract() == 0.0)
        && classes.len() > 1
        && span < 10.max(2 * classes.len())
        && are_repeated
}
