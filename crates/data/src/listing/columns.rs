//! Which columns hold the labels: one of names or lists, or several of 0 and 1.

use std::collections::HashSet;

use super::table::Table;
use crate::Result;
use crate::error::{Flaw, OpenOption, some_of};
use crate::formats::number;
use crate::names::{Part, Role, Words};
use purr_pictures::paths::file_name;

/// What a table's own header says of its labels, from the least telling to the most.
enum Choice {
    Unlabelled,
    Guessed(Vec<usize>),
    Unclear(Flaw),
    Named(Vec<usize>),
}

impl Choice {
    fn weight(&self) -> u8 {
        match self {
            Self::Unlabelled => 0,
            Self::Guessed(_) => 1,
            Self::Unclear(_) => 2,
            Self::Named(_) => 3,
        }
    }
}

/// The label columns of each table, which are none if it has no labels.
pub(super) fn label_columns(
    tables: &[Table],
    option: Option<&str>,
    warnings: &mut Vec<String>,
) -> Result<Vec<Vec<usize>>> {
    let mut chosen = match option {
        Some(option) => as_asked(tables, option)?,
        None => as_headed(tables, warnings)?,
    };
    for (columns, table) in chosen.iter_mut().zip(tables) {
        // A submission's labels only show the form.
        if is_submission(table) || columns.iter().all(|&column| table.is_blank(column)) {
            columns.clear();
        }
    }
    Ok(chosen)
}

fn is_submission(table: &Table) -> bool {
    Words::of_file(&table.path).is_submission()
}

fn as_asked(tables: &[Table], option: &str) -> Result<Vec<Vec<usize>>> {
    let chosen: Vec<Vec<usize>> = (tables.iter())
        .map(|table| {
            table.find([option]).or_else(|| table.find(option.split(','))).unwrap_or_default()
        })
        .collect();
    if chosen.iter().all(Vec::is_empty) {
        let table = &tables[0];
        let absent = option.split(',').find(|name| table.find([*name]).is_none()).unwrap_or(option);
        let problem = format!(
            "has no column of labels named {absent:?}; it has {}",
            some_of(&table.header.headings)
        );
        return Err(Flaw::needs(OpenOption::Labels, problem).in_file(table.path.display()));
    }
    Ok(chosen)
}

/// The training table leads: a test table often has all of its columns but the labels.
fn as_headed(tables: &[Table], warnings: &mut Vec<String>) -> Result<Vec<Vec<usize>>> {
    let mut choices: Vec<Choice> = tables.iter().map(Table::own_choice).collect();
    let rank = |&index: &usize| {
        (matches!(tables[index].part, None | Some(Part::Train)), choices[index].weight())
    };
    let first = (0..tables.len()).rev().max_by_key(rank).unwrap_or(0);
    let leader = &tables[first];
    let columns = match std::mem::replace(&mut choices[first], Choice::Unlabelled) {
        Choice::Unclear(flaw) => return Err(flaw.in_file(leader.path.display())),
        Choice::Unlabelled => Vec::new(),
        Choice::Named(columns) => columns,
        Choice::Guessed(columns) => {
            if let ([column], true) = (&columns[..], leader.header.is_written) {
                warnings.push(format!(
                    "{}: the column {:?} is taken for the labels; the labels option names others",
                    leader.path.display(),
                    leader.header.headings[*column]
                ));
            }
            columns
        }
    };
    let headings = || columns.iter().map(|&column| leader.header.headings[column].as_str());
    let follow = |(index, choice): (usize, Choice)| match choice {
        _ if index == first => columns.clone(),
        Choice::Named(own) => own,
        _ => tables[index].find(headings()).unwrap_or_default(),
    };
    Ok(choices.into_iter().enumerate().map(follow).collect())
}

impl Table {
    fn words(&self, column: usize) -> Words {
        Words::of(&self.header.headings[column])
    }

    fn is_blank(&self, column: usize) -> bool {
        self.column(column).all(str::is_empty)
    }

