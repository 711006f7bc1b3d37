//! HDF5 through the reference C library, which reads every layout and filter that it was built with.

use std::path::Path;

use hdf5_metno::types::{
    FixedAscii, FixedUnicode, IntSize, TypeDescriptor, VarLenAscii, VarLenUnicode,
};
use hdf5_metno::{Error, H5Type, Hyperslab, LocationType, SliceOrIndex};

use super::Storage;
use crate::array::{Data, Element, Numbers};
use crate::error::{Flaw, Parsed, refuse};

/// The library converts fixed-length text only to a length known when compiling.
const LONGEST_TEXT: usize = 256;

pub(super) struct File(hdf5_metno::File);

impl File {
    pub fn open(path: &Path) -> Parsed<Self> {
        // A read-only mount cannot be locked.
        Ok(Self(
            hdf5_metno::File::with_options()
                .with_fapl(|access| access.file_locking(false))
                .open(path)?,
        ))
    }

    /// The names of a group's datasets, and of its groups.
    pub fn members(&self, group: &str) -> Parsed<(Vec<String>, Vec<String>)> {
        let group = self.0.group(group)?;
        let names = group.member_names()?;
        let of_type = |wanted: LocationType| {
            names
                .iter()
                .filter(|name| group.loc_type_by_name(name).is_ok_and(|found| found == wanted))
                .cloned()
                .collect()
        };
        Ok((of_type(LocationType::Dataset), of_type(LocationType::Group)))
    }

    pub fn dataset(&self, name: &str) -> Parsed<Dataset> {
        Ok(Dataset(self.0.dataset(name)?))
    }
}

pub(super) struct Dataset(hdf5_metno::Dataset);

impl Dataset {
    fn descriptor(&self) -> Option<TypeDescriptor> {
        self.0.dtype().and_then(|datatype| datatype.to_descriptor()).ok()
    }

    pub fn storage(&self) -> Parsed<Storage> {
        use TypeDescriptor::{FixedAscii, FixedUnicode, VarLenAscii, VarLenUnicode};
        Ok(Storage {
            shape: self.0.shape(),
            element_bytes: self.0.dtype()?.size(),
            is_text: matches!(
                self.descriptor(),
                Some(FixedAscii(_) | FixedUnicode(_) | VarLenAscii | VarLenUnicode)
            ),
            chunk_rows: self.0.chunk().and_then(|chunk| chunk.first().copied()),
        })
    }

    pub fn texts(&self) -> Parsed<Vec<String>> {
        match self.descriptor() {
            Some(TypeDescriptor::VarLenAscii) => self.texts_as::<VarLenAscii>(),
            Some(TypeDescriptor::VarLenUnicode) => self.texts_as::<VarLenUnicode>(),
            Some(TypeDescriptor::FixedAscii(..=LONGEST_TEXT)) => {
                self.texts_as::<FixedAscii<LONGEST_TEXT>>()
            }
            Some(TypeDescriptor::FixedUnicode(..=LONGEST_TEXT)) => {
                self.texts_as::<FixedUnicode<LONGEST_TEXT>>()
            }
            _ => refuse!("holds text of over {LONGEST_TEXT} bytes; use shorter class names"),
        }
    }

    fn texts_as<T: H5Type + AsRef<[u8]>>(&self) -> Parsed<Vec<String>> {
        self.0.read_raw::<T>()?.iter().map(|text| Element::utf8(text.as_ref())).collect()
    }

    pub fn rows(&self, first: usize, count: usize) -> Parsed<Data> {
        let numbers = match self.descriptor() {
            Some(TypeDescriptor::Unsigned(IntSize::U1)) => {
                Numbers::whole(self.rows_as(first, count)?)
            }
            Some(TypeDescriptor::Boolean) => Numbers::whole(
                self.rows_as::<bool>(first, count)?.into_iter().map(u8::from).collect(),
            ),
            _ => Numbers::of(&self.rows_as(first, count)?)?,
        };
        Ok(Data::Numbers(numbers))
    }

    fn rows_as<T: H5Type>(&self, first: usize, count: usize) -> Parsed<Vec<T>> {
        let mut selection = vec![SliceOrIndex::from(..); self.0.ndim()];
        selection[0] = (first..first + count).into();
        let rows = self.0.read_slice::<T, _, ndarray::IxDyn>(Hyperslab::from(selection))?;
        Ok(rows.into_raw_vec_and_offset().0)
    }
}

impl From<Error> for Flaw {
    fn from(error: Error) -> Self {
        match error.to_string() {
            message if message.contains("truncated file") => Self::truncated(),
            message => {
                Self(format!("cannot be read as HDF5 ({message}); download or save it again"))
            }
        }
    }
}
