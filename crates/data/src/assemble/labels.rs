//! From an array of numbers, text or one-hot rows to labels with names.

use std::collections::{HashMap, HashSet};

use crate::Result;
use crate::array::{Array, Data, Numbers};
use crate::classes::{Labels, class_name};
use crate::error::{Parsed, refuse, some_of};
use crate::names::Words;

/// A file's own names for its classes, such as `list_classes`.
pub(super) struct NameList {
    file: String,
    subject: Words,
    names: Vec<String>,
}

impl NameList {
    pub fn read(array: Array) -> Result<Self> {
        let (file, subject) = (array.file.clone(), subject(&array));
        let names = match array.read()? {
            Data::Texts(texts) => texts.iter().map(|text| class_name(text)).collect(),
            Data::Numbers(numbers) => {
                (0..numbers.len()).map(|index| numbers.get(index).to_string()).collect()
            }
        };
        Ok(Self { file, subject, names })
    }

    /// Relabels by this list. Labels are its names, or places in it, counted from 0 or from 1.
    fn apply(&self, labels: Labels) -> Parsed<Labels> {
        let count = self.names.len();
        let places: HashMap<&String, usize> = self.names.iter().zip(0..).collect();
        let by_name = || {
            labels.names.iter().map(|name| places.get(name).copied()).collect::<Option<Vec<_>>>()
        };
        let by_place = |first: usize| {
            let place = |name: &String| {
                name.parse::<usize>().ok()?.checked_sub(first).filter(|&place| place < count)
            };
            labels.names.iter().map(place).collect::<Option<Vec<_>>>()
        };
        let Some(new) = by_name().or_else(|| by_place(0)).or_else(|| by_place(1)) else {
            refuse!(
                "has the labels {}, which do not match its class names ({}); correct one or the other",
                some_of(&labels.names),
                some_of(&self.names)
            );
        };
        let indices = labels.indices.iter().map(|&old| new[old as usize] as u32).collect();
        Ok(Labels { names: self.names.clone(), indices, tag_counts: None })
    }

    /// An array called `classes` may also hold a name for each example, which names nothing.
    fn is_usable(&self) -> bool {
        !self.names.is_empty()
            && self.names.iter().collect::<HashSet<_>>().len() == self.names.len()
    }
}

/// What tells one kind of labels from another: `fine`, in `fine_labels` and `fine_label_names`.
fn subject(array: &Array) -> Words {
    Words::of(&array.name).without_part().without_role()
}

/// Reads the labels of `count` pictures, named by their own file's list or else by another's.
pub(super) fn read(array: Array, count: usize, name_lists: &[NameList]) -> Result<Labels> {
    let (title, shape) = (array.title(), array.shape.clone());
    let usable = name_lists.iter().filter(|list| list.is_usable());
    let list = usable.min_by_key(|list| (list.file != array.file, list.subject != subject(&array)));
    let labels = match array.read()? {
        Data::Texts(texts) if texts.len() == count => from_texts(&texts),
        Data::Numbers(numbers) if numbers.len() == count => {
            from_numbers((0..count).map(|index| numbers.get(index)))
        }
        Data::Numbers(numbers) => hot_places(&numbers, count, shape[0] == count)
            .and_then(|places| from_numbers(places.into_iter())),
        Data::Texts(_) => {
            return Err(crate::Error::invalid(
                title,
                format!("holds text of shape {shape:?}; save one label for each picture"),
            ));
        }
    };
    match list {
        Some(list) => labels.and_then(|labels| list.apply(labels)),
        None => labels,
    }
    .map_err(|flaw| flaw.in_file(title))
}

fn from_numbers(numbers: impl Iterator<Item = f32>) -> Parsed<Labels> {
    /// Beyond this, floats no longer tell neighbouring whole numbers apart.
    const GREATEST: f32 = 16_777_215.0;
    let mut whole = Vec::new();
    for (index, number) in numbers.enumerate() {
        if number != (number as i32) as f32 || number.abs() > GREATEST {
            refuse!(
                "label {index} is {number}, which is not a class; save whole numbers up to {GREATEST}, or text"
            );
        }
        whole.push(number as i32);
    }
    let mut classes = whole.clone();
    classes.sort_unstable();
    classes.dedup();
    Ok(Labels {
        indices: whole
            .iter()
            .map(|number| classes.partition_point(|class| class < number) as u32)
            .collect(),
        names: classes.iter().map(i32::to_string).collect(),
        tag_counts: None,
    })
}

fn from_texts(texts: &[String]) -> Parsed<Labels> {
    if let Some(index) = texts.iter().position(|text| text.trim().is_empty()) {
        refuse!("label {index} is empty; give every picture a label");
    }
    Ok(Labels::from_names(texts.iter().map(String::as_str)))
}

/// Where the 1 is in each example's one-hot row, or column.
fn hot_places(numbers: &Numbers, count: usize, in_rows: bool) -> Parsed<Vec<f32>> {
    let classes = numbers.len() / count;
    let (example_step, class_step) = if in_rows { (classes, 1) } else { (1, count) };
    let hot_place = |example: usize| {
        let row = (0..classes)
            .map(|class| (class, numbers.get(example * example_step + class * class_step)));
        let mut set = row.filter(|(_, value)| *value != 0.0);
        match (set.next(), set.next()) {
            (Some((class, 1.0)), None) => Ok(class as f32),
            _ => refuse!(
                "row {example} is not one-hot; give each picture one class, as a number or as a single 1 among zeros"
            ),
        }
    };
    (0..count).map(hot_place).collect()
}
