//! A recipe as a TOML file.

use std::path::Path;

use purr_models::{Architecture, BackboneKind, BackboneName};

use super::built_in::{self, built_in_names};
use super::settings::{FORMAT_VERSION, PictureFit, Precision, Recipe};
use crate::{Error, Result};

const LARGEST_FILE: u64 = 1 << 20;

impl Recipe {
    /// A built-in recipe by its name, or else a TOML file.
    pub fn load(name: &str) -> Result<Self> {
        match built_in::text(name) {
            Some(text) => Self::parse(name, text),
            None => Self::read(Path::new(name)),
        }
    }

    pub(crate) fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let wrong = |problem| Error::Recipe { name: name.clone(), problem };
        let unreadable = |cause| {
            wrong(format!("{cause}. Name a TOML file, or one of: {}", built_in_names().join(", ")))
        };
        if path.metadata().map_err(unreadable)?.len() > LARGEST_FILE {
            return Err(wrong("it is over 1 MiB, so it is no recipe. Name a TOML file".into()));
        }
        Self::parse(&name, &std::fs::read_to_string(path).map_err(unreadable)?)
    }

    pub(crate) fn parse(name: &str, text: &str) -> Result<Self> {
        let wrong = |problem: String| Error::Recipe { name: name.into(), problem };
        let table: toml::Table = toml::from_str(text).map_err(|error| wrong(error.to_string()))?;
        if table.is_empty() {
            return Err(wrong("it holds no settings. Save it again, or name no recipe".into()));
        }
        // Asked first, since a newer recipe's unknown keys would hide the real cause.
        let version = table.get("format_version").and_then(toml::Value::as_integer);
        if let Some(version) = version.filter(|&version| version > FORMAT_VERSION as i64) {
            return Err(wrong(format!(
                "it has format version {version}, from a newer purr. Upgrade purr"
            )));
        }
        let recipe: Self = toml::from_str(text).map_err(|error| wrong(error.to_string()))?;
        let mut recipe = if version.is_none_or(|version| version < 2) {
            recipe.migrated(&table)
        } else {
            recipe
        };
        if version.is_some_and(|version| version < 3) {
            recipe.near_copies &= table.contains_key("near_copies");
            recipe.survey &= table.contains_key("survey");
            if matches!(
                (&recipe.model, recipe.precision),
                (Architecture::Backbone(_), None | Some(Precision::Int8))
            ) {
                recipe.precision = Some(Precision::Int8V2);
            }
        }
        recipe.check().map_err(|error| wrong(error.to_string()))?;
        Ok(Self { format_version: FORMAT_VERSION, ..recipe })
    }

    /// With what version 1 always did, where the file's `table` does not say otherwise. A file with
    /// no version may be as old, if its backbone is one of that time.
    fn migrated(mut self, table: &toml::Table) -> Self {
        use BackboneKind::{DinoV2, MobileNetV3, ResNet18};
        if let Architecture::Backbone(BackboneName::Known(DinoV2 | MobileNetV3 | ResNet18)) =
            self.model
        {
            if !table.contains_key("fit") {
                self.fit = PictureFit::Crop;
            }
            self.precision.get_or_insert(Precision::F32);
            if let Some(fine_tune) = &mut self.fine_tune {
                fine_tune.rank.get_or_insert(0);
            }
        }
        self
    }

    pub fn to_toml(&self) -> Result<String> {
        toml::to_string(self).map_err(|error| {
            Error::Setting(format!("the recipe cannot be written as TOML: {error}"))
        })
    }

    /// The first line of this recipe's file that `other`'s does not have.
    pub(crate) fn first_line_not_in(&self, other: &Self) -> Result<Option<String>> {
        let (own, other) = (self.to_toml()?, other.to_toml()?);
        let lines_of = |text: &str| {
            let mut table = "";
            let in_table = |line| {
                table = if str::starts_with(line, '[') { line } else { table };
                (table.to_owned(), line.to_owned())
            };
            text.lines().filter(|line| !line.is_empty()).map(in_table).collect::<Vec<_>>()
        };
        let other = lines_of(&other);
        Ok(lines_of(&own).into_iter().find(|line| !other.contains(line)).map(|(_, line)| line))
    }
}
