//! Pictures in each form that Python has them.

use std::path::PathBuf;

use purr_pictures::{Pixels, Scale, Shape, Values};
use purr_train::{DataProblem, Error, Source};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::errors::exception;
use crate::work;

#[pyclass(frozen)]
pub struct Pictures(pub purr_pictures::Pictures);

#[pymethods]
impl Pictures {
    #[staticmethod]
    fn of_files(paths: Vec<PathBuf>) -> Self {
        Self(purr_pictures::Pictures::from_files(paths))
    }

    #[staticmethod]
    fn of_encoded(files: Vec<(PathBuf, Bound<PyBytes>)>) -> Self {
        let files = files.into_iter().map(|(name, bytes)| (name, bytes.as_bytes().into()));
        Self(purr_pictures::Pictures::from_encoded_files(files.collect()))
    }

    /// Whole pictures of this `[height, width, channels]`, one after another.
    #[staticmethod]
    fn of_levels(name: &str, levels: &[u8], shape: [usize; 3]) -> Self {
        let [height, width, channels] = shape;
        let (shape, values) =
            (Shape { height, width, channels }, Values::Bytes(levels.to_vec().into()));
        Self(purr_pictures::Pictures::from_pixels(name, Pixels { shape, values }, Scale::BYTES))
    }

    /// Those of a data set's test split, as the command takes them.
    #[staticmethod]
    fn of_data(data: String, listener: &Bound<PyAny>) -> PyResult<Self> {
        work::run(listener, |observer| {
            let dataset = Source::new(&data).open(observer)?;
            let pictures = dataset.held_out().map(|split| Self(split.pictures.clone()));
            pictures.ok_or(Error::Unusable { data, problem: DataProblem::NothingToScore })
        })
    }

    /// Whether a path is to be read as one picture. A damaged one is, so that it is named.
    #[staticmethod]
    fn is_one(path: PathBuf) -> bool {
        let is_named =
            || purr_pictures::has_picture_extension(&path) && purr_pictures::files::is_file(&path);
        is_named() || purr_pictures::is_picture(&path)
    }
}

/// Those under a folder or in a zip archive. Any other path has none.
#[pyfunction]
pub fn find_pictures(path: PathBuf, listener: &Bound<PyAny>) -> PyResult<Vec<std::ffi::OsString>> {
    use purr_pictures::files::{is_archive, is_folder};
    if !is_folder(&path).unwrap_or(false) && !is_archive(&path) {
        return Ok(Vec::new());
    }
    let found = work::run(listener, |_| Ok(purr_pictures::find_pictures(&path)))?;
    Ok(found.map_err(exception)?.into_iter().map(Into::into).collect())
}
