//! The orientation in EXIF data, in the places where the `image` crate does not look.

use std::io::{Read, Seek};

use image::metadata::Orientation;

/// Some programs keep the prefix that EXIF has in a JPEG file.
pub(super) fn orientation(exif: &[u8]) -> Option<Orientation> {
    Orientation::from_exif_chunk(exif.strip_prefix(b"Exif\0\0").unwrap_or(exif))
}

/// The orientation in a PNG file, which may come after its pixels. Any other file has none.
pub(crate) fn png_orientation(mut file: impl Read + Seek) -> Option<Orientation> {
    const CHECKSUM: i64 = 4;
    let mut chunk = [[0; 4]; 2];
    file.read_exact(chunk.as_flattened_mut()).ok().filter(|()| &chunk[0] == b"\x89PNG")?;
    loop {
        file.read_exact(chunk.as_flattened_mut()).ok()?;
        let length = u32::from_be_bytes(chunk[0]);
        match &chunk[1] {
            b"IEND" => return None,
            b"eXIf" => {
                let mut exif = Vec::new();
                file.take(length.into()).read_to_end(&mut exif).ok()?;
                return orientation(&exif);
            }
            _ => file.seek_relative(i64::from(length) + CHECKSUM).ok()?,
        }
    }
}
