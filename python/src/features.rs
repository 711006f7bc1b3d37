//! Finding a run's features on other machines.

use std::collections::BTreeMap;
use std::path::PathBuf;

use purr_train::{Error, Processor};
use pyo3::prelude::*;

use crate::request::request;
use crate::work;

#[pyclass]
pub struct FeatureFinder(purr_train::FeatureFinder);

#[pymethods]
impl FeatureFinder {
    /// With the files whose features are not yet in the cache.
    #[staticmethod]
    fn for_run(
        data: String,
        options: BTreeMap<String, String>,
        listener: &Bound<PyAny>,
    ) -> PyResult<(Self, Vec<String>)> {
        let (finder, missing) = work::run(listener, |observer| {
            purr_train::FeatureFinder::for_run(&request(data, options)?, observer)
        })?;
        Ok((Self(finder), missing))
    }

    #[new]
    fn following(plan: &str, listener: &Bound<PyAny>) -> PyResult<Self> {
        let finder = work::run(listener, |observer| {
            let plan = serde_json::from_str(plan).map_err(|error| {
                Error::Setting(format!("{error}. Give every machine the same release of purr"))
            })?;
            purr_train::FeatureFinder::following(plan, &Processor::default(), observer)
        });
        finder.map(Self)
    }

    #[getter]
    fn plan(&self) -> String {
        serde_json::json!(self.0.plan).to_string()
    }

    fn find(&mut self, files: Vec<PathBuf>, listener: &Bound<PyAny>) -> PyResult<Vec<u8>> {
        work::run(listener, |_| self.0.find(files))
    }

    fn keep(&mut self, found: &[u8]) -> usize {
        self.0.keep(found)
    }
}
