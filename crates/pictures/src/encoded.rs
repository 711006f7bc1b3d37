//! Picture files that are not yet decoded, wherever they are kept.

use std::io::{self, BufRead, BufReader, Cursor};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3;

use crate::files::{self, Opened, Seekable};
use crate::flaw::Parsed;
use crate::signature;

pub(crate) enum Files {
    Paths(Arc<Vec<PathBuf>>),
    /// Each with a name that stands for its path.
    InMemory(Vec<(PathBuf, Vec<u8>)>),
}

impl Files {
    pub fn len(&self) -> usize {
        match self {
            Self::Paths(paths) => paths.len(),
            Self::InMemory(files) => files.len(),
        }
    }

    pub fn get(&self, index: usize) -> Encoded<'_> {
        match self {
            Self::Paths(paths) => Encoded { path: &paths[index], in_memory: None },
            Self::InMemory(files) => {
                Encoded { path: &files[index].0, in_memory: Some(&files[index].1) }
            }
        }
    }
}

/// One picture file.
#[derive(Clone, Copy)]
pub(crate) struct Encoded<'a> {
    pub path: &'a Path,
    in_memory: Option<&'a [u8]>,
}

impl<'a> Encoded<'a> {
    pub fn open(self) -> io::Result<Opened<'a>> {
        let Some(bytes) = self.in_memory else { return files::open(self.path) };
        Ok(Opened { stream: Box::new(bytes), length: bytes.len() as u64, is_on_disk: false })
    }

    pub fn open_seekable(self) -> io::Result<Box<dyn Seekable + 'a>> {
        let Some(bytes) = self.in_memory else { return files::open_seekable(self.path) };
        Ok(Box::new(Cursor::new(bytes)))
    }

    /// All of its bytes, unless its first ones show that it is no picture.
    pub fn read(self) -> Parsed<Vec<u8>> {
        let mut file = self.open()?;
        let head = signature::head(&mut file.stream)?;
        signature::format_of(&head)?;
        Ok(file.finish(head)?)
    }

    pub fn fingerprint(self) -> io::Result<u128> {
        let Opened { stream, length, .. } = self.open()?;
        let mut file = BufReader::with_capacity(length.clamp(1 << 10, 1 << 16) as usize, stream);
        let mut hasher = Xxh3::new();
        while let block @ [_, ..] = file.fill_buf()? {
            hasher.update(block);
            let length = block.len();
            file.consume(length);
        }
        Ok(hasher.digest128())
    }
}
