//! Features kept on disk, a file for each picture. The cache only saves time, so it never fails.

use std::fs;
use std::path::PathBuf;

use purr_data::cache_folder;
use xxhash_rust::xxh3::xxh3_64;

pub struct FeatureCache {
    /// `None` where the user has no cache folder.
    pub folder: Option<PathBuf>,
    width: usize,
}

impl FeatureCache {
    /// `key` must stand for all that a feature depends on but the picture, down to the rounding.
    pub fn new(key: &str, width: usize) -> Self {
        let name = format!("{:016x}", xxh3_64(key.as_bytes()));
        Self { folder: cache_folder().ok().map(|cache| cache.join("features").join(name)), width }
    }

    /// Keeps nothing.
    pub fn none() -> Self {
        Self { folder: None, width: 0 }
    }

    /// An entry is the features and then their hash, so a half-written one is simply a miss.
    pub fn get(&self, picture: u128) -> Option<Vec<f32>> {
        let entry = fs::read(self.path_of(picture)?).ok()?;
        let (features, hash) = entry.split_at_checked(self.width * size_of::<f32>())?;
        (hash == xxh3_64(features).to_le_bytes()).then(|| bytemuck::pod_collect_to_vec(features))
    }

    pub fn put(&self, picture: u128, features: &[f32]) {
        if let Some((folder, path)) = self.folder.as_ref().zip(self.path_of(picture)) {
            let features: &[u8] = bytemuck::cast_slice(features);
            let entry = [features, &xxh3_64(features).to_le_bytes()].concat();
            let _ = fs::create_dir_all(folder).and_then(|()| fs::write(path, entry));
        }
    }

    fn path_of(&self, picture: u128) -> Option<PathBuf> {
        self.folder.as_ref().map(|folder| folder.join(format!("{picture:032x}")))
    }
}
