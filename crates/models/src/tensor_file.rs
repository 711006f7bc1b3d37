//! Safetensors files: named tensors, with a versioned JSON note about them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek};
use std::ops::Range;
use std::path::Path;

use burn::tensor::{DType, TensorData};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, View};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use xxhash_rust::xxh3::Xxh3;

use crate::{Error, Result};

/// All `f32`, but for the `i8` weights of a rounded backbone.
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
        let views = tensors.iter().map(|(name, data)| (name, AsView(data)));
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
        let tensors = read_tensors(path, &mut file, &header, |name| Some(name.into()))?;
        if note["checksum"] != format!("{:016x}", checksum(&tensors)) {
            return Err(Error::damaged(path, "its weights do not match their checksum"));
        }
        Ok((serde_json::from_value(note).map_err(|error| Error::damaged(path, error))?, tensors))
    }
}

/// The tensors of anyone's safetensors file.
pub fn read(path: &Path) -> Result<Tensors> {
    read_some(path, |name| Some(name.into()))
}

/// Only those to which `rename` gives a name.
pub fn read_some(path: &Path, rename: impl Fn(&str) -> Option<String>) -> Result<Tensors> {
    let (mut file, header) = open(path)?;
    read_tensors(path, &mut file, &header, rename)
}

/// The start of a safetensors file that holds just the tensors in the bytes `part` of another, whose
/// `header` is given without the length before it.
pub fn header_of_part(header: &[u8], part: Range<u64>) -> serde_json::Result<Vec<u8>> {
    let mut tensors: BTreeMap<String, Value> = serde_json::from_slice(header)?;
    let skipped = part.start.saturating_sub(8 + header.len() as u64);
    tensors.retain(|_, info| {
        let offsets = [0, 1].map(|end| info["data_offsets"][end].as_u64()?.checked_sub(skipped));
        info["data_offsets"] = json!(offsets);
        matches!(offsets, [Some(_), Some(end)] if end <= part.end - part.start)
    });
    let header = serde_json::to_vec(&tensors)?;
    Ok([&(header.len() as u64).to_le_bytes(), &header[..]].concat())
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
    Ok((file, header))
}

/// Each tensor goes straight into its own buffer, so a large model is never in memory twice.
fn read_tensors(
    path: &Path,
    file: &mut File,
    header: &Metadata,
    rename: impl Fn(&str) -> Option<String>,
) -> Result<Tensors> {
    let unreadable = |cause| Error::Read { path: path.into(), cause };
    let wanted = header
        .offset_keys()
        .into_iter()
        .filter_map(|name| Some((rename(&name)?, header.info(&name)?)));
    let wanted: Vec<_> = wanted
        .map(|(name, info)| (name, info, info.data_offsets.1 - info.data_offsets.0))
        .collect();
    purr_pictures::check_memory(
        wanted.iter().map(|&(.., len)| len as u64).sum(),
        &path.display().to_string(),
    )?;

    let (mut tensors, start) = (Tensors::new(), file.stream_position().map_err(unreadable)?);
    for (name, info, len) in wanted {
        file.seek(std::io::SeekFrom::Start(start + info.data_offsets.0 as u64))
            .map_err(unreadable)?;
        if info.dtype == Dtype::I8 {
            let mut bytes = vec![0i8; len];
            file.read_exact(bytemuck::cast_slice_mut(&mut bytes)).map_err(unreadable)?;
            tensors.insert(name, TensorData::new(bytes, info.shape.clone()));
            continue;
        }
        let mut aligned = vec![0u32; len.div_ceil(4)];
        let bytes = &mut bytemuck::cast_slice_mut(&mut aligned)[..len];
        file.read_exact(bytes).map_err(unreadable)?;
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

struct AsView<'a>(&'a TensorData);

impl View for AsView<'_> {
    fn dtype(&self) -> Dtype {
        if self.0.dtype() == DType::I8 { Dtype::I8 } else { Dtype::F32 }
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
