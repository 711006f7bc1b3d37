//! What the name of an array, a column, a file or a folder says about it.

use std::fmt;
use std::path::Path;

use purr_pictures::paths::file_name;

/// Which split something belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    Train,
    Validation,
    Test,
}

impl Part {
    /// The split of a folder that may end in a number, as `test1` and `val2017` do.
    pub fn of_numbered(name: &str) -> Option<Self> {
        Words::of(name.trim_end_matches(|letter: char| letter.is_ascii_digit())).part()
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Train => "training",
            Self::Validation => "validation",
            Self::Test => "test",
        })
    }
}

/// What an array or a column is for. Where a name has words of two roles, as `image_labels` has,
/// the greater one holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Pixels,
    Labels,
    /// Row numbers, file names and the like: neither pictures nor labels.
    Identifiers,
    ClassNames,
}

const PART_WORDS: [(Part, &[&str]); 3] = [
    (Part::Train, &["training", "train", "trn"]),
    (Part::Validation, &["validation", "validate", "valid", "val", "dev"]),
    (Part::Test, &["testing", "test", "tst", "t10k"]),
];

const ROLE_WORDS: [(Role, &[&str]); 4] = [
    (
        Role::Pixels,
        &[
            "x", "xs", "image", "images", "img", "imgs", "data", "pixel", "pixels", "pictures",
            "photos", "features", "input", "inputs", "idx3", "idx4",
        ],
    ),
    (
        Role::Labels,
        &[
            "y", "ys", "label", "labels", "lbl", "lbls", "target", "targets", "class", "category",
            "idx1",
        ],
    ),
    (
        Role::Identifiers,
        &[
            "id",
            "ids",
            "index",
            "indices",
            "idx",
            "unnamed",
            "name",
            "names",
            "file",
            "files",
            "filename",
            "filenames",
            "path",
            "paths",
        ],
    ),
    (Role::ClassNames, &["classes", "classnames", "categories"]),
];

fn meaning<T: Copy>(table: &[(T, &[&str])], word: &str) -> Option<T> {
    table.iter().find(|(_, words)| words.contains(&word)).map(|(meaning, _)| *meaning)
}

/// A name as lower-case words: `X_train`, `trainX` and `xtrain` all have `x` and `train`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Words(Vec<String>);

impl Words {
    pub fn of(name: &str) -> Self {
        let mut spaced = String::new();
        let mut after_lower_case = false;
        for letter in name.chars() {
            if after_lower_case && letter.is_uppercase() {
                spaced.push(' ');
            }
            after_lower_case = letter.is_lowercase();
            spaced.extend(letter.to_lowercase());
        }
        let words = spaced.split(|letter: char| !letter.is_alphanumeric()).flat_map(unglue);
        Self(words.filter(|word| !word.is_empty()).map(String::from).collect())
    }

    /// The words of a file's name, without its folder and extensions.
    pub fn of_file(path: impl AsRef<Path>) -> Self {
        let name = file_name(path.as_ref());
        let name = name.strip_suffix(".gz").unwrap_or(&name);
        let is_extension = |ending: &str| ending.len() <= 6 && Self::of(ending).part().is_none();
        Self::of(
            name.rsplit_once('.')
                .filter(|(_, ending)| is_extension(ending))
                .map_or(name, |(stem, _)| stem),
        )
    }

    /// The split that is named, unless several are.
    pub fn part(&self) -> Option<Part> {
        let mut parts = self.0.iter().filter_map(|word| meaning(&PART_WORDS, word));
        let first = parts.next()?;
        parts.all(|part| part == first).then_some(first)
    }

    pub fn role(&self) -> Option<Role> {
        let roles = || self.0.iter().filter_map(|word| meaning(&ROLE_WORDS, word));
        match roles().any(|role| role == Role::Labels) {
            true if self.has("names") => Some(Role::ClassNames),
            // As in `class_id`.
            true => Some(Role::Labels),
            false => roles().max(),
        }
    }

    pub fn has(&self, word: &str) -> bool {
        self.0.iter().any(|own| own == word)
    }

    pub fn is_submission(&self) -> bool {
        self.has("submission")
    }

    /// Whether a column of this name holds several labels in a cell.
    pub fn is_tags(&self) -> bool {
        self.has("tags")
    }

    /// Whether this is only a place in a sequence, as `arr_0` and a tuple's `1` are.
    pub fn is_position(&self) -> bool {
        !self.0.is_empty()
            && self.0.iter().all(|word| word == "arr" || word.parse::<usize>().is_ok())
    }

    pub fn without_part(&self) -> Self {
        self.keep(|word| meaning(&PART_WORDS, word).is_none())
    }

    pub fn without_role(&self) -> Self {
        self.keep(|word| meaning(&ROLE_WORDS, word).is_none())
    }

    fn keep(&self, wanted: impl Fn(&str) -> bool) -> Self {
        Self(self.0.iter().filter(|word| wanted(word)).cloned().collect())
    }

    pub fn joined(&self) -> String {
        self.0.join("-")
    }
}

/// Parts `xtrain` or `testset` in two, and leaves `trains`, `contest` and `valid` whole.
fn unglue(word: &str) -> [&str; 2] {
    if meaning(&PART_WORDS, word).is_some() {
        return [word, ""];
    }
    let is_known = |rest: &&str| *rest == "set" || meaning(&ROLE_WORDS, rest).is_some();
    let mut part_words = PART_WORDS.iter().flat_map(|(_, words)| *words);
    part_words
        .find_map(|part| {
            Some([*part, word.strip_prefix(part).or(word.strip_suffix(part)).filter(is_known)?])
        })
        .unwrap_or([word, ""])
}
