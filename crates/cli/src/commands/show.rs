//! `purr show`

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use purr_data::{Dataset, Framing, Preparation, Shape, Split};
use purr_train::{Event, Observer, class_counts, picture_of};
use serde_json::json;

use crate::common::Common;
use crate::console::Console;
use crate::files::{self, Kind};
use crate::flags::ArrayFlags;
use crate::output::{self, say};

const PICTURES_IN_GRID: usize = 40;
/// How photos are drawn, since their sizes differ.
const PHOTO: Shape = Shape { height: 224, width: 224, channels: 3 };

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  purr show mnist --out digits.png
  purr show cat --index 30 --out picture.png")]
pub struct Show {
    /// A named set, a file or a folder
    data: String,
    /// One picture, counting from 0, instead of a grid
    #[arg(long, value_name = "N")]
    index: Option<usize>,
    /// The split to draw from [default: the first there is]
    #[arg(long, value_parser = ["train", "validation", "test"])]
    split: Option<String>,
    /// Draw the picture or the grid, with labels, into this file
    #[arg(long, value_name = "FILE.png")]
    out: Option<PathBuf>,
    #[command(flatten)]
    arrays: ArrayFlags,
}

impl Show {
    pub fn run(self, common: &Common) -> Result<()> {
        common.processor()?;
        let (console, started) = (Console::new(false), Instant::now());
        let dataset = self.arrays.source(&self.data).open(&console)?;
        let seconds = started.elapsed().as_secs_f64();
        dataset.warnings.iter().for_each(|warning| console.on(Event::Warning(warning)));
        let splits = [
            ("train", &dataset.train),
            ("validation", &dataset.validation),
            ("test", &dataset.test),
        ];
        let splits: Vec<_> =
            splits.into_iter().filter_map(|(name, split)| Some((name, split.as_ref()?))).collect();
        let chosen =
            splits.iter().find(|(name, _)| self.split.as_ref().is_none_or(|wanted| wanted == name));
        let &(chosen_name, chosen) = chosen
            .with_context(|| format!("{} has no such split. Leave out --split", self.data))?;
        self.index.map_or(Ok(()), |index| super::check_index(index, &chosen.pictures))?;
        if let Some(path) = &self.out {
            files::write(path, Kind::Grid, self.draw(&dataset, chosen, &console)?)?;
        }
        drop(console);

        if common.json {
            let mut facts = json!({"classes": dataset.classes, "seconds": seconds});
            for (name, split) in splits {
                let counts = counts(split, &dataset.classes);
                facts[name] = json!({"count": split.pictures.len(), "shape": split.pictures.shape(), "class_counts": counts});
            }
            if let Some(index) = self.index {
                (facts["index"], facts["label"]) =
                    (index.into(), label(&dataset, chosen, index).into());
            }
            return output::json(&facts);
        }
        for (name, split) in splits {
            describe(name, split, &dataset.classes)?;
        }
        if let Some(index) = self.index {
            say!(
                "Picture {index} of {chosen_name}: {}",
                label(&dataset, chosen, index).unwrap_or("no label".into())
            )?;
        }
        Ok(match &self.out {
            Some(path) => say!("Drew {}", path.display()),
            None => say!(
                "Add --out FILE.png to see {}.",
                if self.index.is_some() { "it" } else { "some of the pictures" }
            ),
        }?)
    }

    fn draw(&self, dataset: &Dataset, split: &Split, console: &Console) -> Result<Vec<u8>> {
        let indices = self.index.map_or_else(|| some_of_each_class(split), |index| vec![index]);
        let pictures = split.pictures.select(&indices);
        let small = pictures
            .common_shape()
            .filter(|shape| pictures.shape().is_some() || shape.len() <= PHOTO.len());
        let fit = if small.is_some() { Framing::Stretch } else { Framing::Crop { kept: 1.0 } };
        let how = Preparation::new(small.unwrap_or(PHOTO), fit, pictures.scale());
        let how = Preparation {
            rendering: Some(split.pictures.survey(purr_data::Watcher::NONE)?),
            ..how
        };
        let prepared = pictures.prepare(&how, &|_, _, _| ())?;
        let readable = prepared.readable(indices);
        for (_, error) in prepared.skipped {
            if readable.is_empty() {
                return Err(error.into());
            }
            console.on(Event::Warning(&error.to_string()));
        }
        let caption = |index| label(dataset, split, index).unwrap_or_else(|| format!("#{index}"));
        let cells = readable
            .into_iter()
            .enumerate()
            .map(|(position, index)| (picture_of(&prepared.pixels, position), caption(index)));
        Ok(purr_report::labelled_grid(&cells.collect::<Vec<_>>())?)
    }
}

fn label(dataset: &Dataset, split: &Split, index: usize) -> Option<String> {
    let name = |&class: &u32| dataset.classes[class as usize].as_str();
    let several = split
        .tags
        .as_ref()
        .map(|tags| tags[index].iter().map(name).collect::<Vec<_>>().join(" + "));
    several.or_else(|| split.labels.as_ref().map(|labels| name(&labels[index]).into()))
}

/// How many pictures have each class, if the split says.
fn counts(split: &Split, classes: &[String]) -> Option<Vec<usize>> {
    let all = split.labels.clone().or_else(|| Some(split.tags.as_ref()?.concat()))?;
    Some(class_counts(&all, classes.len()))
}

/// The first picture of every class, then the second of every class, and so on.
fn some_of_each_class(split: &Split) -> Vec<usize> {
    let mut seen = std::collections::HashMap::new();
    let mut indices: Vec<_> = (0..split.pictures.len()).collect();
    indices.sort_by_cached_key(|&index| {
        let class = split.labels.as_ref().map(|labels| labels[index]);
        (*seen.entry(class).and_modify(|count| *count += 1).or_insert(0), class)
    });
    indices.truncate(PICTURES_IN_GRID);
    indices
}

fn describe(name: &str, split: &Split, classes: &[String]) -> std::io::Result<()> {
    let kind = split
        .pictures
        .shape()
        .map_or("picture files".into(), |shape| format!("pictures of {shape}"));
    let by_class = counts(split, classes).map_or("no labels".into(), |counts| {
        let counts = classes.iter().zip(counts);
        counts.map(|(class, count)| format!("{class}: {count}")).collect::<Vec<_>>().join(", ")
    });
    say!("{name}: {} {kind} ({by_class})", split.pictures.len())
}
