//! One table, with each of its rows matched to a picture.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::header::Header;
use super::lookup::{Lookup, looseness};
use super::shelf::Shelf;
use super::split_column::SplitColumn;
use crate::error::{Parsed, counted, refuse};
use crate::formats::{Sheet, is_file_name};
use crate::names::Part;
use purr_pictures::paths::folder_of;

pub(super) struct Table {
    pub path: PathBuf,
    /// The split that its name or its folder gives it.
    pub part: Option<Part>,
    pub sheet: Sheet,
    pub header: Header,
    pub split: Option<SplitColumn>,
    /// Each row whose picture was found, with that picture.
    pub found: Vec<(usize, usize)>,
    missing: Vec<usize>,
    /// The split whose pictures were taken, where the table does not say and others fit too.
    assumed: Option<Part>,
    /// Whether it is for testing, yet its bare ids find pictures in a training folder.
    finds_training_pictures: bool,
}

#[derive(Clone, Copy)]
struct Match {
    picture: usize,
    looseness: u8,
    shared: usize,
    unshared: usize,
}

impl Table {
    /// `None` if the sheet lists none of the pictures.
    pub fn new(
        path: &Path,
        part: Option<Part>,
        sheet: Sheet,
        shelf: &Shelf,
        lookup: &Lookup,
    ) -> Parsed<Option<Self>> {
        let is_picture = |cell: &str| lookup.find(cell, folder_of(path)).is_some();
        let Some(header) = Header::find(&sheet, is_picture)? else { return Ok(None) };
        let mut table = Self {
            path: path.to_owned(),
            part,
            split: SplitColumn::find(&sheet, &header),
            sheet,
            header,
            found: Vec::new(),
            missing: Vec::new(),
            assumed: None,
            finds_training_pictures: false,
        };
        let matches = table.matches(shelf, lookup, |_| None).or_else(|ambiguity| {
            // `train/1.jpg` and `test/1.jpg`: the row's split, or the table's, settles which is meant.
            let on_shelf: BTreeSet<&Part> = shelf.parts.iter().flatten().collect();
            let is_on_shelf = |part: &Part| on_shelf.contains(part);
            let fallback = (part != Some(Part::Test)).then_some(shelf.usual_part);
            let own = part.into_iter().chain(fallback).find(is_on_shelf).ok_or(ambiguity)?;
            table.assumed = Some(own).filter(|own| Some(*own) != part && table.split.is_none());
            let stated = |row: usize| table.split.as_ref()?.parts[row].filter(is_on_shelf);
            table.matches(shelf, lookup, |row| stated(row).or(Some(own)))
        })?;
        let is_for_training =
            |found: &Match| found.shared == 1 && shelf.parts[found.picture] == Some(Part::Train);
        table.finds_training_pictures =
            part == Some(Part::Test) && matches.iter().flatten().any(is_for_training);
        table.keep_closest(&matches);
        if table.is_chance(lookup) {
            return Ok(None);
        }
        table.check_widths()?;
        Ok(Some(table))
    }

    pub fn id(&self, row: usize) -> &str {
        self.sheet.cell(row, self.header.key)
    }

    /// A column's cells in the rows that have a picture.
    pub fn column(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.found.iter().map(move |&(row, _)| self.sheet.cell(row, column))
    }

    pub fn warnings(&self) -> Vec<String> {
        let ids = self.missing.iter().map(|&row| match self.id(row) {
            "" => format!("line {}", self.sheet.line(row)),
            id => id.to_owned(),
        });
        let file = self.path.display();
        let assumption = self.assumed.map(|part| {
            format!("{file}: its ids fit pictures of several splits, and the {part} ones are taken; for others, put their split in the table's name")
        });
        let doubt = self.finds_training_pictures.then(|| {
            format!("{file}: it is for testing, but its ids find pictures in a training folder; if others are meant, put those in a folder named test")
        });
        let missing = counted(file, "rows with no picture file", ids);
        [assumption, doubt, missing].into_iter().flatten().collect()
    }

    /// Each row's picture, among all or among those of the split that `part_of` gives the row.
    fn matches(
        &self,
        shelf: &Shelf,
        lookup: &Lookup,
        part_of: impl Fn(usize) -> Option<Part> + Sync,
    ) -> Parsed<Vec<Option<Match>>> {
        let match_of = |row: usize| {
            let (id, part) = (self.id(row), part_of(row));
            let Some(candidates) = lookup.find(id, folder_of(&self.path)) else { return Ok(None) };
            let mut ranked: Vec<(u8, usize)> = (candidates.entries.iter())
                .filter(|entry| part.is_none() || shelf.parts[entry.picture] == part)
                .map(|entry| (looseness(id, &shelf.pictures[entry.picture]), entry.picture))
                .collect();
            ranked.sort_unstable();
            if let [(best, one), (next, other), ..] = ranked[..]
                && best == next
            {
                refuse!(
                    "{id:?}, on line {}, could be {} or {}; write each picture's folder and extension in the table, or move one",
                    self.sheet.line(row),
                    shelf.name(one),
                    shelf.name(other)
                );
            }
            let (shared, unshared) = (candidates.shared, candidates.unshared);
            Ok(ranked.first().map(|&(looseness, picture)| Match {
                picture,
                looseness,
                shared,
                unshared,
            }))
        };
        (self.header.first_row..self.sheet.len()).into_par_iter().map(match_of).collect()
    }

    /// A row whose file is missing may still resemble another: `cat/1.jpg` is like `dog/1.jpg`,
    /// and `01.jpg` like `1.jpg`. It then matches worse than the other rows do.
    fn keep_closest(&mut self, matches: &[Option<Match>]) {
        let all = || matches.iter().flatten();
        let most_shared = all().map(|found| found.shared).max();
        let least_unshared = all().map(|found| found.unshared).min();
        let fits = |found: &&Match| {
            Some(found.unshared) == least_unshared || Some(found.shared) == most_shared
        };
        let mut closest = HashMap::new();
        for found in all().filter(fits) {
            let best = closest.entry(found.picture).or_insert(found.looseness);
            *best = found.looseness.min(*best);
        }
        for (row, found) in (self.header.first_row..).zip(matches) {
            match found.as_ref().filter(fits) {
                Some(found) if closest[&found.picture] == found.looseness => {
                    self.found.push((row, found.picture))
                }
                _ => self.missing.push(row),
            }
        }
    }

    /// Any table has numbers, and many folders have a `1.jpg`.
    fn is_chance(&self, lookup: &Lookup) -> bool {
        let Some(&(row, _)) = self.found.first() else { return true };
        let are_many =
            self.found.len() >= self.missing.len() || self.found.len() * 4 >= lookup.len();
        let is_bare_numbers = !self.header.is_written
            && self.sheet.width(row) > 3
            && self.id(row).parse::<f64>().is_ok();
        !is_file_name(self.id(row)) && (!are_many || is_bare_numbers)
    }

    fn check_widths(&self) -> Parsed<()> {
        let width = self.header.headings.len();
        let is_long = |row: &usize| {
            (width..self.sheet.width(*row)).any(|column| !self.sheet.cell(*row, column).is_empty())
        };
        match self.found.iter().map(|&(row, _)| row).find(is_long) {
            Some(row) => refuse!(
                "line {} has more values than the {width} headings; put quotes around a cell that holds a list, or mend the header",
                self.sheet.line(row)
            ),
            None => Ok(()),
        }
    }
}
