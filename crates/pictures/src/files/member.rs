//! One file in a zip archive.
//!
//! The `zip` crate would keep several times as much for each of a million members, and lends out
//! one at a time. Here each reader has a file handle of its own, so that all threads can read.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Take};
use std::path::Path;

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use zip::CompressionMethod;
use zip::read::ZipFileEntry;
use zip::result::ZipResult;

use crate::flaw::{Flaw, Parsed};
use crate::paths::is_junk;
use crate::{readable_size, refuse};

/// How many times its own size compressed data may inflate to. `docs/data.md` states it.
pub const INFLATION: u64 = 500;

/// The most bytes that `packed` bytes may become. Small files may be as blank as they like.
pub fn most_inflated(packed: u64) -> u64 {
    packed.saturating_mul(INFLATION).max(64_000_000)
}

pub(super) struct Member {
    /// With `/` between its steps, and after a folder's.
    pub name: Box<str>,
    pub length: u64,
    packed_length: u64,
    header_start: u64,
    checksum: u32,
    packing: Packing,
}

#[derive(Clone, Copy)]
enum Packing {
    Stored,
    Deflated,
    Unreadable(Obstacle),
}

#[derive(Clone, Copy)]
enum Obstacle {
    Encrypted,
    Link,
    OtherMethod,
}

impl Member {
    /// `None` for junk.
    pub fn of(entry: &ZipFileEntry) -> ZipResult<Option<Self>> {
        let packing = match entry.compression() {
            _ if entry.encrypted() => Packing::Unreadable(Obstacle::Encrypted),
            _ if entry.is_symlink() => Packing::Unreadable(Obstacle::Link),
            CompressionMethod::Stored => Packing::Stored,
            CompressionMethod::Deflated => Packing::Deflated,
            _ => Packing::Unreadable(Obstacle::OtherMethod),
        };
        Ok(unpacked_name(&entry.name()?).map(|name| Self {
            name: name.into(),
            length: entry.size(),
            packed_length: entry.compressed_size(),
            header_start: entry.header_start(),
            checksum: entry.crc32(),
            packing,
        }))
    }

    pub fn open(&self, archive: &Path) -> Parsed<impl Read + use<>> {
        let stream: Box<dyn Read> = match self.packing {
            Packing::Unreadable(obstacle) => refuse!("{}", obstacle.problem()),
            _ if self.length > most_inflated(self.packed_length) => refuse!(
                "inflates to {}, past the limit of {INFLATION} times its size; if it is real data, unpack the archive",
                readable_size(self.length)
            ),
            Packing::Stored => Box::new(self.packed(archive)?),
            Packing::Deflated => Box::new(DeflateDecoder::new(self.packed(archive)?)),
        };
        Ok(Checked { stream: CrcReader::new(stream).take(self.length), checksum: self.checksum })
    }

    /// The data follows a header, which ends with the lengths of two fields that come between.
    fn packed(&self, archive: &Path) -> Parsed<Take<File>> {
        let (mut file, mut header) = (File::open(archive)?, [0; 30]);
        file.seek(SeekFrom::Start(self.header_start))?;
        file.read_exact(&mut header)?;
        let [b'P', b'K', 3, 4, .., a, b, c, d] = header else {
            return Err(Flaw::damaged("it is not where its archive says"));
        };
        let [name, extra] = [[a, b], [c, d]].map(u16::from_le_bytes).map(i64::from);
        file.seek_relative(name + extra)?;
        Ok(file.take(self.packed_length))
    }
}

impl Obstacle {
    fn problem(self) -> &'static str {
        match self {
            Self::Encrypted => "is encrypted; unpack the archive with its password",
            Self::Link => "is a link; unpack the archive, or zip the files themselves",
            Self::OtherMethod => "is compressed by a method other than Deflate; unpack the archive",
        }
    }
}

/// Where unpacking would put a member, unless it is junk.
fn unpacked_name(written: &str) -> Option<String> {
    // Some Windows tools write backslashes. Beside slashes, one is a part of a name.
    let separator = if written.contains('/') { '/' } else { '\\' };
    // Neither `..` nor a drive's letter may lead out of the archive.
    let is_name = |step: &&str| Path::new(step).file_name().is_some_and(|name| name == *step);
    let steps: Vec<&str> = written.split(separator).filter(is_name).collect();
    let ending = if written.ends_with(separator) { "/" } else { "" };
    (!steps.is_empty() && !steps.iter().copied().any(is_junk)).then(|| steps.join("/") + ending)
}

/// Gives no more than the stated length, and fails at its end unless the checksum is right.
struct Checked {
    stream: Take<CrcReader<Box<dyn Read>>>,
    checksum: u32,
}

impl Read for Checked {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match self.stream.read(out)? {
            0 if out.is_empty() => Ok(0),
            0 if self.stream.limit() > 0 => Err(Flaw::truncated().into()),
            0 if self.stream.get_ref().crc().sum() != self.checksum => {
                Err(Flaw::damaged("its checksum in the archive does not match").into())
            }
            length => Ok(length),
        }
    }
}
