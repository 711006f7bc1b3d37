//! The libraries' errors, as the package's exceptions.

use std::io::{self, ErrorKind};

use purr_train::Error;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

mod python {
    pyo3::import_exception!(purrceptron._errors, Error);
    pyo3::import_exception!(purrceptron._errors, DataError);
    pyo3::import_exception!(purrceptron._errors, FileError);
    pyo3::import_exception!(purrceptron._errors, MissingFileError);
    pyo3::import_exception!(purrceptron._errors, ModelError);
    pyo3::import_exception!(purrceptron._errors, SettingError);
}

pub fn exception(error: impl Into<Error>) -> PyErr {
    use purr_models::Error as Model;
    use purr_pictures::Error as Picture;

    let error = error.into();
    let message = error.to_string();
    match error {
        Error::Pictures(Picture::Io { cause, .. })
        | Error::Model(Model::Read { cause, .. } | Model::Pictures(Picture::Io { cause, .. }))
        | Error::Spill(cause) => of_file(&cause, message),
        Error::Model(Model::NoModel(_)) => python::MissingFileError::new_err(message),
        Error::Folder { .. } => python::FileError::new_err(message),
        Error::Pictures(Picture::Invalid { .. })
        | Error::Model(Model::Pictures(Picture::Invalid { .. }))
        | Error::Data(purr_data::Error::Invalid { .. })
        | Error::Unusable { .. } => python::DataError::new_err(message),
        Error::Model(Model::Damaged { .. } | Model::Newer { .. } | Model::WrongWeights { .. }) => {
            python::ModelError::new_err(message)
        }
        Error::Setting(_)
        | Error::Recipe { .. }
        | Error::Model(Model::Architecture(_) | Model::UnknownBackbone { .. }) => {
            python::SettingError::new_err(message)
        }
        Error::Interrupted { .. } => PyKeyboardInterrupt::new_err(message),
        _ => python::Error::new_err(message),
    }
}

fn of_file(cause: &io::Error, message: String) -> PyErr {
    match cause.kind() {
        ErrorKind::NotFound => python::MissingFileError::new_err(message),
        _ => python::FileError::new_err(message),
    }
}
