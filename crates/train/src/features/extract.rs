//! Passing pictures through a frozen backbone, each just once.

use std::time::Instant;

use burn::tensor::Device;
use purr_kernels::runs_int8;
use purr_models::{Backbone, BackboneConfig, Batch, forward_in_batches};
use purr_pictures::{Pictures, Pixels, Preparation, Watcher};

use super::Features;
use super::cache::FeatureCache;
use crate::copies::Thumbnails;
use crate::examples::TableDraft;
use crate::{Processor, Result};

/// Pictures decoded at a time, for each thread: enough to keep it busy, in little memory.
const PICTURES_A_THREAD: usize = 32;

pub struct Extractor {
    backbone: Backbone,
    weights: u64,
    preparation: Preparation,
    device: Device,
    pub cache: FeatureCache,
    /// Time in the backbone so far.
    pub seconds: f64,
}

impl Extractor {
    /// Given a hash of the backbone's `weights`, it keeps what it finds in the cache.
    pub fn new(
        backbone: Backbone,
        weights: Option<u64>,
        preparation: Preparation,
        processor: &Processor,
    ) -> Self {
        let (config, device) = (backbone.config(), processor.device.clone());
        let cache = weights.map_or_else(FeatureCache::none, |weights| {
            cache_of(weights, config, &preparation, processor)
        });
        Self { weights: weights.unwrap_or(0), backbone, preparation, device, cache, seconds: 0.0 }
    }

    /// The features of the pictures that can be read, and the index of each other one with the
    /// reason. A cached picture is not even decoded.
    pub fn features(
        &mut self,
        pictures: &Pictures,
        mut fingerprints: Vec<u128>,
        watcher: Watcher,
    ) -> Result<(Features, Vec<(usize, purr_pictures::Error)>)> {
        let width = self.backbone.config().feature_count();
        let count = fingerprints.len();
        let (mut values, mut thumbnails) =
            (TableDraft::new(count, width)?, TableDraft::new(count, Thumbnails::SIZE)?);
        let mut is_kept = vec![false; count];
        let mut keep = |is_kept: &mut [bool], index: usize, entry: &[u8]| {
            let (thumbnail, features) = entry.split_at(Thumbnails::SIZE);
            is_kept[index] = true;
            thumbnails.write(index, thumbnail)?;
            values.write(index, &bytemuck::pod_collect_to_vec::<_, f32>(features))
        };
        for (done, (index, entry)) in (0..).zip(self.cache.find(&fingerprints)) {
            watcher.check()?;
            (watcher.progress)("Reading cached features", done, count as u64);
            keep(&mut is_kept, index, &entry)?;
        }
        let missing: Vec<_> = (0..count).filter(|&index| !is_kept[index]).collect();

        let (mut skipped, at_once) = (Vec::new(), PICTURES_A_THREAD * rayon::current_num_threads());
        let how = self.preparation;
        pictures.select(&missing).prepare_in_rounds(
            &how,
            at_once,
            watcher,
            |round, prepared| {
                (watcher.progress)("Finding features", round.start as u64, missing.len() as u64);
                let (indices, entries) = (&missing[round], self.entries(&prepared.pixels)?);
                let readable = prepared.readable(indices);
                // A file may have changed since it was fingerprinted.
                for (&&index, &decoded) in readable.iter().zip(&prepared.decoded) {
                    fingerprints[index] = decoded;
                }
                for (&index, entry) in readable.into_iter().zip(entries) {
                    self.cache.put(fingerprints[index], &entry);
                    keep(&mut is_kept, index, &entry)?;
                }
                skipped
                    .extend(prepared.skipped.into_iter().map(|(at, error)| (indices[at], error)));
                Result::Ok(())
            },
        )?;
        (watcher.progress)("Finding features", 1, 1);
        let kept = (0..count).filter(|&index| is_kept[index]);
        let fingerprints = kept.clone().map(|index| fingerprints[index] ^ u128::from(self.weights));
        let features = Features {
            values: values.finish(kept.clone()),
            width,
            fingerprints: fingerprints.collect::<Vec<_>>().into(),
            thumbnails: Thumbnails(thumbnails.finish(kept)),
        };
        Ok((features, skipped))
    }

    /// What the cache keeps of each picture.
    pub fn entries(&mut self, pixels: &Pixels) -> Result<Vec<Vec<u8>>> {
        let (features, thumbnails) = (self.forward(pixels)?, Thumbnails::shrink(pixels)?);
        let features = features.chunks(self.backbone.config().feature_count());
        let rows = thumbnails.chunks(Thumbnails::SIZE).zip(features);
        Ok(rows
            .map(|(thumbnail, features)| [thumbnail, bytemuck::cast_slice(features)].concat())
            .collect())
    }

    fn forward(&mut self, pixels: &Pixels) -> Result<Vec<f32>> {
        let (started, divisor) = (Instant::now(), self.preparation.scale.divisor());
        let size = self.backbone.config().footprint().batch_size(pixels.shape.len(), &self.device);
        let features = forward_in_batches(pixels.len(), size, &self.device, |rows| {
            self.backbone.features(Batch::new(pixels, rows, divisor, &self.device).pictures())
        })?;
        self.seconds += if pixels.is_empty() { 0.0 } else { started.elapsed().as_secs_f64() };
        Ok(features)
    }
}

/// Each entry is a thumbnail, and then the features.
pub fn cache_of(
    weights: u64,
    config: &BackboneConfig,
    how: &Preparation,
    processor: &Processor,
) -> FeatureCache {
    let (version, rounds) = (env!("CARGO_PKG_VERSION"), runs_int8(&processor.device));
    let key = format!("{weights} {config:?} {how:?} {} {rounds} {version}", processor.name);
    FeatureCache::new(&key, Thumbnails::SIZE + config.feature_count() * size_of::<f32>())
}

#[cfg(test)]
mod tests {
    use purr_models::{BackboneKind, Init};
    use purr_pictures::{Shape, Values};

    use super::*;

    #[test]
    fn a_picture_that_is_replaced_meanwhile_does_not_poison_the_cache() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("picture.png");
        let paint = |level| {
            let shape = Shape { height: 8, width: 8, channels: 1 };
            let pixels = Pixels { shape, values: Values::Bytes(vec![level; 64].into()) };
            std::fs::write(&path, pixels.png(0)).unwrap();
        };
        let (kind, processor) = (BackboneKind::MobileNetV3, Processor::default());
        let backbone = Backbone::new(&kind.config(), &mut Init::new(0, &processor.device));
        let mut extractor = Extractor::new(
            backbone,
            Some(0),
            kind.config().preparation(purr_pictures::Framing::Stretch),
            &processor,
        );
        extractor.cache.folder = Some(folder.path().join("cache"));
        let pictures = Pictures::from_files(vec![path.clone()]);
        let mut find = |fingerprints| {
            extractor
                .features(&pictures, fingerprints, Watcher::NONE)
                .unwrap()
                .0
                .values
                .read(&[0])
                .unwrap()
        };

        paint(10);
        let of_original = pictures.fingerprints();
        paint(200);
        let (of_other, other) = (pictures.fingerprints(), find(of_original.clone()));
        paint(10);
        assert_ne!(find(of_original), other);
        assert_eq!(
            find(of_other),
            other,
            "the other picture's features are kept under its own key"
        );
    }
}
