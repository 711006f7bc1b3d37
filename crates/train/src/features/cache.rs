//! Features kept on disk, a file for each picture. The cache only saves time, so it never fails.

use std::fs;
use std::path::PathBuf;

use purr_data::CachePart;
use xxhash_rust::xxh3::xxh3_64;

use crate::copies::Thumbnails;

pub struct FeatureCache {
    /// `None` where the user has no cache folder.
    pub folder: Option<PathBuf>,
    width: usize,
}

impl FeatureCache {
    /// `key` must stand for all that a feature depends on but the picture, down to the rounding.
    pub fn new(key: &str, width: usize) -> Self {
        let name = format!("{:016x}", xxh3_64(key.as_bytes()));
        Self { folder: CachePart::Features.folder().ok().map(|all| all.join(name)), width }
    }

    /// Keeps nothing.
    pub fn none() -> Self {
        Self { folder: None, width: 0 }
    }

    /// An entry is the features, the thumbnail and their hash, so a half-written one is simply a miss.
    pub fn get(&self, picture: u128) -> Option<(Vec<f32>, Vec<u8>)> {
        let (entry, size) = (fs::read(self.path_of(picture)?).ok()?, self.width * size_of::<f32>());
        let (contents, hash) = entry.split_at_checked(size + Thumbnails::SIZE)?;
        let (features, thumbnail) = contents.split_at(size);
        (hash == xxh3_64(contents).to_le_bytes())
            .then(|| (bytemuck::pod_collect_to_vec(features), thumbnail.to_vec()))
    }

    pub fn put(&self, picture: u128, features: &[f32], thumbnail: &[u8]) {
        if let Some((folder, path)) = self.folder.as_ref().zip(self.path_of(picture)) {
            let mut entry = [bytemuck::cast_slice(features), thumbnail].concat();
            entry.extend(xxh3_64(&entry).to_le_bytes());
            let _ = fs::create_dir_all(folder).and_then(|()| fs::write(path, entry));
        }
    }

    fn path_of(&self, picture: u128) -> Option<PathBuf> {
        self.folder.as_ref().map(|folder| folder.join(format!("{picture:032x}")))
    }
}
