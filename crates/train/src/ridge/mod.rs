//! A head that is solved rather than descended, and that chooses its own features and penalty.
//!
//! Ridge regression onto one-hot labels has a closed form, and so has what it would answer for each
//! picture had it never seen that one. Those held-out answers make every choice here, and the score.

mod choose;
mod design;
mod gram;
mod head;
mod solve;

pub use self::head::{RidgeHead, RidgeProblem};
