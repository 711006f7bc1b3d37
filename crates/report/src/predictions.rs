//! Predictions as a table for a spreadsheet.

use crate::Error;

/// A CSV of `path,label,probability` and then a column per class.
///
/// Each row is a picture's path and its probability for every class.
pub fn predictions_csv(classes: &[String], rows: &[(String, Vec<f32>)]) -> Result<String, Error> {
    let names: Vec<String> = classes.iter().map(|name| as_text(name)).collect();
    let mut bytes = Vec::new();
    let mut table = csv::Writer::from_writer(&mut bytes);
    table.serialize(("path", "label", "probability", &names))?;
    for (path, probabilities) in rows {
        // `min_by` keeps the first of equals, as an argmax does.
        let (label, probability) = (names.iter().zip(probabilities))
            .min_by(|(_, a), (_, b)| b.total_cmp(a))
            .filter(|_| probabilities.len() == names.len())
            .ok_or(Error::ClassMismatch { what: "a row of probabilities", classes: names.len() })?;
        table.serialize((as_text(path), label, probability, probabilities))?;
    }
    drop(table);
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Puts an apostrophe before text that a spreadsheet would otherwise run as a formula.
fn as_text(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula || text.starts_with(['\t', '\r']) { format!("'{text}") } else { text.to_owned() }
}
