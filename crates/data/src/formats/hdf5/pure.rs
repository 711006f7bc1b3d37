//! HDF5 through `hdf5-pure`, which needs no C library and takes no lock.

use std::path::Path;

use hdf5_pure::{Datatype, DatatypeByteOrder, Error, FormatError};

use super::Storage;
use crate::array::{Data, Element, Kind};
use crate::error::{Flaw, Parsed};

pub(super) struct File(hdf5_pure::File);

impl File {
    pub fn open(path: &Path) -> Parsed<Self> {
        Ok(Self(hdf5_pure::File::open_streaming(path)?))
    }

    /// The names of a group's datasets, and of its groups.
    pub fn members(&self, group: &str) -> Parsed<(Vec<String>, Vec<String>)> {
        let group = self.0.group(group)?;
        Ok((group.datasets()?, group.groups()?))
    }

    pub fn dataset(&self, name: &str) -> Parsed<Dataset> {
        Ok(Dataset(self.0.dataset(name)?))
    }
}

pub(super) struct Dataset(hdf5_pure::Dataset);

impl Dataset {
    pub fn storage(&self) -> Parsed<Storage> {
        let narrow = |side: u64| usize::try_from(side).unwrap_or(usize::MAX);
        let datatype = self.0.datatype()?;
        Ok(Storage {
            shape: self.0.shape()?.into_iter().map(narrow).collect(),
            element_bytes: datatype.type_size() as usize,
            is_text: matches!(datatype, Datatype::String { .. } | Datatype::VariableLength(_)),
            // A layout that cannot be read matters only if this array is wanted.
            chunk_rows: self
                .0
                .chunk_shape()
                .ok()
                .flatten()
                .and_then(|chunk| chunk.first().copied().map(narrow)),
        })
    }

    pub fn texts(&self) -> Parsed<Vec<String>> {
        Ok(self.0.read_string()?)
    }

    pub fn rows(&self, first: usize, count: usize) -> Parsed<Data> {
        element(&self.0.datatype()?)?.convert(self.0.read_raw_rows(first as u64, count as u64)?)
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
            other => Self(format!(
                "cannot be read as HDF5 ({other}); if h5py reads it, build with `--features libhdf5`, and otherwise download or save it again"
            )),
        }
    }
}
