//! Which of a table's columns names the pictures, and which row is its header.

use std::collections::{BTreeMap, HashSet};

use crate::error::{Parsed, refuse};
use crate::formats::{FIRST_ROWS, Sheet, is_file_name};
use crate::names::{Role, Words};

pub(super) struct Header {
    /// With no header, the columns' numbers from 1.
    pub headings: Vec<String>,
    pub is_written: bool,
    pub first_row: usize,
    /// The column that names the pictures.
    pub key: usize,
}

/// The rows, among those tried, in which one column names a picture that no earlier row does.
type Hits = Vec<usize>;

impl Header {
    /// `None` if no column names pictures.
    pub fn find(sheet: &Sheet, is_picture: impl Fn(&str) -> bool) -> Parsed<Option<Self>> {
        const ROWS_TRIED: usize = 2000;
        let mut columns = naming_columns(sheet, sheet.len().div_ceil(ROWS_TRIED), &is_picture);
        if columns.is_empty() && sheet.len() > ROWS_TRIED {
            // Only a few of the pictures may have been downloaded.
            columns = naming_columns(sheet, 1, &is_picture);
        }
        let Some((&likeliest, hits)) = columns.iter().max_by_key(|(_, hits)| hits.len()) else {
            return Ok(None);
        };
        let header_row = header_row(sheet, likeliest, hits).filter(|_| sheet.headings.is_none());
        // `numpy.savetxt` makes a comment of the header.
        let heading = |cell: &str| cell.strip_prefix("# ").unwrap_or(cell).to_owned();
        let written = header_row.map(|row| sheet.row(row).map(heading).collect());
        let written: Option<Vec<String>> = written.or_else(|| sheet.headings.clone());
        let is_written = written.is_some();
        let headings = written.unwrap_or_else(|| {
            let width = (0..sheet.len()).map(|row| sheet.width(row)).max().unwrap_or(0);
            (1..=width).map(|number| number.to_string()).collect()
        });

        // Row numbers name `1.jpg` and `2.jpg` as well as ids do.
        let heading = |column: usize| headings.get(column).map_or("", String::as_str);
        let rivals = columns.iter().filter(|(_, own)| own.len() * 2 > hits.len());
        let mut ranked: Vec<_> = rivals
            .map(|(&column, hits)| {
                ((is_file_name(sheet.cell(hits[0], column)), aptness(heading(column))), column)
            })
            .collect();
        ranked.sort_unstable();
        let key = match ranked[..] {
            [.., (rank, one), (best, other)]
                if rank == best && !are_alike(sheet, hits, one, other) =>
            {
                refuse!(
                    "both the columns {:?} and {:?} could name the pictures; head the right one \"image\", and the other something else",
                    heading(one),
                    heading(other)
                )
            }
            _ => ranked.last().map_or(likeliest, |&(_, column)| column),
        };
        Ok(Some(Self { headings, is_written, first_row: header_row.map_or(0, |row| row + 1), key }))
    }
}

/// Tries the first rows, and then one in every `step`.
fn naming_columns(
    sheet: &Sheet,
    step: usize,
    is_picture: impl Fn(&str) -> bool,
) -> BTreeMap<usize, Hits> {
    let rows = (0..sheet.len()).filter(|row| *row < FIRST_ROWS || row % step == 0);
    let mut columns: Vec<(HashSet<&str>, Hits)> = Vec::new();
    for row in rows.clone() {
        columns.resize_with(columns.len().max(sheet.width(row)), Default::default);
        for (cell, (seen, hits)) in sheet.row(row).zip(&mut columns) {
            if seen.insert(cell) && is_picture(cell) {
                hits.push(row);
            }
        }
    }
    // The labels `cat` and `1` may be the names of files too, but labels repeat.
    let tried = rows.count();
    let names_pictures = |(column, (seen, hits)): &(usize, (HashSet<&str>, Hits))| {
        hits.first()
            .is_some_and(|&row| is_file_name(sheet.cell(row, *column)) || seen.len() * 4 > tried)
    };
    columns
        .into_iter()
        .enumerate()
        .filter(names_pictures)
        .map(|(column, (_, hits))| (column, hits))
        .collect()
}

/// Whether two columns name the same files, as a name and a whole path do.
fn are_alike(sheet: &Sheet, rows: &[usize], one: usize, other: usize) -> bool {
    rows.iter().all(|&row| {
        let (one, other) = (sheet.cell(row, one), sheet.cell(row, other));
        one.ends_with(other) || other.ends_with(one)
    })
}

/// How strongly a heading says that its column names the pictures.
fn aptness(heading: &str) -> u8 {
    let words = Words::of(heading);
    let has_any = |wanted: &[&str]| wanted.iter().any(|word| words.has(word));
    match words.role() {
        _ if heading.is_empty() || has_any(&["index", "idx", "unnamed", "mask"]) => 0,
        Some(Role::Labels | Role::ClassNames) => 0,
        None => 1,
        _ if has_any(&["image", "img", "picture", "photo"]) => 4,
        _ if has_any(&["file", "filename", "path"]) => 3,
        Some(_) => 2,
    }
}

/// Above the first row whose picture is found there may be a title, the header, units, and rows
/// whose pictures are missing.
fn header_row(sheet: &Sheet, key: usize, hits: &[usize]) -> Option<usize> {
    let filled = |row: usize| sheet.row(row).filter(|cell| !cell.is_empty()).count();
    let is_apt = |row: usize| aptness(sheet.cell(row, key)) > 1;
    let shares_a_value = |row: usize| {
        let is_shared = |(column, cell): (usize, &str)| {
            !cell.is_empty()
                && hits.iter().take(FIRST_ROWS).any(|&hit| sheet.cell(hit, column) == cell)
        };
        sheet.row(row).enumerate().any(is_shared)
    };
    let is_data = |row: usize| {
        let name = sheet.cell(row, key);
        let has_digit = name.contains(|letter: char| letter.is_ascii_digit());
        is_file_name(name)
            || (!name.is_empty() && !is_apt(row) && (has_digit || shares_a_value(row)))
    };
    // pandas leaves the heading of its index blank.
    let is_full = |row: usize| {
        (filled(row) + usize::from(sheet.cell(row, 0).is_empty())) * 2 > filled(hits[0])
    };
    (0..hits[0].min(FIRST_ROWS))
        .filter(|&row| is_full(row) && !is_data(row))
        .max_by_key(|&row| (is_apt(row), filled(row)))
}
