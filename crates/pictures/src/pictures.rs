//! Pictures as they came: an array in memory, or files not yet decoded.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::decode::stated_shape;
use crate::encoded::Files;
use crate::paths::folder_of;
use crate::{Error, Pixels, Result, Scale, Shape, Values};

/// Pictures as they came. Cheap to clone and to select from; [`Pictures::prepare`] makes a
/// model's input of them.
#[derive(Clone)]
pub struct Pictures {
    content: Arc<Content>,
    /// Which of the content's pictures these are; `None` is all of them, in order.
    selection: Option<Arc<Vec<usize>>>,
}

pub(crate) enum Content {
    Array { name: String, pixels: Pixels, scale: Scale },
    Files(Files),
}

impl Pictures {
    /// A path may lead into a zip archive, as `photos.zip/cat/1.jpg` does.
    pub fn from_files(paths: Vec<PathBuf>) -> Self {
        Self::from_shared_files(Arc::new(paths))
    }

    /// The same, for a list that others keep too.
    pub fn from_shared_files(paths: Arc<Vec<PathBuf>>) -> Self {
        Self::of(Content::Files(Files::Paths(paths)))
    }

    /// One picture file that is already in memory. `name` stands for its path.
    pub fn from_encoded(name: &str, bytes: Vec<u8>) -> Self {
        Self::from_encoded_files(vec![(name.into(), bytes)])
    }

    /// The same, for several.
    pub fn from_encoded_files(files: Vec<(PathBuf, Vec<u8>)>) -> Self {
        Self::of(Content::Files(Files::InMemory(files)))
    }

    /// Pictures in memory. `name` stands for them in messages.
    pub fn from_pixels(name: &str, pixels: Pixels, scale: Scale) -> Self {
        Self::of(Content::Array { name: name.into(), pixels, scale })
    }

    fn of(content: Content) -> Self {
        Self { content: Arc::new(content), selection: None }
    }

    pub fn len(&self) -> usize {
        match (&self.selection, self.content()) {
            (Some(selection), _) => selection.len(),
            (None, Content::Array { pixels, .. }) => pixels.len(),
            (None, Content::Files(files)) => files.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The shape of an array's pictures; `None` for files.
    pub fn shape(&self) -> Option<Shape> {
        match self.content() {
            Content::Array { pixels, .. } => Some(pixels.shape),
            Content::Files(_) => None,
        }
    }

    /// The shape of an array's pictures, or the one size that every readable file's header
    /// states. Grey files among colour ones count as colour.
    pub fn common_shape(&self) -> Option<Shape> {
        let Content::Files(files) = self.content() else {
            return self.shape();
        };
        (0..self.len())
            .into_par_iter()
            .filter_map(|index| stated_shape(files.get(self.original(index))).map(Some))
            .try_reduce_with(|one, other| {
                let channels = one.channels.max(other.channels);
                ((one.height, one.width) == (other.height, other.width))
                    .then_some(Shape { channels, ..one })
            })?
    }

    pub fn scale(&self) -> Scale {
        match self.content() {
            Content::Array { scale, .. } => *scale,
            Content::Files(_) => Scale::BYTES,
        }
    }

    /// A file's path, or `file.h5#12` with the picture's index in that file.
    pub fn name(&self, index: usize) -> String {
        match self.content() {
            Content::Array { name, .. } => format!("{name}#{}", self.original(index)),
            Content::Files(files) => files.get(self.original(index)).path.display().to_string(),
        }
    }

    /// A picture's file exactly as it is stored, for copying it. An array's pictures have none.
    pub fn file_bytes(&self, index: usize) -> Result<Option<Vec<u8>>> {
        let Content::Files(files) = self.content() else { return Ok(None) };
        let file = files.get(self.original(index));
        let bytes = file.open().and_then(|opened| opened.finish(Vec::new()));
        bytes.map(Some).map_err(Error::io(file.path))
    }

    /// The file that the pictures came from, or the folder that holds them all.
    pub fn origin(&self) -> String {
        match self.content() {
            Content::Array { name, .. } => name.clone(),
            Content::Files(Files::InMemory(files)) if let [(name, _)] = &files[..] => {
                name.display().to_string()
            }
            Content::Files(files) => {
                let paths = || (0..self.len()).map(|index| files.get(self.original(index)).path);
                let first = paths().next().map_or(Path::new("."), folder_of);
                let common =
                    first.ancestors().find(|folder| paths().all(|path| path.starts_with(folder)));
                common
                    .filter(|folder| !folder.as_os_str().is_empty())
                    .unwrap_or(first)
                    .display()
                    .to_string()
            }
        }
    }

    /// The pictures at `indices`, in that order. No pixels are copied.
    pub fn select(&self, indices: &[usize]) -> Self {
        let selection: Vec<usize> = indices.iter().map(|&index| self.original(index)).collect();
        let all = Self { selection: None, ..self.clone() };
        if selection.iter().copied().eq(0..all.len()) {
            return all;
        }
        Self { selection: Some(Arc::new(selection)), ..all }
    }

    /// A number for each picture's content, which is the same in every release: XXH3 of a file's
    /// bytes, or of an array's values and shape. An unreadable file's matches no other.
    pub fn fingerprints(&self) -> Vec<u128> {
        let indices = (0..self.len()).into_par_iter().map(|index| self.original(index));
        match self.content() {
            Content::Files(files) => indices
                .map(|index| files.get(index).fingerprint().unwrap_or_else(|_| rand::random()))
                .collect(),
            Content::Array { pixels, .. } => {
                let seed = xxh3_64(pixels.shape.to_string().as_bytes());
                let content = |index| match &pixels.values {
                    Values::Bytes(values) => pixels.picture(values, index),
                    Values::Floats(values) => bytemuck::cast_slice(pixels.picture(values, index)),
                };
                indices.map(|index| xxh3_128_with_seed(content(index), seed)).collect()
            }
        }
    }

    pub(crate) fn content(&self) -> &Content {
        &self.content
    }

    pub(crate) fn selection(&self) -> Option<&[usize]> {
        self.selection.as_ref().map(|selection| selection.as_slice())
    }

    /// Where picture `index` is in the content.
    pub(crate) fn original(&self, index: usize) -> usize {
        self.selection().map_or(index, |selection| selection[index])
    }
}

impl std::fmt::Debug for Pictures {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} pictures from {}", self.len(), self.origin())
    }
}
