//! CIFAR-10's binary release: records of one label and three 32x32 planes, and a list of names.

use std::io::{BufRead, Read};

use super::stream::read_array;
use crate::array::{Array, Data, Numbers};
use crate::error::{Flaw, Parsed};
use purr_pictures::memory::reserve;

const SIDE: usize = 32;
const CLASSES: u8 = 10;

pub(super) fn read_batch(stream: &mut dyn BufRead) -> Parsed<Vec<Array>> {
    let (mut pixels, mut labels) = (Vec::new(), Vec::new());
    while !stream.fill_buf()?.is_empty() {
        let [label, planes @ ..] = read_array::<{ 1 + 3 * SIDE * SIDE }>(stream)?;
        if label >= CLASSES {
            return Err(Flaw::damaged(format_args!(
                "record {} has the label {label}",
                labels.len()
            )));
        }
        labels.push(label);
        reserve(&mut pixels, planes.len(), "its pictures")?;
        pixels.extend_from_slice(&planes);
    }
    let count = labels.len();
    Ok(vec![
        Array::new("images", vec![count, 3, SIDE, SIDE], Data::Numbers(Numbers::whole(pixels))),
        Array::new("labels", vec![count], Data::Numbers(Numbers::whole(labels))),
    ])
}

pub(super) fn read_names(stream: &mut dyn BufRead) -> Parsed<Vec<Array>> {
    let text = std::io::read_to_string(stream.take(1 << 16))?;
    let names: Vec<String> = text.split_whitespace().map(String::from).collect();
    Ok(vec![Array::new("label_names", vec![names.len()], Data::Texts(names))])
}
