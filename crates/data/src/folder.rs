//! Folders of pictures: one subfolder per class, or `train`, `val` and `test` folders of those.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::classes::{Found, Labels};
use crate::error::some_of;
use crate::names::{Part, Words};
use crate::{Error, Pictures, Result, find_pictures};
use purr_pictures::files::{entries, is_folder};
use purr_pictures::paths::{extension, file_name};

/// A folder, with every picture at any depth under it.
pub(crate) struct Tree {
    path: PathBuf,
    /// Those of the topmost folder, which all its subfolders and splits share.
    all: Arc<Vec<PathBuf>>,
    /// Where its own are among them. Being sorted, they lie together.
    own: Range<usize>,
}

impl Tree {
    pub fn read(path: &Path) -> Result<Self> {
        let all = Arc::new(find_pictures(path)?);
        Ok(Self { path: path.to_owned(), own: 0..all.len(), all })
    }

    pub fn count(&self) -> usize {
        self.own.len()
    }

    pub fn all_pictures(&self) -> &Arc<Vec<PathBuf>> {
        &self.all
    }

    pub fn into_splits(self, warnings: &mut Vec<String>) -> Result<Vec<Found>> {
        if self.own.is_empty() {
            let mend = match entries(&self.path)?.iter().find(|entry| extension(entry) == "zip") {
                Some(archive) if archive.is_file() => format!("give {} itself", archive.display()),
                Some(_) => "unpack it, and give an archive that it holds".into(),
                None => "put each class's pictures in a subfolder of its own".into(),
            };
            let problem = format!("holds no pictures and no data files; {mend}");
            return Err(Error::invalid(self.path.display(), problem));
        }
        let root = self.unwrapped(|only| only.part().is_none());
        let mut splits = Vec::new();
        for (part, tree) in root.parts(warnings)? {
            // Archives often unpack as `train/train`.
            let tree = tree.unwrapped(|only| only.part() == Some(part));
            splits.push(tree.into_split(part, warnings)?);
        }
        Ok(splits)
    }

    /// Bytes that are not UTF-8 are spelled out, since replacing them would make names equal.
    fn name(&self) -> String {
        let name = self.path.file_name().unwrap_or_default();
        name.to_str().map_or_else(|| name.as_encoded_bytes().escape_ascii().to_string(), Into::into)
    }

    fn part(&self) -> Option<Part> {
        Words::of(&self.name()).part()
    }

    /// The pictures that lie in no subfolder.
    fn loose(&self) -> impl Iterator<Item = &PathBuf> {
        self.all[self.own.clone()].iter().filter(|picture| picture.parent() == Some(&self.path))
    }

    /// The subfolders that hold pictures.
    fn children(&self) -> Vec<Self> {
        let (mut children, mut rest) = (Vec::new(), self.own.clone());
        while let pictures @ [first, ..] = &self.all[rest.clone()] {
            let mut steps = first.strip_prefix(&self.path).unwrap_or(first).iter();
            let (Some(name), Some(_)) = (steps.next(), steps.next()) else {
                rest.start += 1;
                continue;
            };
            let path = self.path.join(name);
            let end = rest.start + pictures.partition_point(|picture| picture.starts_with(&path));
            children.push(Self { path, all: self.all.clone(), own: rest.start..end });
            rest.start = end;
        }
        children
    }

    fn select(&self, places: impl Iterator<Item = usize>) -> Pictures {
        Pictures::from_shared_files(self.all.clone()).select(&places.collect::<Vec<_>>())
    }

    /// Steps into a lone subfolder that only wraps other folders.
    fn unwrapped(self, may_wrap: impl Fn(&Self) -> bool) -> Self {
        match <[Self; 1]>::try_from(self.children()) {
            Ok([only])
                if only.count() == self.count()
                    && only.loose().next().is_none()
                    && may_wrap(&only) =>
            {
                only.unwrapped(may_wrap)
            }
            _ => self,
        }
    }

    /// The folder of each split, which is this one itself when its subfolders are classes.
    fn parts(self, warnings: &mut Vec<String>) -> Result<BTreeMap<Part, Self>> {
        let children = self.children();
        // A class may be called "train" too, beside "bus" and "car", but it holds no classes.
        let holds_classes =
            |child: &Self| child.part().is_some() && child.loose().count() * 2 < child.count();
        let each_has_its_own = |part_of: fn(&Self) -> Option<Part>| {
            children.iter().filter_map(part_of).collect::<BTreeSet<Part>>().len() == children.len()
        };
        // `test1` is a split beside `train`, but not beside `test` or alone.
        let numbered = |child: &Self| Part::of_numbered(&child.name());
        let part_of =
            if children.len() > 1 && each_has_its_own(numbered) { numbered } else { Self::part };
        let all_are_parts = !children.is_empty() && each_has_its_own(part_of);
        if !all_are_parts && !children.iter().any(holds_classes) {
            return Ok(BTreeMap::from([(Part::Train, self)]));
        }

        self.warn_of_loose("split", warnings);
        let mut parts = BTreeMap::new();
        for child in children {
            let name = child.name();
            let Some(part) = part_of(&child) else {
                warnings.push(format!(
                    "{} is not named train, val or test, so it is left out",
                    child.path.display()
                ));
                continue;
            };
            if let Some(earlier) = parts.insert(part, child) {
                let problem = format!(
                    "both {} and {name} look like the {part} split; rename or move one",
                    earlier.name()
                );
                return Err(Error::invalid(self.path.display(), problem));
            }
        }
        Ok(parts)
    }

    fn into_split(self, part: Part, warnings: &mut Vec<String>) -> Result<Found> {
        let classes = self.children();
        if classes.is_empty() {
            return Ok(Found { part, pictures: self.select(self.own.clone()), labels: None });
        }
        self.warn_of_loose("class", warnings);
        for empty in entries(&self.path)?.iter().filter(|entry| is_folder(entry).unwrap_or(false)) {
            if classes.binary_search_by(|class| class.path.cmp(empty)).is_err() {
                warnings.push(format!("{} holds no pictures", empty.display()));
            }
        }
        let names: Vec<String> = classes.iter().map(Self::name).collect();
        let is_garbled = |class: &&Self| class.name() != file_name(&class.path);
        let garbled: Vec<String> = classes.iter().filter(is_garbled).map(Self::name).collect();
        if !garbled.is_empty() {
            warnings.push(format!(
                "{}: folder names that are not UTF-8 are spelled as bytes: {}; rename the folders for readable classes",
                self.path.display(),
                some_of(&garbled)
            ));
        }
        let examples = classes
            .iter()
            .zip(&names)
            .flat_map(|(class, name)| std::iter::repeat_n(name.as_str(), class.count()));
        let labels = Some(Labels::from_names(examples));
        let pictures = self.select(classes.into_iter().flat_map(|class| class.own));
        Ok(Found { part, pictures, labels })
    }

    fn warn_of_loose(&self, kind: &str, warnings: &mut Vec<String>) {
        let names: Vec<String> = self.loose().map(|picture| file_name(picture)).collect();
        if !names.is_empty() {
            warnings.push(format!(
                "{}: pictures in no {kind} folder are left out: {}",
                self.path.display(),
                some_of(&names)
            ));
        }
    }
}
