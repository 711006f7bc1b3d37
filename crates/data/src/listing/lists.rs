//! Telling a cell that lists several labels from one label of several words.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::columns::flag;

/// How the cells of a column are read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Notation {
    Single,
    /// One label each, though they could be lists with this separator.
    Doubtful(char),
    Separated(char),
    /// `["cat", "dog"]`, as JSON, Python and NumPy write.
    Bracketed,
    /// `[0, 1, 1]`: a 1 in the place of each label.
    MultiHot,
}

impl Notation {
    /// `cells` are the column's distinct ones. `is_tags` is whether its heading promises lists.
    pub fn of(cells: &HashSet<&str>, is_tags: bool) -> Self {
        let cells = || cells.iter().copied().filter(|cell| !cell.is_empty());
        if cells().any(|cell| between_brackets(cell).is_some()) {
            let lists: Vec<Vec<String>> = cells().map(bracketed).collect();
            let is_multi_hot = |list: &Vec<String>| {
                list.len() == lists[0].len().max(2) && list.iter().all(|item| flag(item).is_some())
            };
            return if lists.iter().all(is_multi_hot) { Self::MultiHot } else { Self::Bracketed };
        }
        let is_used = |separator: &char| cells().any(|cell| cell.contains(*separator));
        let Some(separator) = ['|', ';', ',', ' '].into_iter().find(is_used) else {
            return Self::Single;
        };
        let lists: Vec<Vec<&str>> =
            cells().map(|cell| separated(cell, separator).collect()).collect();
        let mut uses: HashMap<&str, usize> = HashMap::new();
        lists.iter().flatten().for_each(|item| *uses.entry(item).or_default() += 1);
        let lengths_vary = lists.iter().any(|list| list.len() != lists[0].len());
        let recurring = uses.values().filter(|&&count| count > 1).count();
        let (is_list, may_be_list) = match separator {
            _ if is_tags => (true, true),
            ' ' if uses.keys().all(|item| item.parse::<u32>().is_ok()) => (true, true),
            // Few labels make many lists, where names of several words need many words.
            ' ' => {
                let are_combined = lists.len() > uses.len();
                (are_combined && lengths_vary && !has_joining_word(&lists, &uses), are_combined)
            }
            // "tench, Tinca tinca" is one class, whose names no other has.
            ',' => (lengths_vary && recurring * 4 >= uses.len(), true),
            _ => (true, true),
        };
        match (is_list, may_be_list) {
            (true, _) => Self::Separated(separator),
            (false, true) => Self::Doubtful(separator),
            (false, false) => Self::Single,
        }
    }

    pub fn split(self, cell: &str) -> Vec<String> {
        match self {
            _ if cell.is_empty() => Vec::new(),
            Self::Single | Self::Doubtful(_) => vec![cell.to_owned()],
            Self::Separated(separator) => separated(cell, separator).map(String::from).collect(),
            Self::Bracketed => bracketed(cell),
            Self::MultiHot => {
                let items = bracketed(cell);
                let places = (0..items.len()).filter(|&place| flag(&items[place]) == Some(true));
                places.map(|place| place.to_string()).collect()
            }
        }
    }

    /// What the user should know, where the other reading is possible.
    pub fn remark(self) -> Option<String> {
        match self {
            Self::Separated(separator @ (' ' | ',' | ';')) => Some(format!(
                "each cell is read as a list of labels with {separator:?} between them; if it is one label, join its words with _"
            )),
            Self::Doubtful(separator) => Some(format!(
                "each cell is read as one label, though some hold {separator:?}; if they are lists, head the column \"tags\""
            )),
            _ => None,
        }
    }
}

/// As "of" in "ace of spades": a word that every longer name has, and that never stands alone.
fn has_joining_word(lists: &[Vec<&str>], uses: &HashMap<&str, usize>) -> bool {
    let alone: HashSet<&str> =
        lists.iter().filter(|list| list.len() == 1).map(|list| list[0]).collect();
    uses.iter().any(|(word, &count)| !alone.contains(word) && count >= lists.len() - alone.len())
}

fn separated(text: &str, separator: char) -> impl Iterator<Item = &str> {
    text.split(separator).map(str::trim).filter(|item| !item.is_empty())
}

fn between_brackets(cell: &str) -> Option<&str> {
    cell.strip_prefix('[')?.strip_suffix(']')
}

fn bracketed(cell: &str) -> Vec<String> {
    if let Ok(items) = serde_json::from_str::<Vec<Value>>(cell) {
        return items
            .iter()
            .map(|item| item.as_str().map_or_else(|| item.to_string(), Into::into))
            .collect();
    }
    let Some(mut rest) = between_brackets(cell) else { return vec![cell.to_owned()] };
    // NumPy writes no commas.
    let separator = if rest.contains(',') { ',' } else { ' ' };
    let mut items = Vec::new();
    loop {
        rest = rest.trim_start_matches(|letter: char| letter == ',' || letter.is_whitespace());
        let (text, end) = match rest.chars().next() {
            None => return items,
            Some(quote @ ('\'' | '"')) => (&rest[1..], quote),
            Some(_) => (rest, separator),
        };
        let (item, after) = text.split_once(end).unwrap_or((text, ""));
        items.push(item.trim().to_owned());
        rest = after;
    }
}
