//! HDF5 through `hdf5-pure`, which needs no C library and takes no lock.

use std::path::{Path, PathBuf};

use hdf5_pure::{Datatype, DatatypeByteOrder, Error, FormatError, Layout};
use rayon::prelude::*;

use super::Storage;
use crate::array::{Data, Element, Kind, Numbers, read_from_file};
use crate::error::{Flaw, Parsed};
use crate::{check_memory, limits};

pub(super) struct File {
    file: hdf5_pure::File,
    path: PathBuf,
}

impl File {
    pub fn open(path: &Path) -> Parsed<Self> {
        Ok(Self { file: hdf5_pure::File::open_streaming(path)?, path: path.to_owned() })
    }

    /// The names of a group's datasets, and of its groups.
    pub fn members(&self, group: &str) -> Parsed<(Vec<String>, Vec<String>)> {
        let group = self.file.group(group)?;
        Ok((group.datasets()?, group.groups()?))
    }

    pub fn dataset(&self, name: &str) -> Parsed<Dataset> {
        Ok(Dataset { dataset: self.file.dataset(name)?, path: self.path.clone() })
    }
}

pub(super) struct Dataset {
    dataset: hdf5_pure::Dataset,
    path: PathBuf,
}

impl Dataset {
    pub fn storage(&self) -> Parsed<Storage> {
        let datatype = self.dataset.datatype()?;
        Ok(Storage {
            shape: self.dataset.shape()?.into_iter().map(limits::length).collect(),
            element_bytes: datatype.type_size() as usize,
            is_text: matches!(datatype, Datatype::String { .. } | Datatype::VariableLength(_)),
        })
    }

    pub fn texts(&self) -> Parsed<Vec<String>> {
        Ok(self.dataset.read_string()?)
    }

    /// Reads an array of `shape`, which is not empty, on every core.
    pub fn numbers(&self, shape: &[usize]) -> Parsed<Data> {
        let element = element(&self.dataset.datatype()?)?;
        let count: usize = shape.iter().product();
        match self.dataset.layout()? {
            Layout::Contiguous { address: Some(address), size }
                if size == (count * element.bytes) as u64 =>
            {
                read_from_file(element, count, &self.path, address).map(Data::Numbers)
            }
            Layout::Chunked { chunk_shape, .. } => {
                let chunk: Vec<usize> = chunk_shape.into_iter().map(limits::length).collect();
                let chunk_bytes = limits::element_count(&chunk, element.bytes)? * element.bytes;
                check_memory(chunk_bytes as u64, "one of its chunks")?;
                self.in_windows(element, shape, chunk.first().copied().unwrap_or(1))
            }
            _ => self.in_windows(element, shape, 1),
        }
    }

    /// Reads windows of whole chunks side by side, so that a wide type never lies in memory whole.
    fn in_windows(&self, element: Element, shape: &[usize], chunk_rows: usize) -> Parsed<Data> {
        const WINDOW_BYTES: usize = 1 << 20;
        let (count, rows) = (shape.iter().product::<usize>(), shape.first().copied().unwrap_or(1));
        let row_bytes = count / rows * element.bytes;
        let window = WINDOW_BYTES.div_ceil(row_bytes).next_multiple_of(chunk_rows.clamp(1, rows));
        let batch = window * rayon::current_num_threads();
        check_memory((count + 2 * batch.min(rows) * row_bytes) as u64, "its values")?;

        let read = |start: usize| {
            element.convert(self.dataset.read_raw_rows(start as u64, window as u64)?)
        };
        let mut data = Data::Numbers(Numbers::default());
        for first in (0..rows).step_by(batch) {
            let starts = (first..rows.min(first + batch)).into_par_iter().step_by(window);
            for part in starts.map(read).collect::<Parsed<Vec<Data>>>()? {
                data.append(&part, count)?;
            }
        }
        Ok(data)
    }
}

fn element(datatype: &Datatype) -> Parsed<Element> {
    let bytes = datatype.type_size() as usize;
    let is_whole = |precision: u16| usize::from(precision) == 8 * bytes;
    let (kind, order) = match datatype {
        Datatype::FixedPoint(integer) if is_whole(integer.layout().precision().get()) => (
            if integer.layout().signed() { Kind::Signed } else { Kind::Unsigned },
            integer.byte_order(),
        ),
        Datatype::FloatingPoint(float) if is_ieee(bytes, float.layout().exponent_bias()) => {
            (Kind::Float, float.byte_order())
        }
        // h5py stores booleans so.
        Datatype::Enumeration { base_type, .. } => return element(base_type),
        other => return Err(Element::unsupported(other)),
    };
    match order {
        DatatypeByteOrder::Vax => Err(Element::unsupported(datatype)),
        order => Ok(Element { kind, bytes, big_endian: order == DatatypeByteOrder::BigEndian }),
    }
}

/// Tells the usual floats from others of their size, such as bfloat16.
fn is_ieee(bytes: usize, exponent_bias: u32) -> bool {
    matches!((bytes, exponent_bias), (2, 15) | (4, 127) | (8, 1023))
}

impl From<Error> for Flaw {
    fn from(error: Error) -> Self {
        match error {
            Error::Io(error) => error.into(),
            Error::Format(FormatError::TruncatedFile { .. }) => Self::truncated(),
            other => Self::new(format!(
                "cannot be read as HDF5 ({other}); if h5py reads it, build with `--features libhdf5`, and otherwise download or save it again"
            )),
        }
    }
}
