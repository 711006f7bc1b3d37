//! `purr check`

use std::path::PathBuf;

use anyhow::Result;
use purr_models::{Architecture, FeatureSet};
use purr_report::{Findings, count};
use purr_train::{Overrides, Request};

use crate::common::Common;
use crate::console::Console;
use crate::files::{self, Kind};
use crate::flags::ArrayFlags;
use crate::output::{self, percent, say};

/// Of each list, and of each group of copies.
const SHOWN: usize = 20;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  purr check my-photos
  purr check my-photos --report check.html")]
pub struct Check {
    /// A named set, a file or a folder. All its splits are checked together
    data: String,
    /// Also write a page with the pictures
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// The backbone to look through [default: siglip2]
    #[arg(long, value_name = "SPEC")]
    model: Option<Architecture>,
    /// Its features to use, such as pooled [default: it chooses]
    #[arg(long, value_name = "SET")]
    features: Option<FeatureSet>,
    /// Resize pictures to N by N for it
    #[arg(long, value_name = "N")]
    picture_size: Option<usize>,
    #[command(flatten)]
    arrays: ArrayFlags,
}

impl Check {
    pub fn run(self, common: &Common) -> Result<()> {
        let Self { data, report, model, features, picture_size, arrays } = self;
        // Before the features, which may take minutes.
        report.iter().try_for_each(|path| files::check_free(path, Kind::CheckPage))?;
        let request = Request {
            data: arrays.source(&data),
            overrides: Overrides { model, features, picture_size, ..Overrides::default() },
            processor: common.processor()?,
            ..Request::default()
        };
        let checked = purr_train::check(&request, &Console::new(false))?;
        if let Some(path) = report {
            let page =
                purr_report::check_page(&data, &checked.findings, |name| checked.picture(name))?;
            files::write(&path, Kind::CheckPage, page)?;
        }
        match common.json {
            true => output::json(&checked.findings),
            false => print(&checked.findings),
        }
    }
}

fn print(findings: &Findings) -> Result<()> {
    let pictures = count(findings.pictures, "picture", "pictures");
    say!("{pictures} in {}.", count(findings.distinct, "distinct group", "distinct groups"))?;
    list("Labels that may be wrong", &findings.suspect_labels, |one| {
        let probability = percent(one.probability.into());
        format!(
            "{}: labelled {}, looks like {} ({probability})",
            one.path, one.label, one.suggested
        )
    })?;
    list("Copies under different labels", &findings.conflicts, |group| {
        together(group.iter().map(|one| format!("{} ({})", one.path, one.label)))
    })?;
    list("Outliers", &findings.outliers, String::clone)?;
    list("Groups of copies", &findings.copies, |group| together(group.iter().cloned()))?;
    list("Unreadable files", &findings.unreadable, String::clone)
}

fn list<T>(title: &str, items: &[T], line: impl Fn(&T) -> String) -> Result<()> {
    say!("\n{title}: {}", items.len())?;
    items.iter().take(SHOWN).try_for_each(|item| say!("  {}", line(item)))?;
    if items.len() > SHOWN {
        say!("  and {} more, which --json lists", items.len() - SHOWN)?;
    }
    Ok(())
}

fn together(names: impl ExactSizeIterator<Item = String>) -> String {
    let rest = (names.len() > SHOWN).then(|| format!("and {} more", names.len() - SHOWN));
    names.take(SHOWN).chain(rest).collect::<Vec<_>>().join("\n    ")
}
