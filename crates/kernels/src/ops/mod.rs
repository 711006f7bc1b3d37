//! The operations on tensors. Each file has the plain-Burn version, the tuned one, and their tests.

pub mod activation;
pub mod adam;
pub mod affine;
pub mod attention;
pub mod batch_norm;
pub mod colours;
pub mod conv;
pub mod dropout;
pub mod epilogue;
mod gelu;
pub mod inner_product;
pub mod int8;
pub mod layer_norm;
pub mod linear;
pub mod log_softmax;
pub mod pool;
pub mod window;
