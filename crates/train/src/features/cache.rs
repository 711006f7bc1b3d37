//! Features kept on disk, in a few packed files. The cache only saves time, so it never fails.
//!
//! A pack is `N.entries`, whose entries all have one size, and `N.keys`, with the fingerprint of
//! each one's picture. A process adds to the first pack whose `N.lock` it can take. It writes the
//! entry and then its key, so a kill loses that one at most.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use purr_data::CachePart;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const KEY: usize = size_of::<u128>();
const CHECKSUM: usize = size_of::<u64>();

pub struct FeatureCache {
    /// `None` where the user has no cache folder.
    pub folder: Option<PathBuf>,
    /// The bytes kept for each picture.
    pub size: usize,
    /// A hash of all that an entry depends on but the picture.
    pub key: u64,
    /// The one that this process adds to, once it has had something to add.
    own: Option<io::Result<Pack>>,
}

struct Pack {
    keys: File,
    entries: File,
    _lock: File,
}

impl FeatureCache {
    /// `key` must stand for all that an entry depends on but the picture, down to the rounding.
    pub fn new(key: &str, size: usize) -> Self {
        let key = xxh3_64(key.as_bytes());
        Self {
            folder: CachePart::Features.folder().ok().map(|all| all.join(format!("{key:016x}"))),
            size,
            key,
            own: None,
        }
    }

    /// Keeps nothing.
    pub fn none() -> Self {
        Self { folder: None, size: 0, key: 0, own: None }
    }

    /// Each of these `pictures` that has a sound entry, as its index and the entry.
    pub fn find(&self, pictures: &[u128]) -> impl Iterator<Item = (usize, Vec<u8>)> {
        let mut wanted: Vec<_> = pictures.iter().copied().zip(0..).collect();
        wanted.sort_unstable();
        let mut is_found = vec![false; pictures.len()];

        let packs = self.folder.iter().flat_map(|folder| {
            let open = |pack, part| File::open(path_of(folder, pack, part));
            (0..).map_while(move |pack| open(pack, "keys").ok().zip(open(pack, "entries").ok()))
        });
        let slots = packs.flat_map(|(keys, entries)| {
            let (mut keys, entries) = (BufReader::new(keys), Rc::new(entries));
            (0..).map_while(move |slot: u64| {
                let mut key = [0; KEY];
                keys.read_exact(&mut key).ok()?;
                Some((u128::from_le_bytes(key), entries.clone(), slot))
            })
        });
        let found = slots.filter_map(move |(picture, entries, slot)| {
            let first = wanted.partition_point(|&(other, _)| other < picture);
            let copies = wanted[first..].iter().take_while(|&&(other, _)| other == picture);
            let indices: Vec<usize> = copies.map(|&(_, index)| index).collect();
            let is_found = is_found.get_mut(*indices.first()?).filter(|is_found| !**is_found)?;
            let entry = self.read(&entries, slot, picture)?;
            *is_found = true;
            Some(indices.into_iter().map(move |index| (index, entry.clone())))
        });
        found.flatten()
    }

    fn read(&self, mut entries: &File, slot: u64, picture: u128) -> Option<Vec<u8>> {
        let mut entry = vec![0; self.size + CHECKSUM];
        entries.seek(SeekFrom::Start(slot * entry.len() as u64)).ok()?;
        entries.read_exact(&mut entry).ok()?;
        let stored = entry.split_off(self.size);
        (stored == checksum(&entry, picture)).then_some(entry)
    }

    /// Says whether it could.
    pub fn put(&mut self, picture: u128, entry: &[u8]) -> bool {
        let Some(folder) = &self.folder else { return false };
        let pack = self.own.get_or_insert_with(|| Pack::first_free(folder)).as_mut();
        pack.is_ok_and(|pack| {
            pack.add(picture, &[entry, &checksum(entry, picture)].concat()).is_ok()
        })
    }
}

impl Pack {
    fn first_free(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let mut pack = 0;
        loop {
            let open = |part| {
                File::options()
                    .write(true)
                    .create(true)
                    .truncate(false)
                    .open(path_of(folder, pack, part))
            };
            let (keys, entries, lock) = (open("keys")?, open("entries")?, open("lock")?);
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => pack += 1,
                // Some network file systems have no locks. The checksums then catch a clash.
                _ => return Ok(Self { keys, entries, _lock: lock }),
            }
        }
    }

    fn add(&mut self, picture: u128, entry: &[u8]) -> io::Result<()> {
        let slot = self.keys.metadata()?.len() / KEY as u64;
        for (file, bytes) in [(&mut self.entries, entry), (&mut self.keys, &picture.to_le_bytes())]
        {
            file.seek(SeekFrom::Start(slot * bytes.len() as u64))?;
            file.write_all(bytes)?;
        }
        Ok(())
    }
}

fn path_of(folder: &Path, pack: usize, part: &str) -> PathBuf {
    folder.join(format!("{pack}.{part}"))
}

fn checksum(entry: &[u8], picture: u128) -> [u8; CHECKSUM] {
    xxh3_64_with_seed(entry, picture as u64).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writers_share_a_folder_and_a_torn_entry_is_only_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let open =
            || FeatureCache { folder: Some(folder.path().into()), size: 3, key: 0, own: None };
        let (mut one, mut other) = (open(), open());
        for picture in 0..10 {
            [&mut one, &mut other][picture % 2].put(picture as u128, &[picture as u8; 3]);
        }
        drop((one, other));
        // As a kill would leave the key of picture 8, and a power cut the entry of picture 9.
        for (file, length) in [("0.keys", 4 * 16 + 5), ("1.entries", 4 * 11 + 2)] {
            File::options()
                .write(true)
                .open(folder.path().join(file))
                .unwrap()
                .set_len(length)
                .unwrap();
        }
        open().put(20, &[20; 3]);
        let mut found: Vec<_> =
            open().find(&[7, 8, 9, 20, 2, 7]).map(|(at, entry)| (at, entry[2])).collect();
        found.sort();
        assert_eq!(found, [(0, 7), (3, 20), (4, 2), (5, 7)]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 6);
    }
}
