//! Results, for the terminal and for files that the user names.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, bail};
use purr_report::{Score, printable};

/// `println!` that returns an error on a closed pipe instead of panicking.
macro_rules! say {
    ($($format:tt)*) => {
        $crate::output::line(&format!($($format)*))
    };
}
pub(crate) use say;

pub fn line(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable_lines(text))
}

/// Prints an error and its causes on standard error.
pub fn error(error: &anyhow::Error) -> io::Result<()> {
    writeln!(io::stderr(), "error: {}", printable_lines(&format!("{error:#}")))
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(value)?)?)
}

/// Users' file and class names may hold a terminal's control codes.
pub fn printable_lines(text: &str) -> String {
    text.split('\n').map(printable).collect::<Vec<_>>().join("\n")
}

pub fn percent(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}

pub fn score(split: &str, score: &Score) -> io::Result<()> {
    let Score { correct, total, accuracy, baseline_class, baseline_accuracy } = score;
    let (title, counts) = (format!("{split} accuracy:"), format!("({correct} of {total})"));
    say!(
        "{title:<21}{:>7} {counts:<18} always \"{baseline_class}\": {}",
        percent(*accuracy),
        percent(*baseline_accuracy)
    )
}

/// Writes a file of the kind `extension`. It may replace one of that kind, but nothing of a run's.
pub fn write_file(path: &Path, extension: &str, contents: impl AsRef<[u8]>) -> Result<()> {
    let is_same_kind = path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension));
    let belongs_to_run = path.ends_with("report.html") && path.with_file_name("cost.svg").exists();
    if path.exists() && (belongs_to_run || !is_same_kind) {
        bail!(
            "{} exists and will not be overwritten. Name a new .{extension} file",
            path.display()
        );
    }
    Ok(purr_data::write_atomically(path, contents.as_ref())?)
}
