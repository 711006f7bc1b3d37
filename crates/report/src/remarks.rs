//! What a run's figures mean, and what to try next. The terminal and the page say these same words.

use purr_metrics::{
    Doubts, FineTuning, Generalization, HeadSummary, Outlook, RecallThreshold, Standing,
};
use serde::Serialize;

use crate::text::{count, number, percent, thousands};
use crate::{Metrics, Score};

/// A finding and its detail, in which what one would type is between backticks.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Remark {
    pub finding: String,
    pub detail: String,
}

pub(crate) fn remark(finding: impl Into<String>, detail: impl Into<String>) -> Remark {
    Remark { finding: finding.into(), detail: detail.into() }
}

pub fn remarks(run: &Metrics) -> Vec<Remark> {
    let all = [
        run.doubts.as_ref().map(|doubts| validation(run, doubts)).unwrap_or_default(),
        run.fine_tuning.map(fine_tuning),
        (run.kept_step < run.steps && run.fine_tuning.is_none()).then(|| kept_early(run)),
        Some(run.head.as_ref().map_or_else(|| generalization(run), |head| outlook(run, head))),
        run.recall.as_ref().map(|set| recall(run, set)),
        run.doubts.as_ref().and_then(doubts),
    ];
    all.into_iter().flatten().collect()
}

pub fn against_guessing(score: &Score) -> Remark {
    let Score { baseline_class: class, baseline_accuracy, .. } = score;
    let baseline = format!(
        "Always answering “{class}”, the commonest class, scores {}.",
        percent(*baseline_accuracy)
    );
    match Standing::of(score) {
        Standing::Better => remark("The model beats guessing.", baseline),
        Standing::Worse => remark("The model is worse than guessing.", baseline),
        Standing::Unclear => remark(
            "The model may be no better than guessing.",
            baseline + " That is inside the interval.",
        ),
        Standing::OneClass => remark(
            format!("These pictures are all “{class}”."),
            "The score is that class's recall, and says nothing of false alarms.",
        ),
    }
}

fn validation(run: &Metrics, doubts: &Doubts) -> Option<Remark> {
    run.validation.as_ref()?;
    let groups = format!(
        "The {} are in {}, and copies are held out together.",
        count(doubts.pictures, "training picture", "training pictures"),
        count(doubts.distinct, "distinct group", "distinct groups"),
    );
    match run.head.as_ref().is_some_and(|head| head.is_cross_validated) {
        true => Some(remark(
            "Validation is of every training picture.",
            format!(
                "Each was answered by a head that had not seen it; `held-out.csv` lists them. {groups}"
            ),
        )),
        false => {
            (doubts.distinct < doubts.pictures).then(|| remark("Some pictures are copies.", groups))
        }
    }
}

fn fine_tuning(tuning: FineTuning) -> Remark {
    let compared = tuning.frozen_accuracy.zip(tuning.tuned_accuracy).map(|(frozen, tuned)| {
        let [frozen, tuned] = [frozen, tuned].map(percent);
        format!("Held out, the frozen backbone scores {frozen} and the fine-tuned one {tuned}.")
    });
    let kept = if tuning.is_kept { "fine-tuned" } else { "frozen" };
    remark(format!("Kept the {kept} model."), compared.unwrap_or_default())
}

fn kept_early(run: &Metrics) -> Remark {
    remark(
        format!("Kept the model of step {} of {}.", run.kept_step, run.steps),
        "It did best on validation, so that score is a little hopeful.",
    )
}

fn generalization(run: &Metrics) -> Remark {
    let held_out = run.scores().skip(1).last();
    let trained = format!("It scores {} on its training pictures", percent(run.train.accuracy));
    let gap = held_out.map_or_else(String::new, |(split, score)| {
        format!("{trained} and {} on the {split} pictures", percent(score.accuracy))
    });
    match Generalization::of(&run.train, held_out.map(|(_, score)| score)) {
        Generalization::Underfits => remark(
            "It underfits.",
            format!(
                "{trained}, no clear gain on their commonest class. {}",
                how_to_learn_more(run)
            ),
        ),
        Generalization::Unknown => remark(
            "Whether it overfits is unknown.",
            "No pictures were held out, so expect a lower score on new ones. Measure that with `--validation 0.2` or `--test DATA`.",
        ),
        Generalization::Overfits => remark(
            "It overfits.",
            format!(
                "{gap}: some of what it learned does not carry over. {}",
                how_to_generalize(run)
            ),
        ),
        Generalization::MayOverfit => {
            remark("It may overfit.", format!("{gap}, but those are too few to be sure."))
        }
        Generalization::OverfitsSlightly => remark("It overfits a little.", gap + "."),
        Generalization::Generalizes => remark("There is no sign of overfitting.", gap + "."),
    }
}

