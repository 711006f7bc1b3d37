//! Results and errors, for the terminal.

use std::io::{self, Write};

use anyhow::Result;
use purr_report::{Remark, Score, against_guessing, printable};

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

/// `split` is as the libraries name it, such as `test`.
pub fn score(split: &str, score: &Score) -> io::Result<()> {
    let title = match split {
        "training" => "Train accuracy:",
        "validation" => "Validation accuracy:",
        _ => "Test accuracy:",
    };
    score_line(title, score)?;
    score.without_copies.iter().try_for_each(|rest| score_line("  without the copies:", rest))
}

fn score_line(title: &str, score: &Score) -> io::Result<()> {
    let Score { correct, total, interval, baseline_class, .. } = score;
    let [accuracy, low, high, baseline] =
        [score.accuracy, interval.low, interval.high, score.baseline_accuracy].map(percent);
    let (counts, interval) = (format!("({correct} of {total})"), format!("{low} to {high};"));
    say!(
        "{title:<21}{accuracy:>7} {counts:<16} 95% interval {interval:<18} always \"{baseline_class}\": {baseline}"
    )
}

/// What there is to say of the score that matters most: each class's recall, and how it compares with a guess.
pub fn score_details(split: &str, score: &Score) -> io::Result<()> {
    const CLASSES_SHOWN: usize = 20;
    let classes = score.weakest_classes();
    say!("On many more such pictures, the score would very likely fall in its 95% interval.")?;
    if let Some(mean) = score.mean_average_precision {
        say!(
            "A picture is right only if all its labels are. Mean average precision: {}",
            percent(mean)
        )?;
    }
    say!("\nRecall on the {split} pictures, the lowest first:")?;
    for (name, class) in classes.iter().take(CLASSES_SHOWN) {
        let counts = format!("({} of {})", class.correct, class.total);
        let more = class.average_precision.map(|average| {
            let precision = class.precision.map_or("-".into(), percent);
            format!(" (precision {precision}, average precision {})", percent(average))
        });
        let recall = percent(class.recall.unwrap_or_default());
        say!("{recall:>9} {counts:<16} {name}{}", more.unwrap_or_default())?;
    }
    if classes.len() > CLASSES_SHOWN {
        say!("  The other {} are in the report and the JSON.", classes.len() - CLASSES_SHOWN)?;
    }
    for (name, class) in &score.unknown_classes {
        let answers = class.answers.iter().map(|(answer, times)| format!(", {times} {answer}"));
        let (total, unfamiliar, answers) =
            (class.total, class.unfamiliar, String::from_iter(answers));
        say!(
            "The model lacks \"{name}\". Of its {total} pictures it calls {unfamiliar} unfamiliar{answers}."
        )?;
    }
    say!("")?;
    remark(&against_guessing(score))
}

pub fn remark(Remark { finding, detail }: &Remark) -> io::Result<()> {
    say!("{finding} {detail}")
}
