//! Copying pictures into a folder for each class. No original is moved, changed or replaced.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use purr_models::{Answer, likeliest};
use purr_pictures::Pictures;

use crate::new_file::{numbered, plain_name, write_new};
use crate::{Error, Result};

const UNFAMILIAR: &str = "_unfamiliar";
const NO_LABEL: &str = "_no-label";

pub struct Sorter {
    root: PathBuf,
    /// The name of each class's folder.
    folders: Vec<String>,
    copies: HashSet<PathBuf>,
}

impl Sorter {
    pub fn new(root: &Path, classes: &[String]) -> Self {
        // In lower case, since many file systems take `Cat` for `cat`.
        let mut taken = HashSet::from([UNFAMILIAR, NO_LABEL].map(String::from));
        let folder = |class: &String| {
            let mut names = (1..).map(|number| numbered(&plain_name(class), number));
            names.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default()
        };
        let folders = classes.iter().map(folder).collect();
        Self { root: root.into(), folders, copies: HashSet::new() }
    }

    /// Into the folder of its likeliest class, of each of its labels, or of the unfamiliar.
    pub fn copy_as_answered(
        &mut self,
        pictures: &Pictures,
        index: usize,
        answer: &Answer,
    ) -> Result<()> {
        match &answer.labels {
            _ if answer.is_unfamiliar => {
                self.copy_into(pictures, index, self.root.join(UNFAMILIAR))
            }
            None => self.copy(pictures, index, likeliest(&answer.probabilities)),
            Some(labels) if labels.is_empty() => {
                self.copy_into(pictures, index, self.root.join(NO_LABEL))
            }
            Some(labels) => {
                labels.iter().try_for_each(|&class| self.copy(pictures, index, class as usize))
            }
        }
    }

    /// Sorting a picture again adds nothing.
    pub fn copy(&mut self, pictures: &Pictures, index: usize, class: usize) -> Result<()> {
        self.copy_into(pictures, index, self.root.join(&self.folders[class]))
    }

    fn copy_into(&mut self, pictures: &Pictures, index: usize, folder: PathBuf) -> Result<()> {
        let contents = pictures.file_bytes(index)?.ok_or_else(|| {
            let origin = pictures.origin();
            Error::Setting(format!(
                "{origin} holds an array, with no files to copy. Sort picture files"
            ))
        })?;
        let name = PathBuf::from(pictures.name(index));
        let copy = write_new(&folder, &name, &contents, |path| self.copies.contains(path))?;
        self.copies.insert(copy);
        Ok(())
    }
}
