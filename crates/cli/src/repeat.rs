//! Making a run repeatable from any folder, by a command that its record holds.

use std::path::{Path, PathBuf};

use purr_models::{Architecture, BackboneName};
use purr_train::{Backend, Request};

/// With the paths that go into its recipe made absolute, and with a command that repeats it.
pub fn repeatable(mut request: Request) -> Request {
    let overrides = &mut request.overrides;
    overrides.model = overrides.model.take().map(model_from_anywhere);
    overrides.weights = overrides.weights.as_deref().map(absolute);
    Request { repeat_command: Some(repeat_command), ..request }
}

/// It has the flags of `request` that are no settings, and so are not in its `recipe`.
pub fn repeat_command(request: &Request, recipe: &Path) -> String {
    let Request { data, test, processor, .. } = request;
    let name = from_anywhere(&data.name);
    let flags = [
        ("--recipe", Some(absolute(recipe).display().to_string())),
        ("--test", test.as_deref().map(from_anywhere)),
        ("--pixels", data.options.pixels.clone()),
        ("--labels", data.options.labels.clone()),
        ("--backend", (processor.backend != Backend::Cpu).then(|| processor.backend.to_string())),
        ("--device", processor.choice.clone()),
    ];
    let flags = flags.iter().filter_map(|(flag, value)| Some([*flag, value.as_deref()?])).flatten();
    let words = ["purr", "train", &name].into_iter().chain(flags);
    match cfg!(windows) {
        true => words.map(quoted_for_windows).collect::<Vec<_>>().join(" "),
        false => shlex::try_join(words).unwrap_or_default(),
    }
}

/// Both cmd and PowerShell take double quotes. Only PowerShell's single ones stop every expansion.
fn quoted_for_windows(word: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || r"\/:._-".contains(letter);
    match word {
        _ if !word.is_empty() && word.chars().all(is_plain) => word.into(),
        _ if word.contains(['$', '`', '"', '%']) => format!("'{}'", word.replace('\'', "''")),
        // A backslash before the closing quote would escape it.
        _ => format!("\"{}\"", word.trim_end_matches('\\')),
    }
}

pub fn model_from_anywhere(model: Architecture) -> Architecture {
    match model {
        Architecture::Backbone(BackboneName::Folder(path)) => {
            Architecture::Backbone(BackboneName::Folder(from_anywhere(&path)))
        }
        other => other,
    }
}

fn from_anywhere(data: &str) -> String {
    match purr_data::named_set(data) {
        Some(_) => data.into(),
        None => absolute(Path::new(data)).display().to_string(),
    }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_paths_are_quoted_for_its_own_shells() {
        for (word, quoted) in [
            (r"C:\Users\猫\data", r"C:\Users\猫\data"),
            (r"C:\My photos\", r#""C:\My photos""#),
            ("rust,miner", r#""rust,miner""#),
            (r"C:\it's $5", r"'C:\it''s $5'"),
        ] {
            assert_eq!(quoted_for_windows(word), quoted);
        }
    }
}
