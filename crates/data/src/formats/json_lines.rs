//! JSON Lines, as Hugging Face's `metadata.jsonl`: an object a line, whose keys are the headings.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};

use serde_json::{Map, Value};

use super::sheet::Sheet;
use super::table::decoded;
use crate::error::{Parsed, refuse};
use crate::limits;

pub(super) fn read(stream: &mut dyn Read) -> Parsed<Sheet> {
    let mut sheet = Sheet::default();
    let (mut headings, mut columns) = (Vec::new(), HashMap::new());
    for (text, line) in BufReader::new(decoded(stream)?).split(b'\n').zip(1..) {
        let text = text?;
        if text.trim_ascii().is_empty() {
            continue;
        }
        let Ok(object) = serde_json::from_slice::<Map<String, Value>>(&text) else {
            refuse!(
                "line {line} is not a JSON object in UTF-8; write one whole object on each line"
            );
        };
        let mut cells = vec![String::new(); headings.len()];
        for (key, value) in object {
            let column = *columns.entry(key).or_insert_with_key(|key| {
                headings.push(key.clone());
                cells.push(String::new());
                headings.len() - 1
            });
            cells[column] = match value {
                Value::Null => String::new(),
                Value::String(text) => text,
                other => other.to_string(),
            };
        }
        if headings.len() > limits::JSON_KEYS {
            refuse!(
                "has more than the limit of {} keys by line {line}; give every line the same keys, such as file_name and label",
                limits::JSON_KEYS
            );
        }
        sheet.push(line, cells.iter())?;
    }
    sheet.headings = Some(headings);
    Ok(sheet)
}
