//! Safetensors files: named tensors, with a versioned JSON note about them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use burn::tensor::{DType, TensorData};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, View};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use xxhash_rust::xxh3::Xxh3;

use crate::{Error, Result};

/// All `f32`.
pub type Tensors = BTreeMap<String, TensorData>;

/// The format's own limit.
const LARGEST_HEADER: u64 = 100_000_000;

/// One of our kinds of file.
pub struct Format {
    /// The key of the note in the file's metadata.
    pub name: &'static str,
    pub version: u64,
}

impl Format {
    pub fn write(&self, path: &Path, note: &impl Serialize, tensors: &Tensors) -> Result<()> {
        let mut note = json!(note);
        note["format_version"] = self.version.into();
        note["checksum"] = format!("{:016x}", checksum(tensors)).into();
        let metadata = [(self.name.to_owned(), note.to_string())].into();
        let views = tensors.iter().map(|(name, data)| (name, Floats(data)));
        let bytes = safetensors::serialize(views, Some(metadata))
            .map_err(|error| Error::damaged(path, error))?;
        Ok(purr_pictures::write_atomically(path, &bytes)?)
    }

    pub fn read<T: DeserializeOwned>(&self, path: &Path) -> Result<(T, Tensors)> {
        let (mut file, header) = open(path)?;
        let note = header.metadata().as_ref().and_then(|metadata| metadata.get(self.name));
        let note = note.ok_or_else(|| {
            Error::damaged(
                path,
                format!("it has no `{}` note, so purr did not write it", self.name),
            )
        })?;
        let note: Value =
            serde_json::from_str(note).map_err(|error| Error::damaged(path, error))?;
        match note["format_version"].as_u64() {
            None | Some(0) => return Err(Error::damaged(path, "it states no format version")),
            Some(found) if found > self.version => {
                return Err(Error::Newer { path: path.into(), found, known: self.version });
            }
            Some(_) => (),
        }
        let tensors = read_tensors(path, &mut file, &header)?;
        if note["checksum"] != format!("{:016x}", checksum(&tensors)) {
            return Err(Error::damaged(path, "its weights do not match their checksum"));
        }
        Ok((serde_json::from_value(note).map_err(|error| Error::damaged(path, error))?, tensors))
    }
}

/// The floating-point tensors of anyone's safetensors file.
pub fn read(path: &Path) -> Result<Tensors> {
    let (mut file, header) = open(path)?;
    read_tensors(path, &mut file, &header)
}

/// Reads up to the first tensor, and checks that all of them are there.
fn open(path: &Path) -> Result<(File, Metadata)> {
    let unreadable = |cause| Error::Read { path: path.into(), cause };
    let mut file = File::open(path).map_err(unreadable)?;
    let file_len = file.metadata().map_err(unreadable)?.len();
    let mut prefix = [0; 8];
    let header_len = file.read_exact(&mut prefix).map(|()| u64::from_le_bytes(prefix));
    let header_len =
        header_len.ok().filter(|&len| len <= LARGEST_HEADER.min(file_len.saturating_sub(8)));
    let header_len =
        header_len.ok_or_else(|| Error::damaged(path, "it has no whole safetensors header"))?;

    let mut header = vec![0; header_len as usize];
    file.read_exact(&mut header).map_err(unreadable)?;
    let header: Metadata = serde_json::from_slice(&header)
        .map_err(|error| Error::damaged(path, format!("its header is wrong ({error})")))?;
    let expected = (header.data_len() as u64).saturating_add(8 + header_len);
    if file_len != expected {
        return Err(Error::damaged(
            path,
            format!("it is {file_len} bytes long, where its header promises {expected}"),
        ));
    }
    purr_pictures::check_memory(file_len, &path.display().to_string())?;
    Ok((file, header))
}

/// Each tensor goes straight into its own buffer, so a large model is never in memory twice.
fn read_tensors(path: &Path, file: &mut File, header: &Metadata) -> Result<Tensors> {
    let mut tensors = Tensors::new();
    for name in header.offset_keys() {
        let Some(info) = header.info(&name) else { continue };
        let len = info.data_offsets.1 - info.data_offsets.0;
        let mut aligned = vec![0u32; len.div_ceil(4)];
        let bytes = &mut bytemuck::cast_slice_mut(&mut aligned)[..len];
        file.read_exact(bytes).map_err(|cause| Error::Read { path: path.into(), cause })?;
        let widened = |dtype| {
            TensorData::from_bytes_vec(bytes.to_vec(), info.shape.clone(), dtype).convert::<f32>()
        };
        let data = match info.dtype {
            Dtype::F16 => widened(DType::F16),
            Dtype::BF16 => widened(DType::BF16),
            Dtype::F32 => {
                TensorData::new(bytemuck::cast_vec::<_, f32>(aligned), info.shape.clone())
            }
            _ => continue,
        };
        tensors.insert(name, data);
    }
    Ok(tensors)
}

/// A hash of all the values.
pub fn checksum(tensors: &Tensors) -> u64 {
    let mut hash = Xxh3::new();
    tensors.values().for_each(|data| hash.update(data.as_bytes()));
    hash.digest()
}

struct Floats<'a>(&'a TensorData);

impl View for Floats<'_> {
    fn dtype(&self) -> Dtype {
        Dtype::F32
    }

    fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    fn data(&self) -> Cow<'_, [u8]> {
        self.0.as_bytes().into()
    }

    fn data_len(&self) -> usize {
        self.0.as_bytes().len()
    }
}
