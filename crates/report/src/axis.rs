//! The vertical axis of a chart: its scale, range and labels.

use std::ops::Range;

use crate::text::number;

/// Values that span more than this factor get a logarithmic axis.
const LINEAR_SPAN: f64 = 200.0;

/// What a chart measures.
#[derive(Clone, Copy)]
pub enum Quantity {
    Cost,
    Accuracy,
}

enum Scale {
    Linear,
    /// Positions are powers of ten.
    Logarithmic,
    Percent,
}

pub struct Axis {
    scale: Scale,
    pub range: Range<f64>,
}

impl Axis {
    pub fn new(quantity: Quantity, values: &[f64]) -> Self {
        let values = || values.iter().copied();
        let highest = values().fold(0.0, f64::max);
        let lowest_positive = values().filter(|&value| value > 0.0).fold(highest, f64::min);
        let is_narrow = highest <= lowest_positive * LINEAR_SPAN && (1e-3..1e5).contains(&highest);
        let (scale, range) = match quantity {
            Quantity::Accuracy => {
                let lowest = values().fold(1.0, f64::min).clamp(0.0, 0.99);
                (Scale::Percent, (lowest * 20.0).floor() / 20.0..1.0)
            }
            Quantity::Cost if highest == 0.0 => (Scale::Linear, 0.0..1.0),
            Quantity::Cost if is_narrow => (Scale::Linear, 0.0..highest * 1.05),
            Quantity::Cost => {
                let powers = lowest_positive.log10().floor()..highest.log10().floor() + 1.0;
                (Scale::Logarithmic, powers)
            }
        };
        Self { scale, range }
    }

    pub fn position(&self, value: f64) -> f64 {
        let position = match self.scale {
            Scale::Logarithmic => value.log10(),
            Scale::Linear | Scale::Percent => value,
        };
        position.max(self.range.start).min(self.range.end)
    }

    /// The most ticks to draw. A logarithmic axis has them only at whole powers.
    pub fn ticks(&self) -> usize {
        match self.scale {
            Scale::Logarithmic => (self.range.end - self.range.start).min(7.0) as usize + 1,
            Scale::Linear | Scale::Percent => 8,
        }
    }

    pub fn label(&self, position: f64) -> String {
        match self.scale {
            Scale::Linear => number(position),
            Scale::Logarithmic => number(10_f64.powf(position)),
            Scale::Percent => format!("{:.0}%", position * 100.0),
        }
    }

    pub fn title(&self) -> &'static str {
        match self.scale {
            Scale::Linear => "cost",
            Scale::Logarithmic => "cost (log scale)",
            Scale::Percent => "accuracy",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_span_of_costs_is_drawn_in_powers_of_ten() {
        let axis = Axis::new(Quantity::Cost, &[2.3, 36_000.0, 0.0]);
        assert_eq!(axis.range, 0.0..5.0);
        assert_eq!(axis.position(1000.0), 3.0);
        assert_eq!(axis.position(0.0), 0.0);
        assert_eq!(axis.label(3.0), "1000");
    }

    #[test]
    fn accuracy_starts_just_under_its_lowest_value() {
        assert_eq!(Axis::new(Quantity::Accuracy, &[0.93, 0.87]).range, 0.85..1.0);
        assert_eq!(Axis::new(Quantity::Accuracy, &[1.0]).range, 0.95..1.0);
    }
}
