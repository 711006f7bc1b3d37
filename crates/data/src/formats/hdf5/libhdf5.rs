//! HDF5 through the reference C library, which reads every layout and filter that it was built with.

use std::path::Path;

use hdf5_metno::types::{
    FixedAscii, FixedUnicode, IntSize, TypeDescriptor, VarLenAscii, VarLenUnicode,
};
use hdf5_metno::{Error, H5Type, LocationType};

use super::Storage;
use crate::array::{Data, Element, Numbers};
use crate::check_memory;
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

    /// Reads an array of `shape`. The library converts other types to floats.
    pub fn numbers(&self, shape: &[usize]) -> Parsed<Data> {
        let count = shape.iter().product::<usize>() as u64;
        check_memory(count, "its values")?;
        let numbers = match self.descriptor() {
            Some(TypeDescriptor::Unsigned(IntSize::U1)) => Numbers::whole(self.0.read_raw()?),
            Some(TypeDescriptor::Boolean) => {
                Numbers::whole(self.0.read_raw::<bool>()?.into_iter().map(u8::from).collect())
            }
            _ => {
                check_memory(4 * count, "its values")?;
                Numbers::of(&self.0.read_raw::<f32>()?)?
            }
        };
        Ok(Data::Numbers(numbers))
    }
}

impl From<Error> for Flaw {
    fn from(error: Error) -> Self {
        match error.to_string() {
            message if message.contains("truncated file") => Self::truncated(),
            message => {
                Self::new(format!("cannot be read as HDF5 ({message}); download or save it again"))
            }
        }
    }
}
