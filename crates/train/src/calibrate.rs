//! From a model's scores to probabilities that mean what they say.

/// More rows than this would not move the result.
pub const MOST_ROWS: usize = 5000;

/// The factor that makes `softmax(factor * scores)` fit the `labels` best. Each row has a weight.
/// Only the first [`MOST_ROWS`] count, so those must be a fair sample.
pub fn inverse_temperature(scores: &[f32], labels: &[u32], weights: &[f64]) -> f64 {
    let classes = scores.len() / labels.len();
    // Few pictures with no mistake are no proof of certainty, so one mistake is allowed for, as Platt did.
    let doubt = 1.0 / (labels.len() + 2) as f64;
    let slope_of_cost = |factor: f64| -> f64 {
        let of_row = |((scores, &label), weight): ((&[f32], &u32), &f64)| {
            let (own, sum) =
                (f64::from(scores[label as usize]), f64::from(scores.iter().sum::<f32>()));
            let target = (1.0 - doubt) * own + doubt * (sum - own) / (classes - 1) as f64;
            let expected: f32 = softmax(scores, factor)
                .iter()
                .zip(scores)
                .map(|(share, score)| share * score)
                .sum();
            weight * (f64::from(expected) - target)
        };
        scores.chunks(classes).zip(labels).zip(weights).take(MOST_ROWS).map(of_row).sum()
    };
    // The cost is convex, so its slope crosses zero once.
    crossing([0.1f64.ln(), 1000f64.ln()], |logarithm| slope_of_cost(logarithm.exp())).exp()
}

/// The slope and offset that make `sigmoid(slope * score + offset)` fit one label's `answers` best,
/// each of which is a score and whether the label is there (Platt's scaling).
pub fn sigmoid_fit(answers: &[(f32, bool)]) -> (f64, f64) {
    let with = answers.iter().filter(|answer| answer.1).count() as f64;
    let without = answers.len() as f64 - with;
    let error = |slope: f64, offset: f64, &(score, has): &(f32, bool)| {
        let target = if has { (with + 1.0) / (with + 2.0) } else { 1.0 / (without + 2.0) };
        sigmoid(slope * f64::from(score) + offset) - target
    };
    let offset_for = |slope| {
        crossing([-200.0, 200.0], |offset| {
            answers.iter().map(|one| error(slope, offset, one)).sum()
        })
    };
    let slope = crossing([0.1, 100.0], |slope| {
        let offset = offset_for(slope);
        answers.iter().map(|one| error(slope, offset, one) * f64::from(one.0)).sum()
    });
    (slope, offset_for(slope))
}

/// Where a function that only rises is zero, by bisection.
fn crossing([mut low, mut high]: [f64; 2], value: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..20 {
        let middle = (low + high) / 2.0;
        *(if value(middle) < 0.0 { &mut low } else { &mut high }) = middle;
    }
    low
}

pub fn sigmoid(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

pub fn softmax(scores: &[f32], factor: f64) -> Vec<f32> {
    let top = scores.iter().copied().fold(f32::MIN, f32::max);
    let powers: Vec<_> = scores.iter().map(|score| ((score - top) * factor as f32).exp()).collect();
    let sum: f32 = powers.iter().sum();
    powers.into_iter().map(|power| power / sum).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_that_are_right_three_times_in_four_say_so() {
        let labels: Vec<_> = (0..4000).map(|index| u32::from(index % 4 == 0)).collect();
        let factor = inverse_temperature(&[0.6, 0.4].repeat(4000), &labels, &[1.0; 4000]);
        assert!((softmax(&[0.6, 0.4], factor)[0] - 0.75).abs() < 1e-3);
    }

    #[test]
    fn a_label_that_is_there_one_time_in_ten_or_six_says_so() {
        let answer = |index: usize| [(0.2, index % 20 < 2), (0.7, index % 20 < 12)][index % 2];
        let (slope, offset) = sigmoid_fit(&(0..4000).map(answer).collect::<Vec<_>>());
        let shares = [0.2, 0.7].map(|score| sigmoid(slope * score + offset));
        assert!((shares[0] - 0.1).abs() < 2e-3 && (shares[1] - 0.6).abs() < 2e-3, "{shares:?}");
    }

    #[test]
    fn four_right_answers_are_no_certainty() {
        let factor = inverse_temperature(&[1.0, 0.0].repeat(4), &[0; 4], &[1.0; 4]);
        assert!((softmax(&[1.0, 0.0], factor)[0] - 5.0 / 6.0).abs() < 1e-3);
    }
}
