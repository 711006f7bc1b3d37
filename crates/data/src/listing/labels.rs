//! The labels in each row of the tables.

use std::collections::{HashMap, HashSet};

use super::columns::flag;
use super::lists::Notation;
use super::table::Table;
use crate::classes::class_name;
use crate::error::{Flaw, OpenOption, Parsed, refuse};
use crate::formats::label_in;
use crate::names::Words;

/// A table that has labels, with the columns that hold them.
pub(super) struct Labelled {
    pub table: Table,
    pub columns: Vec<usize>,
}

impl Labelled {
    /// The classes that its header lists, if each has a column of 0 and 1.
    pub fn flag_headings(&self) -> Option<impl Iterator<Item = &str>> {
        let heading = |&column: &usize| self.table.header.headings[column].as_str();
        (self.columns.len() > 1).then(|| self.columns.iter().map(heading))
    }

    fn only_column(&self) -> Option<(&Table, usize)> {
        (self.columns.len() == 1).then(|| (&self.table, self.columns[0]))
    }
}

/// What each distinct cell stands for, decided over all the tables so that their splits agree.
pub(super) struct Meanings<'a> {
    /// `None` for a label that is missing.
    of_cell: HashMap<&'a str, Parsed<Option<Vec<String>>>>,
    has_lists: bool,
}

impl<'a> Meanings<'a> {
    pub fn of(tables: &'a [Labelled], warnings: &mut Vec<String>) -> Self {
        let columns = || tables.iter().filter_map(Labelled::only_column);
        let cells: HashSet<&str> =
            columns().flat_map(|(table, column)| table.column(column)).collect();
        let is_tags =
            columns().any(|(table, column)| Words::of(&table.header.headings[column]).is_tags());
        let notation = Notation::of(&cells, is_tags);
        if let Some(((table, _), remark)) = columns().next().zip(notation.remark()) {
            warnings.push(format!("{}: {remark}", table.path.display()));
        }
        let meaning =
            |cell| notation.split(cell).iter().map(|item| checked(item)).collect::<Parsed<_>>();
        let of_cell: HashMap<_, Parsed<Option<Vec<String>>>> =
            cells.into_iter().map(|cell| (cell, meaning(cell))).collect();
        let has_lists = of_cell.values().flatten().flatten().any(|labels| labels.len() > 1);
        Self { of_cell, has_lists }
    }

    /// A row's labels, sorted. `None` if its label is missing; among lists, an empty cell is an
    /// empty list.
    pub fn in_row(&self, labelled: &'a Labelled, row: usize) -> Parsed<Option<Vec<&str>>> {
        let Labelled { table, columns } = labelled;
        let line = table.sheet.line(row);
        let mut labels = Vec::new();
        if let [column] = columns[..] {
            let cell = table.sheet.cell(row, column);
            match &self.of_cell[cell] {
                Ok(Some(own)) if self.has_lists || !cell.is_empty() => {
                    labels = own.iter().map(String::as_str).collect()
                }
                Ok(_) => return Ok(None),
                Err(flaw) => return Err(flaw.on_line(line)),
            }
        } else {
            for &column in columns {
                let (heading, cell) =
                    (&table.header.headings[column], table.sheet.cell(row, column));
                match flag(cell) {
                    Some(true) => labels.push(heading.as_str()),
                    Some(false) => {}
                    None => refuse!(
                        "line {line} has {cell:?} under {heading:?}; where several columns hold the labels, each cell must be 0 or 1"
                    ),
                }
            }
        }
        labels.sort_unstable();
        labels.dedup();
        Ok(Some(labels))
    }
}

fn checked(item: &str) -> Parsed<Option<String>> {
    if item.contains(char::REPLACEMENT_CHARACTER) {
        refuse!("has the label \"{item}\", which is not UTF-8; save the table as UTF-8");
    }
    if item.starts_with('{') {
        let problem =
            "has a whole record as a label, as tables of boxes do; give each picture a class";
        return Err(Flaw::needs(OpenOption::Labels, problem));
    }
    Ok(label_in(item)?.map(|label| class_name(&label)))
}