fn how_to_learn_more(run: &Metrics) -> String {
    let costs = run.costs.first().map(|first| first.cost).zip(run.last_cost());
    match costs.is_some_and(|(first, last)| last > first) {
        true => format!("The cost has risen: try `--lr {}`.", number(run.learning_rate / 10.0)),
        false => format!(
            "Try ten times the steps, `--iterations {}`, or ten times the rate, `--lr {}`.",
            10 * run.steps,
            number(10.0 * run.learning_rate)
        ),
    }
}

fn how_to_generalize(run: &Metrics) -> &'static str {
    match (&run.weights, &run.validation) {
        (Some(_), _) => "Add pictures, or try `--head ridge`.",
        (None, None) => {
            "Add pictures, keep the best step with `--validation 0.2`, or use a pretrained backbone with `--recipe photos`."
        }
        (None, Some(_)) => {
            "Add pictures, vary them with `--shift 0.1`, or use a pretrained backbone with `--recipe photos`."
        }
    }
}

fn outlook(run: &Metrics, head: &HeadSummary) -> Remark {
    let classes = run.validation.iter().flat_map(Score::weakest_classes);
    let weakest = classes.filter(|(_, class)| class.correct < class.total).take(3);
    let weakest: Vec<_> = weakest
        .map(|(name, class)| format!("“{name}” ({} of {} found)", class.correct, class.total))
        .collect();
    let which = match weakest.is_empty() {
        true => String::new(),
        false => format!(" Most needed: {}.", weakest.join(", ")),
    };
    let otherwise = if run.fine_tuning.is_some() { "" } else { ", or `--fine-tune`" };
    match Outlook::of(&head.learning_curve) {
        Outlook::TooFew => remark(
            "More pictures should help.",
            format!("These are too few to measure by how much.{which}"),
        ),
        Outlook::Rising(gain) => remark(
            "More pictures would help.",
            format!("The second half of these added {:.1} points.{which}", 100.0 * gain),
        ),
        Outlook::Level => remark(
            "More pictures like these may not help much.",
            format!(
                "Half of them do about as well. Try `purr check` for wrong labels{otherwise}.{which}"
            ),
        ),
        Outlook::LittleToGain => remark(
            "There is little left to gain on pictures like these.",
            format!("Pictures from other places or cameras would still make it sturdier.{which}"),
        ),
    }
}

fn recall(run: &Metrics, recall: &RecallThreshold) -> Remark {
    let RecallThreshold { class, pictures, found, found_before, others, .. } = recall;
    let mut detail = format!(
        "Held out, it finds {found} of {pictures} (was {found_before}), with {} among the {} others (was {}). Its threshold is {}.",
        count(recall.false_alarms, "false alarm", "false alarms"),
        thousands(*others),
        recall.false_alarms_before,
        percent(recall.threshold),
    );
    if run.thresholds.is_none() {
        detail += &format!(" Its probabilities lean to “{class}” to match.");
    }
    let most_shown = *pictures as f64 / (pictures + 1) as f64;
    if most_shown < recall.wanted {
        detail += &format!(" So few pictures can vouch for only {}.", percent(most_shown));
    }
    remark(format!("It is set to find {} of “{class}”.", percent(recall.wanted)), detail)
}

fn doubts(doubts: &Doubts) -> Option<Remark> {
    let counts = [
        (doubts.suspect_labels.unwrap_or(0), "label that may be wrong", "labels that may be wrong"),
        (
            doubts.conflicts,
            "group of copies with mixed labels",
            "groups of copies with mixed labels",
        ),
        (doubts.outliers.unwrap_or(0), "outlier", "outliers"),
        (doubts.unreadable, "unreadable file", "unreadable files"),
    ];
    let found = counts.into_iter().filter(|(amount, ..)| *amount > 0);
    let found: Vec<_> = found.map(|(amount, one, many)| count(amount, one, many)).collect();
    (!found.is_empty()).then(|| {
        remark(
            format!("The data has {}.", found.join(", ")),
            "`purr check DATA --report check.html` shows them.",
        )
    })
}