    /// The columns with these headings or numbers, if it has them all.
    fn find<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Option<Vec<usize>> {
        let headings = &self.header.headings;
        let find = |name: &str| {
            let exact = headings.iter().position(|heading| heading == name);
            exact
                .or_else(|| headings.iter().position(|heading| heading.eq_ignore_ascii_case(name)))
                .or_else(|| name.parse::<usize>().ok()?.checked_sub(1))
                .filter(|&column| column < headings.len() && column != self.header.key)
        };
        names.into_iter().map(|name| find(name.trim())).collect()
    }

    fn own_choice(&self) -> Choice {
        if is_submission(self) {
            return Choice::Unlabelled;
        }
        // In Roboflow's export every heading is a class, whatever it is called.
        if file_name(&self.path) == "_classes.csv" {
            let headed = (0..self.header.headings.len())
                .filter(|&column| !self.header.headings[column].is_empty());
            return Choice::Named(headed.filter(|&column| column != self.header.key).collect());
        }
        let others = self.other_columns();
        // A few slips are refused later, with their lines.
        let is_flag_column = |&column: &usize| {
            let slips = self.column(column).filter(|cell| flag(cell).is_none());
            slips.count() * 10 <= self.found.len()
        };
        let is_flags = |columns: &[usize]| columns.len() > 1 && columns.iter().all(is_flag_column);
        let is_named = |&column: &usize| {
            let words = self.words(column);
            // Among other columns, `y` is as likely to be a place in the picture.
            matches!(words.role(), Some(Role::Labels | Role::ClassNames)) && !words.has("y")
                || words.is_tags()
        };
        let named: Vec<usize> = others.iter().copied().filter(is_named).collect();
        match named[..] {
            _ if others.is_empty() => Choice::Unlabelled,
            [_] if is_flags(&others) => Choice::Guessed(named),
            [_] => Choice::Named(named),
            _ if others.len() == 1 || is_flags(&others) => Choice::Guessed(others),
            [one, other] if self.say_the_same(one, other) => {
                let is_numbers = self.column(one).all(|cell| number(cell.as_bytes()).is_some());
                Choice::Named(vec![if is_numbers { other } else { one }])
            }
            _ => {
                let headings: Vec<_> =
                    others.iter().map(|&column| &self.header.headings[column]).collect();
                let problem = format!(
                    "any of the columns {} could be the labels; name one, or several of 0 and 1 with commas between",
                    some_of(&headings)
                );
                Choice::Unclear(Flaw::needs(OpenOption::Labels, problem))
            }
        }
    }

    /// All but the pictures' names, their split, row numbers and empty columns.
    fn other_columns(&self) -> Vec<usize> {
        let split = self.split.as_ref().map(|split| split.column);
        let identifies_rows = |column: usize| {
            let heading = &self.header.headings[column];
            let mut seen = HashSet::new();
            (heading.is_empty() || self.words(column).role() == Some(Role::Identifiers))
                && self.column(column).all(|cell| seen.insert(cell))
        };
        (0..self.header.headings.len())
            .filter(|&column| column != self.header.key && Some(column) != split)
            .filter(|&column| !self.is_blank(column) && !identifies_rows(column))
            .collect()
    }

    /// As `class_id` and `class_name` do.
    fn say_the_same(&self, one: usize, other: usize) -> bool {
        let pairs: HashSet<_> = self.column(one).zip(self.column(other)).collect();
        [one, other]
            .iter()
            .all(|&column| self.column(column).collect::<HashSet<_>>().len() == pairs.len())
    }
}

/// A cell that says whether a picture has a label.
pub(super) fn flag(cell: &str) -> Option<bool> {
    let is_any = |words: [&str; 2]| words.iter().any(|word| cell.eq_ignore_ascii_case(word));
    match number(cell.as_bytes()) {
        Some(1.0) => Some(true),
        Some(0.0) => Some(false),
        _ if is_any(["true", "yes"]) => Some(true),
        _ => is_any(["false", "no"]).then_some(false),
    }
}
