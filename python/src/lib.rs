//! `purrceptron._native`. It passes plain values and JSON, to which the Python half gives their types.

mod errors;
mod features;
mod model;
mod pictures;
mod request;
mod work;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::features::FeatureFinder;
    #[pymodule_export]
    use crate::model::{Classifier, train};
    #[pymodule_export]
    use crate::pictures::{Pictures, find_pictures};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn run_command(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| purr::run(arguments))
    }
}
