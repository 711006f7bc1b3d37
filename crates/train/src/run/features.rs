//! A frozen backbone's features, computed once for each picture and then kept on disk.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Instant;

use burn::tensor::Device;
use purr_data::{Pictures, Pixels, Prepared, Progress, Shape, Values, cache_folder};
use purr_models::{Backbone, BackboneKind, Batch, forward_in_batches};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::{Processor, Result};

/// Pictures decoded at a time, for each thread: enough to keep it busy, in little memory.
const PICTURES_A_THREAD: usize = 32;

pub struct Extractor {
    pub backbone: Backbone,
    device: Device,
    /// `None` where the user has no cache folder.
    cache: Option<PathBuf>,
    /// Time in the backbone so far.
    pub seconds: f64,
}

impl Extractor {
    /// With the weights in a file, or else the published ones.
    pub fn new(
        kind: BackboneKind,
        weights: Option<&Path>,
        processor: &Processor,
        progress: Progress,
    ) -> Result<Self> {
        let weights = weights.map_or_else(|| kind.download(progress), |file| Ok(file.into()))?;
        let (backbone, hash) =
            rayon::join(|| kind.pretrained(&weights, &processor.device), || hash_file(&weights));
        let backbone = backbone?;
        let mut key =
            hash.map_err(|cause| purr_models::Error::Read { path: weights.clone(), cause })?;
        // Everything else that a feature depends on, down to the rounding.
        key.update(
            format!("{:?} {} {}", kind.preparation(), processor.name, env!("CARGO_PKG_VERSION"))
                .as_bytes(),
        );
        let cache = cache_folder().ok().map(|cache| {
            cache.join("features").join(format!("{}-{:016x}", kind.name(), key.digest()))
        });
        Ok(Self { backbone, device: processor.device.clone(), cache, seconds: 0.0 })
    }

    /// Like [`Pictures::prepare`], with features for pixels. A cached picture is not even decoded.
    pub fn features(
        &mut self,
        pictures: &Pictures,
        fingerprints: &[u128],
        progress: Progress,
    ) -> Result<Prepared> {
        let kind = self.backbone.kind();
        let (how, width) = (kind.preparation(), kind.features());
        let batch_size = kind.footprint().batch_size(how.shape, &self.device);
        let mut rows: Vec<_> =
            fingerprints.iter().map(|&picture| self.cached(picture, width)).collect();
        let missing: Vec<_> = (0..rows.len()).filter(|&index| rows[index].is_none()).collect();

        let (mut skipped, mut done) = (Vec::new(), 0);
        for indices in missing.chunks(PICTURES_A_THREAD * rayon::current_num_threads()) {
            progress("Finding features", done as u64, missing.len() as u64);
            let prepared = pictures.select(indices).prepare(&how, &|_, _, _| ())?;
            let readable = prepared.readable(indices);
            skipped.extend(
                prepared.skipped.into_iter().map(|(position, error)| (indices[position], error)),
            );
            done += indices.len();
            if readable.is_empty() {
                continue;
            }
            let started = Instant::now();
            let features = forward_in_batches(readable.len(), batch_size, &self.device, |batch| {
                self.backbone.features(
                    Batch::new(&prepared.pixels, batch, how.scale.divisor(), &self.device)
                        .pictures(),
                )
            })?;
            self.seconds += started.elapsed().as_secs_f64();
            for (&index, row) in readable.into_iter().zip(features.chunks(width)) {
                // The cache only saves time, so a run does not fail for want of it.
                let _ = self.store(fingerprints[index], row);
                rows[index] = Some(row.to_vec());
            }
        }
        progress("Finding features", 1, 1);
        let values =
            Values::Floats(rows.into_iter().flatten().flatten().collect::<Vec<_>>().into());
        Ok(Prepared {
            pixels: Pixels { shape: Shape { height: 1, width: 1, channels: width }, values },
            skipped,
        })
    }

    fn path_of(&self, picture: u128) -> Option<PathBuf> {
        self.cache.as_ref().map(|cache| cache.join(format!("{picture:032x}")))
    }

    /// An entry is the features and then their hash, so a half-written one is simply a miss.
    fn cached(&self, picture: u128, width: usize) -> Option<Vec<f32>> {
        let entry = fs::read(self.path_of(picture)?).ok()?;
        let (features, hash) = entry.split_at_checked(width * size_of::<f32>())?;
        (hash == xxh3_64(features).to_le_bytes()).then(|| bytemuck::pod_collect_to_vec(features))
    }

    fn store(&self, picture: u128, features: &[f32]) -> Option<()> {
        let features: &[u8] = bytemuck::cast_slice(features);
        fs::create_dir_all(self.cache.as_ref()?).ok()?;
        fs::write(self.path_of(picture)?, [features, &xxh3_64(features).to_le_bytes()].concat())
            .ok()
    }
}

fn hash_file(path: &Path) -> io::Result<Xxh3> {
    let (mut file, mut hash, mut buffer) = (File::open(path)?, Xxh3::new(), vec![0; 1 << 18]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hash),
            len => hash.update(&buffer[..len]),
        }
    }
}
