//! CIFAR's binary releases: records of labels and three 32x32 planes, and lists of names.

use std::io::{BufRead, Read};
use std::path::Path;

use super::stream::read_array;
use crate::array::{Array, Data, Numbers};
use crate::error::{Flaw, Parsed};
use crate::names::Words;
use purr_pictures::memory::reserve;
use purr_pictures::paths::file_name;

const SIDE: usize = 32;

pub(super) fn read_ten(stream: &mut dyn BufRead) -> Parsed<Vec<Array>> {
    read_records(stream, [10], 0, "labels")
}

/// A record has a coarse label and a fine one. The fine one serves, unless `option` asks.
pub(super) fn read_hundred(stream: &mut dyn BufRead, option: Option<&str>) -> Parsed<Vec<Array>> {
    let asking_for = |kind| option.filter(|option| Words::of(option).has(kind));
    let (wanted, name) = match asking_for("coarse") {
        Some(name) => (0, name),
        None => (1, asking_for("fine").unwrap_or("fine_labels")),
    };
    read_records(stream, [20, 100], wanted, name)
}

/// Each record begins with one label for each of `class_counts`, of which one is `wanted`.
fn read_records<const LABELS: usize>(
    stream: &mut dyn BufRead,
    class_counts: [u8; LABELS],
    wanted: usize,
    labels_name: &str,
) -> Parsed<Vec<Array>> {
    let (mut pixels, mut labels) = (Vec::new(), Vec::new());
    while !stream.fill_buf()?.is_empty() {
        let own: [u8; LABELS] = read_array(stream)?;
        if let Some((label, _)) = own.iter().zip(&class_counts).find(|(own, count)| own >= count) {
            return Err(Flaw::damaged(format_args!(
                "record {} has the label {label}",
                labels.len()
            )));
        }
        labels.push(own[wanted]);
        let planes = read_array::<{ 3 * SIDE * SIDE }>(stream)?;
        reserve(&mut pixels, planes.len(), "its pictures")?;
        pixels.extend_from_slice(&planes);
    }
    let count = labels.len();
    Ok(vec![
        Array::new("images", vec![count, 3, SIDE, SIDE], Data::Numbers(Numbers::whole(pixels))),
        Array::new(labels_name, vec![count], Data::Numbers(Numbers::whole(labels))),
    ])
}

pub(super) fn read_names(file: &str, stream: &mut dyn BufRead) -> Parsed<Vec<Array>> {
    let text = std::io::read_to_string(stream.take(1 << 16))?;
    let names: Vec<String> = text.split_whitespace().map(String::from).collect();
    let file = file_name(Path::new(file));
    let name = file.strip_suffix(".txt").filter(|stem| stem.ends_with("label_names"));
    Ok(vec![Array::new(name.unwrap_or("label_names"), vec![names.len()], Data::Texts(names))])
}
