//! The folder's pictures. None is ever moved or changed.

use std::collections::HashMap;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use purr_models::MODEL_FILE;
use purr_pictures::{Framing, Pictures, Preparation, Scale, Shape, find_pictures, prepare_encoded};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use super::labels::Labels;
use crate::Source;
use crate::new_file::write_new;

/// Where a run folder keeps sorted copies.
pub const SORTED: &str = "sorted";
const THUMBNAIL: Shape = Shape { height: 224, width: 224, channels: 3 };

pub struct Album {
    pub root: PathBuf,
    paths: Vec<PathBuf>,
    pub splits: Vec<Split>,
}

/// Only training pictures are learned from, or put forward for labelling.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Split {
    #[default]
    Train,
    Validation,
    Test,
}

impl Album {
    /// With what the user should know.
    pub fn open(folder: &Path) -> Result<(Self, Vec<String>)> {
        let root = folder.canonicalize().ok().filter(|root| root.is_dir());
        let root = root.ok_or_else(|| Error::NoFolder(folder.into()))?;
        let (mut paths, outside): (Vec<_>, Vec<_>) =
            find_pictures(&root)?.into_par_iter().partition(|path| is_inside(&root, path));
        paths.retain(|path| !is_sorted_copy(&root, path));

        let mut notices = Vec::new();
        if !outside.is_empty() {
            let count = outside.len();
            notices.push(format!("links that lead out of the folder are left out ({count})"));
        }
        Ok((Self { root, splits: vec![Split::Train; paths.len()], paths }, notices))
    }

    /// The labels and splits that training would read in the folder.
    pub fn given_labels(&mut self, notices: &mut Vec<String>) -> Labels {
        let mut labels = Labels { classes: Vec::new(), of_picture: vec![None; self.len()] };
        if !self.paths.is_empty() {
            notices.extend(self.read_labels(&mut labels).err());
        }
        labels
    }

    fn read_labels(&mut self, labels: &mut Labels) -> std::result::Result<(), String> {
        let dataset = Source::new(self.root.to_string_lossy()).open(&());
        let dataset = dataset.map_err(|cause| format!("no labels are taken over: {cause}"))?;
        let places: HashMap<_, _> =
            self.paths.iter().map(|path| path.to_string_lossy()).zip(0..).collect();
        let splits = [
            (dataset.train, Split::Train),
            (dataset.validation, Split::Validation),
            (dataset.test, Split::Test),
        ];
        for (split, kind) in splits {
            let Some(split) = split else { continue };
            if split.tags.is_some() {
                return Err(
                    "no labels are taken over, as the studio gives a picture only one".into()
                );
            }
            for index in 0..split.pictures.len() {
                let Some(&picture) = places.get(&*split.pictures.name(index)) else { continue };
                self.splits[picture] = kind;
                // A lone subfolder only holds the heap.
                let given = split.labels.as_ref().filter(|_| dataset.classes.len() > 1);
                labels.of_picture[picture] =
                    given.map(|given| labels.admit(&dataset.classes[given[index] as usize]));
            }
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.paths.len()
    }

    /// Its path within the folder, with `/` on every system.
    pub fn name(&self, picture: usize) -> String {
        let steps = self.paths[picture].iter().skip(self.root.iter().count());
        steps.map(|step| step.to_string_lossy()).collect::<Vec<_>>().join("/")
    }

    /// The folder, and the picture's path.
    pub fn locate(&self, picture: usize) -> Result<(PathBuf, PathBuf)> {
        let path = self.paths.get(picture).ok_or(Error::NoSuchPicture(picture))?;
        Ok((self.root.clone(), path.clone()))
    }

    pub fn pictures(&self, some: impl IntoIterator<Item = usize>) -> Pictures {
        Pictures::from_files(some.into_iter().map(|picture| self.paths[picture].clone()).collect())
    }

    /// The same file again is the same picture.
    pub fn add(&mut self, name: &str, contents: &[u8]) -> Result<usize> {
        let path = write_new(&self.root, Path::new(name), contents, Path::is_symlink)?;
        Ok(self.paths.iter().position(|known| *known == path).unwrap_or_else(|| {
            self.paths.push(path);
            self.splits.push(Split::Train);
            self.paths.len() - 1
        }))
    }
}

pub fn read_inside(root: &Path, path: &Path) -> Result<Vec<u8>> {
    if path.exists() && !is_inside(root, path) {
        return Err(Error::Outside(path.into()));
    }
    Ok(std::fs::read(path).map_err(purr_pictures::Error::io(path))?)
}

pub fn thumbnail(contents: &[u8]) -> Result<Vec<u8>> {
    let how = Preparation::new(THUMBNAIL, Framing::Crop { kept: 1.0 }, Scale::BYTES);
    let how = Preparation { rendering: Some(Default::default()), ..how };
    let (image, mut jpeg) = (prepare_encoded("the file", contents, &how)?.to_image(0), Vec::new());
    let written = image.write_to(Cursor::new(&mut jpeg), image::ImageFormat::Jpeg);
    written.expect("a small colour picture can be written to memory");
    Ok(jpeg)
}

fn is_inside(root: &Path, path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real.starts_with(root))
}

/// Runs are saved within the folder if the studio is started there.
fn is_sorted_copy(root: &Path, path: &Path) -> bool {
    let mut folders = path.ancestors().take_while(|folder| *folder != root);
    folders.any(|folder| folder.ends_with(SORTED) && folder.with_file_name(MODEL_FILE).exists())
}
