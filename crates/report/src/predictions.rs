//! Predictions as a table for a spreadsheet.

use crate::Error;

/// A model's answer for a labelled picture that it had not seen.
pub struct HeldOutAnswer<'a> {
    pub path: String,
    pub label: &'a str,
    pub predicted: &'a str,
    /// Of the predicted class.
    pub probability: f32,
    /// The same number for pictures that are copies of one another.
    pub group: usize,
}

pub fn held_out_csv<'a>(rows: impl Iterator<Item = HeldOutAnswer<'a>>) -> Result<String, Error> {
    written(|table| {
        table.serialize(["path", "label", "predicted", "probability", "group"])?;
        for row in rows {
            let names = [&row.path, row.label, row.predicted].map(as_text);
            table.serialize((names, row.probability, row.group))?;
        }
        Ok(())
    })
}

/// A CSV of `path,label,probability` and then a column per class.
///
/// Each row is a picture's path and its probability for every class.
pub fn predictions_csv(classes: &[String], rows: &[(String, Vec<f32>)]) -> Result<String, Error> {
    let names: Vec<String> = classes.iter().map(|name| as_text(name)).collect();
    written(|table| {
        table.serialize(("path", "label", "probability", &names))?;
        for (path, probabilities) in rows {
            // `min_by` keeps the first of equals, as an argmax does.
            let (label, probability) = (names.iter().zip(probabilities))
                .min_by(|(_, a), (_, b)| b.total_cmp(a))
                .filter(|_| probabilities.len() == names.len())
                .ok_or(Error::ClassMismatch {
                    what: "a row of probabilities",
                    classes: names.len(),
                })?;
            table.serialize((as_text(path), label, probability, probabilities))?;
        }
        Ok(())
    })
}

fn written(
    write: impl FnOnce(&mut csv::Writer<&mut Vec<u8>>) -> Result<(), Error>,
) -> Result<String, Error> {
    let mut bytes = Vec::new();
    write(&mut csv::Writer::from_writer(&mut bytes))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Puts an apostrophe before text that a spreadsheet would otherwise run as a formula.
fn as_text(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula || text.starts_with(['\t', '\r']) { format!("'{text}") } else { text.to_owned() }
}
