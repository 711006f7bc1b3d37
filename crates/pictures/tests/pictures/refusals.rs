//! Files that look like pictures that are read, and are not.

use crate::support::*;

fn thumbnail(more: &[(u16, u32)]) -> Vec<u8> {
    tiff(&[90; 256], &[&grey_tags(16, 16, 8), more].concat())
}

#[test]
fn dicom_is_not_taken_for_the_tiff_that_it_begins_as() {
    for mut file in [thumbnail(&[]), vec![0; 300]] {
        file[128..132].copy_from_slice(b"DICM");
        for rendering in [None, usual()] {
            assert_refused(&file, rendering, "is a DICOM file, which is not read; convert it");
        }
    }
}

#[test]
fn a_cameras_raw_file_is_not_read_from_its_thumbnail() {
    let mut canon = thumbnail(&[]);
    canon[8..12].copy_from_slice(b"CR\x02\0");
    let files = [
        canon,
        // DNG's version; a thumbnail with the picture below it; a mosaic; no picture but below.
        thumbnail(&[(50706, 1)]),
        thumbnail(&[(254, 1), (330, 8)]),
        thumbnail(&[(262, 32803)]),
        tiff(&[0; 8], &[(330, 8)]),
        b"\0\0\0\x18ftypcrx \0\0\0\x01crx isom".to_vec(),
        b"FUJIFILMCCD-RAW 0201".to_vec(),
        b"IIU\0\x18\0\0\0".to_vec(),
    ];
    for file in files {
        for rendering in [None, usual()] {
            assert_refused(&file, rendering, "is a camera's RAW file, which is not read; export");
        }
    }
}

#[test]
fn a_tiff_with_smaller_copies_below_it_is_no_raw_file() {
    assert_eq!(prepared(&thumbnail(&[(254, 0), (330, 8)]), (1, 1), usual()).unwrap(), [90; 3]);
}

#[test]
fn a_tiff_whose_colours_are_unknown_is_refused() {
    assert_refused(&thumbnail(&[(277, 13)]), usual(), "has 13 bands");
    assert_refused(&thumbnail(&[(262, 8), (277, 3)]), usual(), "its colours are CIELab");
}

#[test]
fn a_picture_past_the_limit_is_refused_before_it_is_decoded() {
    assert_refused(&tiff(&[], &grey_tags(30_000, 30_000, 12)), usual(), "300 megapixels");
    let mut heic = std::fs::read(fixture("heifs/grid.heic")).unwrap();
    for place in 0..heic.len() - 16 {
        if heic[place..].starts_with(b"ispe") {
            heic[place + 8..place + 16].copy_from_slice(&[0, 0, 200, 0, 0, 0, 200, 0]);
        }
    }
    assert_refused(&heic, usual(), "is 51200x51200 pixels, over the limit of 300 megapixels");
}
