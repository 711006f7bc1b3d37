//! `purr predict`

use std::io::{self, Read, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use purr_data::{PictureList, Pictures, files, find_pictures, is_picture, write_atomically};
use purr_models::{Answer, Classifier, Prediction, likeliest};
use purr_report::{PredictionRow, predictions_csv, submission_csv};
use purr_train::{Event, Observer, Sorter, picture_of};

use crate::common::Common;
use crate::console::Console;
use crate::flags::ArrayFlags;
use crate::output::{self, percent, say};

const STANDARD_INPUT: &str = "-";
const MOST_PIPED: u64 = 1_000_000_000;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  purr predict runs/cat-1 photo.jpg more-photos
  purr predict runs/cat-1 more-photos --sort sorted
  purr predict runs/cat-1 cat --index 5
  purr predict runs/mnist-1 digit.jpg --top 3 --save-input seen")]
pub struct Predict {
    /// A run folder, or its model.safetensors
    model: PathBuf,
    /// Pictures, folders of them, or data sets, whose test split is used; - is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only this picture of a data set, counting from 0
    #[arg(long, value_name = "N")]
    index: Option<usize>,
    /// Show the K likeliest classes
    #[arg(long, value_name = "K")]
    top: Option<NonZeroUsize>,
    /// Print a table with every class's probability
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Save each picture as the model saw it, as a PNG in this folder
    #[arg(long, value_name = "DIR")]
    save_input: Option<PathBuf>,
    /// Save each picture with all but where the model looked in shadow, as a PNG in this folder
    #[arg(long, value_name = "DIR")]
    heat_map: Option<PathBuf>,
    /// Copy each picture into a subfolder of this one for its class. Originals stay as they are
    #[arg(long, value_name = "DIR")]
    sort: Option<PathBuf>,
    #[command(flatten)]
    arrays: ArrayFlags,
}

/// Pictures to classify, with the name of each one's class where the data says.
struct Group {
    pictures: Pictures,
    truths: Option<Vec<String>>,
    /// The table that listed them, if one did.
    list: Option<PictureList>,
}

/// What `--json` prints for a picture.
#[derive(serde::Serialize)]
struct Line {
    #[serde(flatten)]
    prediction: Prediction,
    #[serde(skip_serializing_if = "Option::is_none")]
    heat_map: Option<SavedHeatMap>,
}

#[derive(serde::Serialize)]
struct SavedHeatMap {
    path: String,
    peak: [f32; 2],
}

impl Predict {
    pub fn run(self, common: &Common) -> Result<()> {
        let classifier =
            super::load_model_before(&self.model, &self.paths[self.paths.len() - 1], common)?;
        let console = Console::new(false);
        let observer: &dyn Observer = &console;
        let (mut table, mut failures, mut unfamiliar) = (Vec::new(), 0, 0);
        let mut form = None;
        let mut sorter = self.sort.as_ref().map(|root| Sorter::new(root, classifier.classes()));
        let mut fail = |error: anyhow::Error| {
            failures += 1;
            console.around_bar(|| output::error(&error))
        };

        // Picture files that follow each other are classified together, in batches.
        let marked: Vec<_> = self.paths.iter().map(|path| (path, is_picture(path))).collect();
        for paths in marked.chunk_by(|a, b| a.1 && b.1) {
            let Group { pictures, truths, list } = match self.open(paths, observer) {
                Ok(group) => group,
                Err(error) => {
                    fail(error)?;
                    continue;
                }
            };
            purr_train::classify_all(
                &classifier,
                &pictures,
                &observer.progress(),
                |index, answer| -> Result<()> {
                    let answer = match answer {
                        Ok(answer) => answer,
                        Err(unreadable) => return Ok(fail(unreadable.into())?),
                    };
                    if let Some(sorter) = &mut sorter {
                        sorter.copy_as_answered(&pictures, index, &answer)?;
                    }
                    let heat_map =
                        self.save_views(&classifier, &pictures.select(&[index]), &answer)?;
                    if self.csv {
                        unfamiliar += usize::from(answer.is_unfamiliar);
                        let name = list
                            .as_ref()
                            .map_or_else(|| pictures.name(index), |list| list.ids[index].clone());
                        let Answer { probabilities, labels, .. } = answer;
                        table.push(PredictionRow { name, probabilities, labels });
                        return Ok(());
                    }
                    let prediction =
                        Prediction::new(pictures.name(index), classifier.classes(), &answer);
                    console.around_bar(|| {
                        self.print(
                            Line { prediction, heat_map },
                            truths.as_ref().map(|truths| &truths[index]),
                            common,
                        )
                    })
                },
            )?;
            form = list.map(|list| (list.id_heading.unwrap_or("id".into()), list.other_headings));
        }
        if unfamiliar > 0 {
            observer.on(Event::Warning(&format!(
                "{unfamiliar} of the pictures are unlike the training ones, so no class may be right; --json says which"
            )));
        }
        drop(console);
        if self.csv {
            let text = match &form {
                Some((id, others)) => submission_csv((id, others), classifier.classes(), &table)?,
                None => predictions_csv(classifier.classes(), &table)?,
            };
            io::stdout().write_all(text.as_bytes())?;
        }
        ensure!(failures == 0, "{failures} of the inputs could not be read");
        Ok(())
    }

    fn open(&self, paths: &[(&PathBuf, bool)], observer: &dyn Observer) -> Result<Group> {
        let (path, is_picture) = paths[0];
        if path.as_os_str() == STANDARD_INPUT {
            let mut bytes = Vec::new();
            io::stdin()
                .take(MOST_PIPED + 1)
                .read_to_end(&mut bytes)
                .context("cannot read standard input")?;
            ensure!(
                bytes.len() as u64 <= MOST_PIPED,
                "standard input is over 1 GB. Pipe in one picture"
            );
            return Ok(Group {
                pictures: Pictures::from_encoded(STANDARD_INPUT, bytes),
                truths: None,
                list: None,
            });
        }
        let is_folder = files::is_folder(path).unwrap_or(false) || files::is_archive(path);
        let files = match is_picture {
            true => paths.iter().map(|(path, _)| path.into()).collect(),
            false if is_folder && path.to_str().and_then(purr_data::named_set).is_none() => {
                find_pictures(path)?
            }
            false => Vec::new(),
        };
        let mut group = Group { pictures: Pictures::from_files(files), truths: None, list: None };
        let warn = |warning: &String| observer.on(Event::Warning(warning));
        // Only a table that is asked about by itself can be answered in its own form.
        if self.csv && self.paths.len() == 1 && self.index.is_none() && !is_picture && !is_folder {
            group.list = PictureList::open(path)?;
        }
        if let Some(list) = &group.list {
            list.warnings.iter().for_each(warn);
            group.pictures = list.pictures.clone();
        } else if group.pictures.is_empty() {
            let dataset = self.arrays.source(path.to_string_lossy()).open(observer)?;
            dataset.warnings.iter().for_each(warn);
            let split = dataset
                .held_out()
                .with_context(|| format!("{} holds no pictures. Check the path", path.display()))?;
            let names = |labels: &Vec<u32>| {
                labels.iter().map(|&label| dataset.classes[label as usize].clone()).collect()
            };
            group = Group {
                pictures: split.pictures.clone(),
                truths: split.labels.as_ref().map(names),
                list: None,
            };
        }
        if let Some(index) = self.index {
            super::check_index(index, &group.pictures)?;
            group = Group {
                pictures: group.pictures.select(&[index]),
                truths: group.truths.map(|truths| truths[index..=index].to_vec()),
                list: None,
            };
        }
        Ok(group)
    }

    fn print(
        &self,
        Line { prediction, heat_map }: Line,
        truth: Option<&String>,
        common: &Common,
    ) -> Result<()> {
        if common.json {
            let prediction = match self.top {
                Some(count) => prediction.top(count.get()),
                None => prediction,
            };
            return output::json(&Line { prediction, heat_map });
        }
        let path = prediction.path.clone();
        let truth = truth.map(|truth| format!(" (labelled {truth})")).unwrap_or_default();
        let ranked = |count| listed(prediction.clone().top(count).probabilities.iter());
        let count = self.top.map_or(1, NonZeroUsize::get);
        let verdict = match (prediction.unfamiliar, self.top, &prediction.near_tie) {
            (true, None, _) => "none of these; it is unlike the training pictures".into(),
            (true, Some(_), _) => format!("none of these; if it must be one: {}", ranked(count)),
            (false, None, _) if let Some(labels) = &prediction.labels => {
                let given =
                    prediction.probabilities.iter().filter(|(class, _)| labels.contains(class));
                Some(listed(given)).filter(|text| !text.is_empty()).unwrap_or("no label".into())
            }
            (false, _, Some(_)) => format!("{} (a near tie)", ranked(count.max(2))),
            (false, _, None) => ranked(count),
        };
        Ok(say!("{path}: {verdict}{truth}")?)
    }

    /// What the model saw of one `picture`, and where it looked, if those were asked for.
    fn save_views(
        &self,
        classifier: &Classifier,
        picture: &Pictures,
        answer: &Answer,
    ) -> Result<Option<SavedHeatMap>> {
        if self.save_input.is_none() && self.heat_map.is_none() {
            return Ok(None);
        }
        let seen = picture.prepare(classifier.preparation(), &|_, _, _| ())?.whole()?;
        if let Some(folder) = &self.save_input {
            write_atomically(&new_png(picture, folder), &seen.png(0))?;
        }
        let Some(folder) = &self.heat_map else { return Ok(None) };
        let (heat, path) = (
            classifier.heat_map(&seen, likeliest(&answer.probabilities))?,
            new_png(picture, folder),
        );
        write_atomically(&path, &purr_report::heat_picture(&picture_of(&seen, 0), &heat.cells)?)?;
        Ok(Some(SavedHeatMap { path: path.display().to_string(), peak: heat.peak() }))
    }
}

fn listed<'a>(classes: impl Iterator<Item = &'a (String, f32)>) -> String {
    let classes = classes.map(|(class, share)| format!("{class} {}", percent((*share).into())));
    classes.collect::<Vec<_>>().join(", ")
}

/// Never the name of a file, which could be the original or another picture of the same name.
fn new_png(picture: &Pictures, folder: &Path) -> PathBuf {
    let name = PathBuf::from(picture.name(0));
    // A picture in an array is named as `file.h5#12`, and needs its number.
    let stem = if picture.shape().is_some() { name.file_name() } else { name.file_stem() }
        .unwrap_or_default()
        .to_string_lossy();
    let candidates = (1..).map(|copy| {
        folder.join(if copy == 1 { format!("{stem}.png") } else { format!("{stem}-{copy}.png") })
    });
    candidates.into_iter().find(|path| !path.exists()).unwrap_or_default()
}
