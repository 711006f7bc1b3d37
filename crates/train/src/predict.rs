//! Classifying pictures, without the backbone wherever training has cached their features.

use burn::tensor::{Tensor, TensorData};
use purr_kernels::is_tuned;
use purr_models::{Answer, BackboneConfig, Classifier};
use purr_pictures::{Pictures, Progress};

use crate::Processor;
use crate::copies::Thumbnails;
use crate::features::cache_of;

/// As [`Classifier::classify_all`], but it reads the cache. It adds nothing to that.
pub fn classify_all<E: From<purr_models::Error>>(
    classifier: &Classifier,
    pictures: &Pictures,
    progress: Progress,
    mut each: impl FnMut(usize, purr_pictures::Result<Answer>) -> Result<(), E>,
) -> Result<(), E> {
    let cached = cached_answers(classifier, pictures)?;
    let is_missing = |index: &usize| cached.binary_search_by_key(index, |one| one.0).is_err();
    let missing: Vec<_> = (0..pictures.len()).filter(is_missing).collect();
    let mut cached = cached.into_iter().peekable();
    classifier.classify_all(&pictures.select(&missing), progress, |at, answer| {
        while let Some((index, earlier)) = cached.next_if(|(index, _)| *index < missing[at]) {
            each(index, Ok(earlier))?;
        }
        each(missing[at], answer)
    })?;
    cached.try_for_each(|(index, answer)| each(index, Ok(answer)))
}

/// Each with its picture's index, in order.
fn cached_answers(
    classifier: &Classifier,
    pictures: &Pictures,
) -> purr_models::Result<Vec<(usize, Answer)>> {
    let (device, mut answers) = (classifier.device(), Vec::new());
    let known = classifier.published_checksum().zip(classifier.backbone_config());
    let Some((checksum, own)) = known.filter(|_| is_tuned(&device)) else { return Ok(answers) };

    // A ridge head was shown all the features that it might choose from.
    let all = BackboneConfig { features: own.candidate_features(), ..own.clone() };
    let holds_own = own.features.blocks().iter().all(|block| all.features.blocks().contains(block));
    let fingerprints = pictures.fingerprints();
    for config in holds_own.then_some(&all).into_iter().chain([own]) {
        let cache = cache_of(checksum, config, classifier.preparation(), &Processor::default());
        let parts = config.columns_of(&own.features);
        for (index, entry) in cache.find(&fingerprints) {
            let found: Vec<f32> = bytemuck::pod_collect_to_vec(&entry[Thumbnails::SIZE..]);
            let row = parts.iter().flat_map(|part| &found[part.clone()]).copied().collect();
            let row = Tensor::from_data(
                TensorData::new::<f32, _>(row, [1, own.feature_count()]),
                &device,
            );
            answers.push((index, classifier.answers_to_features(row)?.remove(0)));
        }
    }
    answers.sort_by_key(|(index, _)| *index);
    answers.dedup_by_key(|(index, _)| *index);
    Ok(answers)
}
