//! Finding the picture that a cell names, however loosely it was written.

use std::ops::Range;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use unicode_normalization::UnicodeNormalization;

use crate::formats::is_file_name;

/// Pictures, sorted by their paths read backwards, so that those which end alike lie together.
pub(super) struct Lookup {
    entries: Vec<Entry>,
}

pub(super) struct Entry {
    key: String,
    /// Its place among all the pictures.
    pub picture: usize,
}

/// The pictures whose paths end most like a cell.
pub(super) struct Candidates<'a> {
    pub entries: &'a [Entry],
    /// How many steps of the cell's path they share, from its end, and how many they do not.
    pub shared: usize,
    pub unshared: usize,
}

impl Lookup {
    pub fn new(pictures: &[PathBuf], scope: Range<usize>) -> Self {
        let entry =
            |picture: usize| Entry { key: key(&pictures[picture].to_string_lossy()), picture };
        let mut entries: Vec<Entry> = scope.into_par_iter().map(entry).collect();
        entries.par_sort_unstable_by(|one, other| {
            (&one.key, one.picture).cmp(&(&other.key, other.picture))
        });
        Self { entries }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// `folder` is the table's own, from which a relative path leads first.
    pub fn find(&self, cell: &str, folder: &Path) -> Option<Candidates<'_>> {
        let wanted = key(cell);
        let steps = wanted.matches('/').count();
        let (mut entries, mut shared) = (&self.entries[..], 0);
        for (slash, _) in wanted.match_indices('/') {
            match leading(entries, &wanted[..=slash], |key, end| key.starts_with(end)) {
                [] => break,
                fewer => (entries, shared) = (fewer, shared + 1),
            }
        }
        if entries.len() > 1 && shared == steps {
            let whole = key(&format!("{}/{cell}", folder.display()));
            if let exact @ [_, ..] = leading(entries, &whole, |key, whole| key == whole) {
                entries = exact;
            }
        }
        (shared > 0).then_some(Candidates { entries, shared, unshared: steps - shared })
    }
}

/// The entries from the place of `wanted` on, for as long as their keys `fit` it.
fn leading<'a>(entries: &'a [Entry], wanted: &str, fit: fn(&str, &str) -> bool) -> &'a [Entry] {
    let rest = &entries[entries.partition_point(|entry| entry.key.as_str() < wanted)..];
    // Nearly always one entry fits, which two comparisons show.
    let near = if rest.get(1).is_some_and(|next| fit(&next.key, wanted)) {
        rest.len()
    } else {
        rest.len().min(1)
    };
    &rest[..rest[..near].partition_point(|entry| fit(&entry.key, wanted))]
}

/// `Train\007.JPG` becomes `7/train/`: spreadsheets drop zeros, and Windows ignores case.
fn key(path: &str) -> String {
    let path = match path.is_ascii() {
        true => path.to_ascii_lowercase(),
        false => path.to_lowercase().nfc().collect(),
    };
    let mut steps = steps_backwards(&path);
    let Some(stem) = steps.next().map(stem) else { return String::new() };
    let number = stem.strip_suffix(".0").unwrap_or(stem);
    let is_number = !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit());
    let mut key = String::with_capacity(path.len() + 1);
    for step in
        [if is_number { number.trim_start_matches('0') } else { stem }].into_iter().chain(steps)
    {
        key.extend([step, "/"]);
    }
    key
}

fn steps_backwards(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit(['/', '\\']).filter(|step| !["", ".", ".."].contains(step))
}

fn stem(name: &str) -> &str {
    name.rsplit_once('.').filter(|_| is_file_name(name)).map_or(name, |(stem, _)| stem)
}

/// How far a cell's spelling is from that of a picture with the same key, from 0.
pub(super) fn looseness(cell: &str, picture: &Path) -> u8 {
    let written = steps_backwards(cell).next().unwrap_or_default();
    let name = picture.file_name().unwrap_or_default().to_string_lossy();
    match () {
        _ if written == name => 0,
        _ if written.eq_ignore_ascii_case(&name) => 1,
        _ if stem(written) == stem(&name) => 2,
        _ => 3,
    }
}
