//! The pictures that tables may name, with the split that each one's folder gives it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::lookup::Lookup;
use crate::Pictures;
use crate::names::Part;
use purr_pictures::paths::folder_of;

pub(super) struct Shelf<'a> {
    pub root: &'a Path,
    /// Sorted, so that a folder's pictures lie together.
    pub pictures: &'a Arc<Vec<PathBuf>>,
    pub parts: Vec<Option<Part>>,
    /// The split that a table means, if it names none and its ids fit several.
    pub usual_part: Part,
}

impl<'a> Shelf<'a> {
    pub fn new(root: &'a Path, pictures: &'a Arc<Vec<PathBuf>>) -> Self {
        let mut parts = Vec::with_capacity(pictures.len());
        for neighbours in pictures.chunk_by(|one, next| one.parent() == next.parent()) {
            let part = part_of_folder(root, folder_of(&neighbours[0]));
            parts.resize(parts.len() + neighbours.len(), part);
        }
        Self { root, pictures, parts, usual_part: Part::Train }
    }

    /// The pictures for a table in `folder`: those under it, or else under the nearest folder
    /// above that has any. Tables that share them share one of the `lookups`.
    pub fn lookup<'l>(&self, folder: &Path, lookups: &'l mut Lookups) -> &'l Lookup {
        let under = |folder: &Path| {
            let start = self.pictures.partition_point(|picture| picture.as_path() < folder);
            let count =
                self.pictures[start..].partition_point(|picture| picture.starts_with(folder));
            (count > 0).then_some(start..start + count)
        };
        let scope = folder.ancestors().find_map(under).unwrap_or(0..self.pictures.len());
        lookups.entry(scope.clone()).or_insert_with(|| Lookup::new(self.pictures, scope))
    }

    pub fn select(&self, pictures: impl IntoIterator<Item = usize>) -> Pictures {
        let chosen: Vec<usize> = pictures.into_iter().collect();
        Pictures::from_shared_files(self.pictures.clone()).select(&chosen)
    }

    /// A picture's path from the root, for messages.
    pub fn name(&self, picture: usize) -> std::path::Display<'_> {
        let path = &self.pictures[picture];
        path.strip_prefix(self.root).unwrap_or(path).display()
    }
}

pub(super) type Lookups = HashMap<std::ops::Range<usize>, Lookup>;

/// The split that is named on the way from `root` down to `folder`.
pub(super) fn part_of_folder(root: &Path, folder: &Path) -> Option<Part> {
    let mut steps = folder.strip_prefix(root).unwrap_or(Path::new("")).iter();
    steps.find_map(|step| Part::of_numbered(&step.to_string_lossy()))
}
