//! A classifier from its classes' names alone.
//!
//! SigLIP 2 gives a picture and a sentence that describes it features that point the same way. So
//! the features of "a photo of a cat." are the weights of a neuron that finds cats.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use burn::tensor::Device;
use purr_models::{Architecture, BackboneKind, BackboneName, Classifier, MODEL_FILE, TextTower};
use purr_pictures::{Pictures, Watcher};

use crate::lens::Lens;
use crate::pretrained::PretrainedText;
use crate::run::folder::RunFolder;
use crate::{Error, Observer, Overrides, Processor, Result};

/// The only backbone whose features the text tower's match.
pub const MODEL: Architecture = Architecture::Backbone(BackboneName::Known(BackboneKind::SigLip2));
/// A linear head cannot divide by the length of a picture's features, so this usual one stands in.
/// It changes how sure an answer is, and never which it is.
const USUAL_LENGTH: f32 = 12.0;

/// The result of [`train_from_names`].
pub struct NamedModel {
    pub classifier: Classifier,
    pub folder: PathBuf,
}

/// Writes a model into the run folder `out`, or else into the next `runs/names-<n>`.
pub fn train_from_names(
    names: &[String],
    out: Option<&Path>,
    processor: &Processor,
    observer: &dyn Observer,
) -> Result<NamedModel> {
    check(names)?;
    let folder = RunFolder::create(out, "names")?;
    let recipe = Lens::recipe(&Overrides { model: Some(MODEL), ..Overrides::default() })?;
    let classifier = observer.watch(|watcher| {
        let embeddings = embed_names(names, &processor.device, watcher)?;
        let lens = Lens::load(recipe, &Pictures::from_files(Vec::new()), processor, watcher)?;
        classifier(&lens, names, &embeddings)
    })?;
    classifier.save(folder.path().join(MODEL_FILE))?;
    Ok(NamedModel { classifier, folder: folder.path().into() })
}

/// A row of length 1 for each name.
pub fn embed_names(names: &[String], device: &Device, watcher: Watcher) -> Result<Vec<f32>> {
    let sentences: Vec<_> = names.iter().map(|name| sentence(name)).collect();
    PretrainedText::fetch(device, watcher)?.embed(&sentences, watcher)
}

pub(crate) fn classifier(lens: &Lens, names: &[String], embeddings: &[f32]) -> Result<Classifier> {
    lens.classifier(names, Default::default(), (&weights(embeddings), &vec![0.0; names.len()]))
}

/// Those of a head on the pooled features.
pub(crate) fn weights(embeddings: &[f32]) -> Vec<f32> {
    embeddings.iter().map(|value| value * TextTower::LOGIT_SCALE / USUAL_LENGTH).collect()
}

fn sentence(name: &str) -> String {
    let words: Vec<_> = name.split(['_', ' ']).filter(|word| !word.is_empty()).collect();
    format!("a photo of a {}.", words.join(" ").to_lowercase())
}

fn check(names: &[String]) -> Result<()> {
    let mut sentences = HashSet::new();
    let problem = if names.iter().any(|name| name.trim().is_empty()) {
        "one of the names is empty. Remove it, or write it in".into()
    } else if names.len() < 2 {
        "a classifier needs two or more names. Add another".into()
    } else if let Some(again) = names.iter().find(|name| !sentences.insert(sentence(name))) {
        format!("the name \"{again}\" is there twice. Keep one")
    } else {
        return Ok(());
    };
    Err(Error::Setting(problem))
}
