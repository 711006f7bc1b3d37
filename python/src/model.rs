//! Training a classifier, and using one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use purr_models::{OnnxInput, Prediction};
use purr_pictures::Watcher;
use purr_train::Error;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::errors::exception;
use crate::pictures::Pictures;
use crate::request::{processor, request};
use crate::work;

/// Pictures that are decoded at a time.
const ROUND: usize = 64;

/// A picture's name with its line of JSON, or with the exception that says why it has none.
type Outcome = (String, Option<String>, Option<PyErr>);

#[pyclass(frozen)]
pub struct Classifier(purr_models::Classifier);

/// With its `metrics.json`.
#[pyfunction]
pub fn train(
    data: String,
    options: BTreeMap<String, String>,
    listener: &Bound<PyAny>,
) -> PyResult<(Classifier, String)> {
    work::run(listener, |observer| {
        let run = purr_train::train(&request(data, options)?, observer)?;
        Ok((Classifier(run.classifier), serde_json::json!(run.metrics).to_string()))
    })
}

#[pymethods]
impl Classifier {
    #[new]
    fn load(path: PathBuf, device: &str, listener: &Bound<PyAny>) -> PyResult<Self> {
        work::run(listener, |_| {
            Ok(Self(purr_models::Classifier::load_on(path, &processor(device)?.device)?))
        })
    }

    #[getter]
    fn classes(&self) -> &[String] {
        self.0.classes()
    }

    #[getter]
    fn embedding_width(&self) -> usize {
        self.0.embedding_width()
    }

    fn predict(&self, pictures: &Pictures, listener: &Bound<PyAny>) -> PyResult<Vec<Outcome>> {
        work::run(listener, |observer| {
            let (pictures, mut lines) = (&pictures.0, Vec::new());
            purr_train::classify_all(&self.0, pictures, &observer.progress(), |index, answer| {
                let name = pictures.name(index);
                lines.push(match answer {
                    Ok(answer) => {
                        let prediction = Prediction::new(name.clone(), self.0.classes(), &answer);
                        (name, serde_json::to_string(&prediction).ok(), None)
                    }
                    Err(unreadable) => (name, None, Some(exception(unreadable))),
                });
                if observer.should_stop() { Err(Error::Interrupted { step: None }) } else { Ok(()) }
            })?;
            Ok(lines)
        })
    }

    /// Rows of `embedding_width` floats.
    fn embed<'py>(
        &self,
        pictures: &Pictures,
        listener: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyByteArray>> {
        let rows = work::run(listener, |observer| {
            let (pictures, progress, mut rows) = (&pictures.0, observer.progress(), Vec::new());
            let watcher = Watcher { progress: &progress, should_stop: &|| observer.should_stop() };
            pictures.prepare_in_rounds(
                self.0.preparation(),
                ROUND,
                watcher,
                |round, prepared| {
                    progress("Finding features", round.start as u64, pictures.len() as u64);
                    rows.append(&mut self.0.embeddings(&prepared.whole()?)?);
                    purr_train::Result::Ok(())
                },
            )?;
            Ok(rows)
        })?;
        Ok(PyByteArray::new(listener.py(), bytemuck::cast_slice(&rows)))
    }

    fn save(&self, path: PathBuf, listener: &Bound<PyAny>) -> PyResult<()> {
        work::run(listener, |_| Ok(self.0.save(path)?))
    }

    fn to_onnx(&self, any_size: bool, listener: &Bound<PyAny>) -> PyResult<Vec<u8>> {
        let input = if any_size { OnnxInput::AnySize } else { OnnxInput::Prepared };
        work::run(listener, |_| Ok(self.0.to_onnx_taking(input)?))
    }
}
