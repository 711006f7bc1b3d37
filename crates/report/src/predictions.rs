//! Predictions as a table for a spreadsheet.

use crate::Error;

/// A model's answer for a labelled picture that it had not seen.
pub struct HeldOutAnswer {
    pub path: String,
    pub label: String,
    pub predicted: String,
    /// Of the predicted class.
    pub probability: f32,
    /// The same number for pictures that are copies of one another.
    pub group: usize,
}

pub fn held_out_csv(rows: impl Iterator<Item = HeldOutAnswer>) -> Result<String, Error> {
    written(|table| {
        table.serialize(["path", "label", "predicted", "probability", "group"])?;
        for row in rows {
            let names = [row.path, row.label, row.predicted].map(|name| as_text(&name));
            table.serialize((names, row.probability, row.group))?;
        }
        Ok(())
    })
}

/// One picture's answer.
pub struct PredictionRow {
    /// Its path, or its id in a table.
    pub name: String,
    pub probabilities: Vec<f32>,
    /// The classes that it is given, where a picture may have several.
    pub labels: Option<Vec<u32>>,
}

impl PredictionRow {
    /// The likeliest class or else all the labels, and the highest probability.
    fn verdict(&self, classes: &[String], separator: &str) -> Result<(String, f32), Error> {
        // `min_by` keeps the first of equals, as an argmax does.
        let (likeliest, &probability) = (classes.iter().zip(&self.probabilities))
            .min_by(|(_, a), (_, b)| b.total_cmp(a))
            .filter(|_| self.probabilities.len() == classes.len())
            .ok_or(Error::ClassMismatch {
                what: "a row of probabilities",
                classes: classes.len(),
            })?;
        let names = |all: &Vec<u32>| {
            all.iter()
                .map(|&class| classes[class as usize].as_str())
                .collect::<Vec<_>>()
                .join(separator)
        };
        Ok((as_text(&self.labels.as_ref().map_or_else(|| likeliest.clone(), names)), probability))
    }
}

/// A CSV of `path,label,probability` and then a column per class.
pub fn predictions_csv(classes: &[String], rows: &[PredictionRow]) -> Result<String, Error> {
    let names: Vec<String> = classes.iter().map(|name| as_text(name)).collect();
    written(|table| {
        table.serialize(("path", "label", "probability", &names))?;
        for row in rows {
            let (label, probability) = row.verdict(classes, ";")?;
            table.serialize((as_text(&row.name), label, probability, &row.probabilities))?;
        }
        Ok(())
    })
}

/// A CSV in the form of the table that named the pictures, whose `others` columns follow its ids.
///
/// Where those are named after the classes, they get the probabilities. Otherwise one gets the labels.
pub fn submission_csv(
    (id, others): (&str, &[String]),
    classes: &[String],
    rows: &[PredictionRow],
) -> Result<String, Error> {
    let columns = others.iter().map(|heading| classes.iter().position(|class| class == heading));
    let columns: Vec<_> = columns.flatten().collect();
    let headings = match others {
        _ if !columns.is_empty() => columns.iter().map(|&class| as_text(&classes[class])).collect(),
        [only] => vec![as_text(only)],
        _ => vec!["label".into()],
    };
    written(|table| {
        table.serialize((as_text(id), &headings))?;
        for row in rows {
            let (label, _) = row.verdict(classes, " ")?;
            let shares: Vec<_> = columns.iter().map(|&class| row.probabilities[class]).collect();
            match columns.is_empty() {
                true => table.serialize((as_text(&row.name), label))?,
                false => table.serialize((as_text(&row.name), shares))?,
            }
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
