//! The operations on tensors. Each file has the plain-Burn version, the tuned one, and their tests.

pub mod adam;
pub mod attention;
pub mod batch_norm;
pub mod conv;
pub mod dropout;
pub mod finish;
pub mod layer_norm;
pub mod linear;
pub mod log_softmax;
pub mod motion;
pub mod pool;
pub mod weighted_total;
pub mod window;
