//! Arrays with names: what every container format is read into.

mod element;
mod numbers;
mod parallel;
mod read;
mod transposed;

pub(crate) use element::{Element, Kind};
pub(crate) use numbers::Numbers;
pub(crate) use parallel::read_from_file;
pub(crate) use read::{check_text_memory, read_bytes};
pub(crate) use transposed::Transposed;

use crate::error::{Flaw, Parsed, guarded, refuse};
use crate::{Result, limits};
use purr_pictures::memory::reserve;

/// An array's elements, last index fastest.
#[derive(Clone)]
pub(crate) enum Data {
    Numbers(Numbers),
    Texts(Vec<String>),
}

impl Data {
    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Texts(texts) => texts.len(),
        }
    }

    /// Refuses data that has not the `expected` number of elements.
    pub fn checked(self, expected: usize) -> Parsed<Self> {
        match self.len() == expected {
            true => Ok(self),
            false => Err(Flaw::damaged("an array does not match its declared shape")),
        }
    }

    /// Adds `more` at the end, on the way to `expected` elements in all.
    pub fn append(&mut self, more: &Self, expected: usize) -> Parsed<()> {
        match (self, more) {
            (Self::Numbers(numbers), Self::Numbers(more)) => numbers.append(more, expected)?,
            (Self::Texts(texts), Self::Texts(more)) => {
                reserve(texts, expected.saturating_sub(texts.len()).max(more.len()), "its text")?;
                texts.extend_from_slice(more);
            }
            _ => refuse!("mixes numbers and text in one array; save one kind in each"),
        }
        Ok(())
    }

    /// Puts elements that were stored first index fastest, as Fortran does, in the usual order.
    pub fn reordered_from_fortran(self, shape: &[usize]) -> Parsed<Self> {
        let stored: Vec<usize> = shape.iter().rev().copied().collect();
        let axes: Vec<usize> = (0..shape.len()).rev().collect();
        self.permuted(&stored, &axes)
    }

    /// Reorders the axes of an array of `shape`, like NumPy's `transpose(axes)`.
    pub fn permuted(self, shape: &[usize], axes: &[usize]) -> Parsed<Self> {
        Ok(match self {
            Self::Numbers(numbers) => Self::Numbers(numbers.permuted(shape, axes)?),
            // Text is only used as a row or a column, whose order is the same either way.
            texts => texts,
        })
    }
}

/// An array that is described, but read only if it turns out to be wanted.
pub(crate) struct Array {
    /// The file that holds it, for messages and for what its name says.
    pub file: String,
    /// Its path in the file, which is empty for a file's only array.
    pub name: String,
    pub shape: Vec<usize>,
    pub is_text: bool,
    pub transposed: Option<Transposed>,
    read: Box<dyn FnOnce() -> Parsed<Data> + Send>,
}

impl Array {
    pub fn lazy(
        name: &str,
        shape: Vec<usize>,
        is_text: bool,
        read: impl FnOnce() -> Parsed<Data> + Send + 'static,
    ) -> Self {
        Self {
            file: String::new(),
            name: name.into(),
            shape,
            is_text,
            transposed: None,
            read: Box::new(read),
        }
    }

    pub fn new(name: &str, shape: Vec<usize>, data: Data) -> Self {
        Self::lazy(name, shape, matches!(data, Data::Texts(_)), || Ok(data))
    }

    /// Arrays of one kind, one after another along their first dimension.
    pub fn concatenated(mut self, more: Self) -> Self {
        self.shape[0] = self.shape[0].saturating_add(more.shape[0]);
        let read = move || {
            let mut data = (self.read)()?;
            data.append(&(more.read)()?, 0)?;
            Ok(data)
        };
        Self { read: Box::new(read), ..self }
    }

    /// `file.h5 (train_set_x)`, for messages.
    pub fn title(&self) -> String {
        match self.name.as_str() {
            "" => self.file.clone(),
            name => format!("{} ({name})", self.file),
        }
    }

    /// Reads the elements. An error names the array.
    pub fn read(self) -> Result<Data> {
        let title = self.title();
        self.into_data().map_err(|flaw| flaw.in_file(title))
    }

    pub fn into_data(self) -> Parsed<Data> {
        let expected = limits::element_count(&self.shape, 1)?;
        guarded(self.read)?.checked(expected)
    }
}
