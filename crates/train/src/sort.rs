//! Copying pictures into a folder for each class. No original is moved, changed or replaced.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use purr_pictures::Error;

use crate::Result;
use crate::new_file::{numbered, plain_name, write_new};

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

    /// Into the folder of each of its `classes`. Sorting a picture again adds nothing.
    pub fn copy(&mut self, picture: &Path, classes: &[usize]) -> Result<()> {
        if classes.is_empty() {
            return self.copy_into(picture, self.root.join(NO_LABEL));
        }
        let folder = |sorter: &Self, class: usize| sorter.root.join(&sorter.folders[class]);
        classes.iter().try_for_each(|&class| self.copy_into(picture, folder(self, class)))
    }

    pub fn copy_unfamiliar(&mut self, picture: &Path) -> Result<()> {
        self.copy_into(picture, self.root.join(UNFAMILIAR))
    }

    fn copy_into(&mut self, picture: &Path, folder: PathBuf) -> Result<()> {
        let contents = std::fs::read(picture).map_err(Error::io(picture))?;
        let copy = write_new(&folder, picture, &contents, |path| self.copies.contains(path))?;
        self.copies.insert(copy);
        Ok(())
    }
}
