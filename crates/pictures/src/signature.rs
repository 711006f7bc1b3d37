//! Telling a picture's format by its first bytes.

use std::io::{self, Read};

use image::ImageFormat;

use crate::flaw::{Flaw, Parsed, impostor};

/// How many bytes tell a picture's format.
const HEAD: u64 = 256;

/// A format that is read.
#[derive(Clone, Copy)]
pub(crate) enum Format {
    Jpeg,
    Tiff,
    /// HEIC or AVIF, by that name. They share the container HEIF.
    Heif(&'static str),
    /// One that the `image` crate reads for us.
    Common(ImageFormat),
}

pub(crate) fn head(file: impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    file.take(HEAD).read_to_end(&mut head)?;
    Ok(head)
}

/// The format of a file that begins so, or why it is not read.
pub(crate) fn format_of(head: &[u8]) -> Parsed<Format> {
    recognise(head).unwrap_or_else(|| {
        Err(impostor(head).unwrap_or_else(|| {
            Flaw(
                "is not a JPEG, PNG, WebP, GIF, BMP, TIFF, HEIC or AVIF picture; convert it to \
                 one of those, or remove it"
                    .into(),
            )
        }))
    })
}

/// `None` for what is no picture, and a flaw for a picture of a kind that is not read.
pub(crate) fn recognise(head: &[u8]) -> Option<Parsed<Format>> {
    use ImageFormat::{Bmp, Gif, Jpeg, Png, WebP};
    let has = |place: usize, mark: &[u8]| head.get(place..place + mark.len()) == Some(mark);
    let has_brand = |brands: &[&[u8; 4]]| {
        has(4, b"ftyp") && head[8..].as_chunks().0.iter().take(8).any(|one| brands.contains(&one))
    };
    let is_tiff = [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|mark| has(0, *mark));

    // These two come first, since both may begin as TIFF does.
    if has(128, b"DICM") {
        return Some(Err(dicom()));
    }
    if CAMERA_MARKS.iter().any(|&(place, mark)| has(place, mark)) {
        return Some(Err(camera_raw()));
    }
    Some(Ok(match image::guess_format(head) {
        _ if is_tiff => Format::Tiff,
        _ if has_brand(&[b"avif", b"avis"]) => Format::Heif("AVIF"),
        _ if has_brand(&[b"heic", b"heix", b"hevc", b"mif1", b"msf1"]) => Format::Heif("HEIC"),
        Ok(Jpeg) => Format::Jpeg,
        // Two letters alone could begin any text; the header's own length follows them.
        Ok(Bmp) if !has(15, &[0; 3]) => return None,
        Ok(format @ (Bmp | Gif | Png | WebP)) => Format::Common(format),
        _ => return None,
    }))
}

/// Where RAW files have a mark of their own. Others are TIFF, and are told by their tags.
const CAMERA_MARKS: [(usize, &[u8]); 10] = [
    (8, b"CR\x02\0"),        // Canon CR2
    (4, b"ftypcrx "),        // Canon CR3
    (6, b"HEAPCCDR"),        // Canon CRW
    (0, b"FUJIFILMCCD-RAW"), // Fujifilm RAF
    (0, b"IIRO\x08\0"),      // Olympus ORF
    (0, b"IIRS\x08\0"),      // Olympus ORF
    (0, b"MMOR\0\0"),        // Olympus ORF
    (0, b"IIU\0"),           // Panasonic RW2
    (0, b"\0MRM"),           // Minolta MRW
    (0, b"FOVb"),            // Sigma X3F
];

pub(crate) fn camera_raw() -> Flaw {
    Flaw(
        "is a camera's RAW file, which is not read; export it as JPEG or TIFF from a photo \
         editor, or convert it with LibRaw's `dcraw_emu -w -T FILE`"
            .into(),
    )
}

fn dicom() -> Flaw {
    Flaw(
        "is a DICOM file, which is not read; convert it to a 16-bit PNG, such as with DCMTK's \
         `dcmj2pnm +on2 FILE FILE.png`"
            .into(),
    )
}
