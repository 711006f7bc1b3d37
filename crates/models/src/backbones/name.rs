//! How a user names a backbone.

use std::fmt;
use std::path::Path;

use super::catalog::BackboneKind;
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BackboneName {
    Known(BackboneKind),
    /// `hf:OWNER/NAME`, or `hf:OWNER/NAME@REVISION`.
    Hub {
        repository: String,
        revision: Option<String>,
    },
    /// A folder with a `config.json` and a `model.safetensors`. Its name always has a slash.
    Folder(String),
}

impl BackboneName {
    /// `None` if the text is not meant as one.
    pub(crate) fn parse(text: &str) -> Option<Result<Self>> {
        if let Some(kind) = BackboneKind::named(text) {
            return Some(Ok(Self::Known(kind)));
        }
        match text.split_at_checked(3) {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("hf:") => Some(Self::on_hub(rest)),
            _ => text.contains(['/', '\\']).then(|| Ok(Self::Folder(text.into()))),
        }
    }

    /// For a name that means nothing else.
    pub(crate) fn of_folder_here(text: &str) -> Option<Self> {
        Path::new(text).join("config.json").is_file().then(|| Self::Folder(format!("./{text}")))
    }

    fn on_hub(text: &str) -> Result<Self> {
        let (repository, revision) =
            text.split_once('@').map_or((text, None), |(name, revision)| (name, Some(revision)));
        // Each word becomes part of an address and of a path in the cache.
        let is_word = |word: &str| {
            word.starts_with(|first: char| first.is_ascii_alphanumeric())
                && word
                    .chars()
                    .all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
        };
        match repository.split_once('/') {
            Some((owner, name))
                if is_word(owner) && is_word(name) && revision.is_none_or(is_word) =>
            {
                Ok(Self::Hub { repository: repository.into(), revision: revision.map(Into::into) })
            }
            _ => Err(Error::Architecture(format!(
                "`hf:{text}` is no model on Hugging Face. Write hf:OWNER/NAME, as in hf:timm/resnet34.a1_in1k"
            ))),
        }
    }
}

impl fmt::Display for BackboneName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(kind) => formatter.write_str(kind.name()),
            Self::Hub { repository, revision: None } => write!(formatter, "hf:{repository}"),
            Self::Hub { repository, revision: Some(revision) } => {
                write!(formatter, "hf:{repository}@{revision}")
            }
            Self::Folder(path) => formatter.write_str(path),
        }
    }
}
