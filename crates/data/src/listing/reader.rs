//! Reading the tables that list one shelf's pictures.

use std::path::{Path, PathBuf};

use super::shelf::{Lookups, Shelf, part_of_folder};
use super::table::Table;
use crate::error::Flaw;
use crate::formats::{Sheet, read_sheet};
use crate::names::{Part, Words};
use crate::{Error, Result};
use purr_pictures::paths::folder_of;

pub(super) struct Reader<'a> {
    shelf: &'a Shelf<'a>,
    lookups: Lookups,
    /// Why files were of no use. That is an error only if one was asked for, or nothing else is there.
    left_out: Vec<Error>,
}

impl<'a> Reader<'a> {
    pub fn new(shelf: &'a Shelf) -> Self {
        Self { shelf, lookups: Lookups::new(), left_out: Vec::new() }
    }

    fn table(&mut self, path: &Path, part: Option<Part>, sheet: Sheet) -> Result<Option<Table>> {
        let lookup = self.shelf.lookup(folder_of(path), &mut self.lookups);
        let no_pictures =
            sheet.listed_file().map(|file| Flaw::lists_files(file).in_file(path.display()));
        let table = Table::new(path, part, sheet, self.shelf, lookup)
            .map_err(|flaw| flaw.in_file(path.display()))?;
        self.left_out.extend(no_pictures.filter(|_| table.is_none()));
        Ok(table)
    }

    pub fn asked_for(&mut self, path: &Path, sheet: Sheet) -> Result<Option<Table>> {
        let table = self.table(path, part_by_name(path), sheet)?;
        self.left_out.pop().map_or(Ok(table), Err)
    }

    /// Those of `paths` that list pictures.
    pub fn tables(mut self, paths: &[PathBuf], warnings: &mut Vec<String>) -> Result<Vec<Table>> {
        const NAMED: usize = 5;
        let mut tables = Vec::new();
        for path in paths {
            let part =
                part_by_name(path).or_else(|| part_of_folder(self.shelf.root, folder_of(path)));
            match read_sheet(path) {
                Ok(Some(sheet)) => tables.extend(self.table(path, part, sheet)?),
                Ok(None) => {}
                Err(unreadable) => self.left_out.push(unreadable),
            }
        }
        if self.shelf.pictures.is_empty() && !self.left_out.is_empty() {
            return Err(self.left_out.swap_remove(0));
        }
        warnings.extend(
            self.left_out.iter().take(NAMED).map(|why| format!("a table is left out: {why}")),
        );
        Ok(tables)
    }
}

fn part_by_name(table: &Path) -> Option<Part> {
    let words = Words::of_file(table);
    words.part().or(words.is_submission().then_some(Part::Test))
}
