//! A zip archive's table of contents.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use zip::read::Config;
use zip::result::ZipError;
use zip::unstable::read::ZipIterable;

use super::member::Member;
use crate::flaw::{Flaw, Parsed, guarded};
use crate::memory::reserve;
use crate::refuse;

/// Every archive that has been read, since a picture's path is all that leads back to its own.
static KNOWN: Mutex<BTreeMap<PathBuf, Arc<Archive>>> = Mutex::new(BTreeMap::new());

pub(super) struct Archive {
    /// Sorted by name, so that a folder's lie together.
    members: Vec<Member>,
    /// The file's length and time, which show when it has been replaced.
    version: (u64, Option<SystemTime>),
}

/// Whether a file on disk begins as a zip archive does.
pub fn is_archive(path: &Path) -> bool {
    let mut start = [0; 4];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && matches!(start, [b'P', b'K', 3, 4] | [b'P', b'K', 5, 6])
}

impl Archive {
    /// `None` if the `file` at `path` is no archive.
    pub fn at(path: &Path, file: &Metadata) -> io::Result<Option<Arc<Self>>> {
        let version = (file.len(), file.modified().ok());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if known.get(path).is_none_or(|archive| archive.version != version) {
            if !is_archive(path) {
                return Ok(None);
            }
            let members = guarded(|| read_members(path, file.len()))?;
            known.insert(path.to_owned(), Arc::new(Self { members, version }));
        }
        Ok(known.get(path).cloned())
    }

    pub fn file(&self, name: &str) -> Option<&Member> {
        let place = self.members.binary_search_by(|member| (*member.name).cmp(name));
        place.ok().map(|place| &self.members[place])
    }

    pub fn starting_with(&self, start: &str) -> &[Member] {
        let rest = &self.members[self.members.partition_point(|member| &*member.name < start)..];
        &rest[..rest.partition_point(|member| member.name.starts_with(start))]
    }
}

fn read_members(path: &Path, length: u64) -> Parsed<Vec<Member>> {
    // The library seeks to each entry, which empties the buffer, so a small one is quickest.
    let file = BufReader::with_capacity(256, File::open(path)?);
    let mut directory = ZipIterable::try_new(file, Config::default())?;
    let (mut members, mut packed) = (Vec::new(), 0_u64);
    reserve(&mut members, directory.len(), "its table of contents")?;
    let entries = directory.files()?;
    for entry in &mut *entries {
        let entry = entry?;
        packed = packed.saturating_add(entry.compressed_size());
        members.extend(Member::of(&entry)?);
    }
    // Some older tools let the count of entries wrap around at 65,536.
    let mut next = [0; 4];
    entries.reader_mut().read_exact(&mut next)?;
    if &next == b"PK\x01\x02" {
        refuse!("has more members than it counts; unpack it, or zip it again with another tool");
    }
    // One kind of bomb lists the same bytes under many names.
    if packed > length {
        refuse!("lists more data than it holds, as a zip bomb does; download or make it again");
    }
    // Of two with one name, unpacking leaves the later.
    members.reverse();
    members.sort_by(|one, other| one.name.cmp(&other.name));
    members.dedup_by(|one, other| one.name == other.name);
    Ok(members)
}

impl From<ZipError> for Flaw {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::Io(error) => error.into(),
            // The table of contents is at the end, so it is the first thing that a cut loses.
            ZipError::InvalidArchive(_) => Self::truncated(),
            other => Self(format!("cannot be read in place ({other}); unpack it")),
        }
    }
}
