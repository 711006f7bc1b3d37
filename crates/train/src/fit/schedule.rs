//! The learning rate of each step.

use super::Lesson;
use crate::{Recipe, Schedule};

pub fn rate_at(step: usize, lesson: Lesson) -> f64 {
    let (recipe, examples) = (lesson.recipe, lesson.train.len());
    let batch = recipe.batch_size.batch(step % lesson.steps_an_epoch(), examples);
    let summed = if recipe.summed_cost { batch.len() as f64 } else { 1.0 };
    recipe.learning_rate.unwrap_or_default() * summed * share_at(step, lesson.steps(), recipe)
}

fn share_at(step: usize, steps: usize, recipe: &Recipe) -> f64 {
    let warmup = (recipe.warmup * steps as f64) as usize;
    match recipe.schedule {
        _ if step < warmup => (step + 1) as f64 / warmup as f64,
        Schedule::Constant => 1.0,
        Schedule::Cosine => {
            0.5 + 0.5
                * (std::f64::consts::PI * (step - warmup) as f64 / (steps - warmup) as f64).cos()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rises_in_a_line_then_falls_along_a_cosine() {
        let recipe = Recipe { schedule: Schedule::Cosine, warmup: 0.4, ..Recipe::default() };
        for (step, expected) in [(0, 0.25), (3, 1.0), (4, 1.0), (6, 0.75), (7, 0.5), (8, 0.25)] {
            assert!((share_at(step, 10, &recipe) - expected).abs() < 1e-12, "step {step}");
        }
    }
}
