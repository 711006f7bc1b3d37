//! Which of a table's columns are pixels, and which is the label.

use std::collections::BTreeSet;

use super::cells::{Row, number};
use crate::Shape;
use crate::error::{Parsed, refuse};
use crate::names::{Role, Words};

const MEND: &str = "name the label column with --labels NAME or --labels NUMBER, counting from 1";

#[derive(Default)]
pub(super) struct Columns {
    pub width: usize,
    pub pixels: Vec<usize>,
    pub label: Option<usize>,
    /// The name for the labels' array: what `--labels` said, if that chose the column.
    pub label_array: String,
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
        let names = column_names(header, first_row, width)?;
        let width = names.len();
        let role = |column: usize| names[column].as_deref().and_then(|name| Words::of(name).role());
        let chosen = option.and_then(|option| match option.parse::<usize>() {
            Ok(number) => number.checked_sub(1).filter(|&column| column < width),
            Err(_) => names.iter().position(|name| {
                name.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(option))
            }),
        });

        // Row numbers and file names are no part of a picture, and neither is an empty margin.
        let is_aside = |column: usize| match names[column].as_deref() {
            Some(name) => name.is_empty() || role(column) == Some(Role::Identifiers),
            None => (0..=column).all(|column| first_row.is_blank(column)),
        };
        let is_label =
            |column: usize| matches!(role(column), Some(Role::Labels | Role::ClassNames));
        let (named, mut pixels): (Vec<usize>, Vec<usize>) =
            (0..width).filter(|&column| !is_aside(column)).partition(|&column| is_label(column));

        let (label, is_guess) = match (chosen, &named[..]) {
            (Some(column), _) | (None, &[column]) => (Some(column), false),
            (None, &[one, other, ..]) => {
                let name = |column: usize| names[column].clone().unwrap_or_default();
                refuse!(
                    "both \"{}\" and \"{}\" could be the labels; {MEND}",
                    name(one),
                    name(other)
                )
            }
            (None, []) => unnamed_label(&pixels, &names, first_row)?,
        };
        pixels.retain(|&column| Some(column) != label);
        let label_array = chosen.and(option).unwrap_or("labels").to_owned();
        Ok(Self { width, pixels, label, label_array, is_guess })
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
        if !looks_like_labels(&first) && (could_be_all_pixels || looks_like_labels(last_pixels)) {
            refuse!(
                "has no header that names its labels, and its first column does not look like them; {MEND} (the last is {})",
                self.width
            );
        }
        Ok(())
    }
}

/// Each column's name, or `None` for all when there is no header.
fn column_names(
    header: Option<&Row>,
    first_row: &Row,
    width: usize,
) -> Parsed<Vec<Option<String>>> {
    let Some(header) = header else {
        return Ok(vec![None; width]);
    };
    // `numpy.savetxt` makes a comment of the header.
    let mut names: Vec<String> = (0..header.width())
        .map(|column| header.text(column).trim_start_matches(['#', ' ']).into())
        .collect();
    if first_row.raw(0) != b"#" && header.raw(0) == b"#" && names.len() == width + 1 {
        names.remove(0);
    } else if names.len() + 1 == width && header.len() < width {
        // R gives the column of row names no heading.
        names.insert(0, String::new());
    }
    if names.len() != width {
        refuse!(
            "has {} headings on line {} but {width} values in its rows; mend or remove the header",
            names.len(),
            header.line()
        );
    }
    Ok(names.into_iter().map(Some).collect())
}

/// Finds the label among `columns` when no heading is a usual name for it. Says whether it guessed.
fn unnamed_label(
    columns: &[usize],
    names: &[Option<String>],
    first_row: &Row,
) -> Parsed<(Option<usize>, bool)> {
    let count = columns.len();
    if count == 1 {
        return Ok((Some(columns[0]), false));
    }
    let only = |is_odd: &dyn Fn(usize) -> bool| {
        let mut odd = columns.iter().copied().filter(|&column| is_odd(column));
        odd.next().filter(|_| odd.next().is_none())
    };
    let is_picture = |values: usize| Shape::square(values).is_some();
    if is_picture(count.saturating_sub(1)) {
        // Pixels' headings differ only in their numbers.
        let pattern = |column: usize| {
            names[column]
                .as_ref()
                .map(|name| name.replace(|letter: char| letter.is_ascii_digit(), ""))
        };
        let usual =
            pattern(columns[if pattern(columns[0]) == pattern(columns[1]) { 0 } else { 2 }]);
        let stands_out = only(&|column| pattern(column) != usual)
            .or_else(|| only(&|column| number(first_row.raw(column)).is_none()));
        let has_alike_headings = usual.is_some_and(|usual| !usual.is_empty());
        if stands_out.is_some() || !(is_picture(count) && has_alike_headings) {
            return Ok((stands_out.or(Some(columns[0])), stands_out.is_none()));
        }
    }
    if !is_picture(count) {
        refuse!(
            "has {count} columns, which is not a square picture with or without a label; remove other columns, or {MEND}"
        );
    }
    Ok((None, false))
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
