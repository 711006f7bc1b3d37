//! Results and errors, for the terminal.

use std::io::{self, Write};

use anyhow::Result;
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

/// Prints an error and its causes on standard error, with the flag that would mend it.
pub fn error(error: &anyhow::Error) -> io::Result<()> {
    writeln!(io::stderr(), "error: {}", printable_lines(&format!("{error:#}")))?;
    crate::advice::for_error(error)
        .map_or(Ok(()), |advice| writeln!(io::stderr(), "hint: {advice}"))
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
