//! Zip archives, which must give what their folders give.

use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use purr_data::{Dataset, Framing, PictureList, Pictures, Watcher, find_pictures};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::support::*;

/// Stored and deflated members take turns. A name that ends in `/` is a folder.
fn zip_of(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let methods = [CompressionMethod::Deflated, CompressionMethod::Stored].into_iter().cycle();
    for ((name, content), method) in members.iter().zip(methods) {
        archive.start_file(*name, SimpleFileOptions::default().compression_method(method)).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// All of `folder`, out of order, as `photos.zip` in `place`.
fn zipped(folder: &Scratch, place: &Scratch) -> PathBuf {
    let walk = walkdir::WalkDir::new(folder.path()).min_depth(1).sort_by_file_name();
    let mut members = Vec::new();
    for path in walk.into_iter().map(|entry| entry.unwrap().into_path()) {
        let name = path.strip_prefix(folder.path()).unwrap().to_str().unwrap().replace('\\', "/");
        let ending = if path.is_dir() { "/" } else { "" };
        members.push((name + ending, fs::read(&path).unwrap_or_default()));
    }
    let members: Vec<_> = members.iter().rev().map(|(name, data)| (&**name, &**data)).collect();
    place.write("photos.zip", zip_of(&members))
}

fn png() -> Vec<u8> {
    fs::read(folder_of(&["a.png"]).path().join("a.png")).unwrap()
}

/// Everything that can be asked of some pictures.
fn account(pictures: &Pictures) -> String {
    let names: Vec<_> = (0..pictures.len()).map(|index| pictures.name(index)).collect();
    let files: Vec<_> = (0..pictures.len()).map(|index| pictures.file_bytes(index)).collect();
    let prepared = pictures.prepare(&preparation(1, 1, 3, Framing::Stretch), QUIET).unwrap();
    let skipped: Vec<_> = prepared.skipped.iter().map(|(_, why)| why.to_string()).collect();
    let found = (bytes(&prepared.pixels), &prepared.decoded, skipped, pictures.fingerprints());
    let headers = (pictures.common_shape(), pictures.survey(Watcher::NONE).unwrap());
    format!("{names:?} {files:?} {found:?} {headers:?}")
}

#[cfg(unix)]
fn account_of_set(source: &Path) -> String {
    let Dataset { classes, train, validation, test, warnings, .. } = open(source).unwrap();
    let splits = [train, validation, test]
        .map(|split| split.map(|split| (account(&split.pictures), split.labels, split.tags)));
    format!("{classes:?} {splits:?} {warnings:?}")
}

#[cfg(unix)]
#[test]
fn an_archive_of_any_layout_gives_what_its_folder_does() {
    let classes = ["my photos/train/cat/1.png", "my photos/train/cat-fish/deep/no-extension"];
    let junk = ["__MACOSX/my photos/train/cat/._1.png", "my photos/train/.old/1.png"];
    let splits = [&classes[..], &junk, &["my photos/test/cat/1.png"]].concat();
    let kaggle = ["train/1.png", "train/2.png", "train/3.png", "test/1.png"];
    let roboflow = "filename, cat, dog\n1.png, 1, 1\n2.png, 0, 1\n";
    let hub = "{\"file_name\": \"1.png\", \"label\": \"cat\"}\n{\"file_name\": \"2.png\", \"label\": \"dog\"}";
    let far = "path,label\n../train/1.png,cat\n../train/2.png,dog\n";
    let layouts: [(&[&str], (&str, &str), &str); 8] = [
        (&splits, ("my photos/train/empty/notes.txt", "none"), ""),
        (&splits, ("my photos/train/cat/2.png", "<html>"), "my photos/train"),
        (&["cat.1.png", "cat.2.png", "dog.1.png", "dog.2.png"], ("README", "pets"), ""),
        (&kaggle, ("train.csv", "id,label\n1,cat\n2,dog\n9,dog\n"), ""),
        (&kaggle, ("train.csv", "id,label\n1,cat\n2,dog\n"), "train.csv"),
        (&kaggle, ("train/_classes.csv", roboflow), ""),
        (&kaggle, ("train/metadata.jsonl", hub), ""),
        (&kaggle, ("lists/train.csv", far), "lists/train.csv"),
    ];
    for (pictures, (name, text), source) in layouts {
        let (folder, place) = (folder_of(pictures), Scratch::new());
        folder.write(name, text);
        let archive = zipped(&folder, &place);
        let [unpacked, packed] = [folder.path(), &archive].map(|root| {
            let source: PathBuf = root.join(source).components().collect();
            assert_eq!(open(&source).unwrap().classes.len(), 2, "{name}");
            account_of_set(&source).replace(root.to_str().unwrap(), "ROOT")
        });
        assert_eq!(packed, unpacked);
    }
}

#[test]
fn pictures_in_an_archive_are_found_and_listed() {
    let (folder, place) = (folder_of(&["test/1.png", "test/2.png"]), Scratch::new());
    folder.write("sample_submission.csv", "id,label\n2,0\n1,0\n");
    let archive = zipped(&folder, &place);
    let paths = ["test/1.png", "test/2.png"].map(|name| archive.join(name));
    assert_eq!(find_pictures(&archive).unwrap(), paths);
    assert_eq!(open(&archive).unwrap().name, "photos");

    let list = PictureList::open(&archive.join("sample_submission.csv")).unwrap().unwrap();
    assert_eq!(list.ids, ["2", "1"]);
    let original = fs::read(folder.path().join("test/2.png")).unwrap();
    assert_eq!(list.pictures.file_bytes(0).unwrap().unwrap(), original);
    assert_refused(open(archive.join("train")), &["train", "is not in the archive"]);
    assert_refused(open(place.path()), &["photos.zip itself"]);

    place.write("photos.zip", zip_of(&[("new.png", &png())]));
    assert_eq!(find_pictures(&archive).unwrap(), [archive.join("new.png")]);
}

#[test]
fn names_are_read_as_windows_writes_them() {
    let png = png();
    let mut archive = zip_of(&[("all\\caf?\\1.png", &png), ("/../all/./tea/1.png", &png)]);
    for place in memchr::memmem::find_iter(&archive.clone(), b"caf?") {
        // The zip format's own encoding, code page 437, has this for "é".
        archive[place + 3] = 0x82;
    }
    let place = Scratch::new();
    let dataset = open(place.write("a.zip", archive)).unwrap();
    let expected = "a.zip/all/café/1.png=café a.zip/all/tea/1.png=tea";
    assert_eq!(described(&place, &dataset, &dataset.train), expected);
    assert_eq!(dataset.train.unwrap().pictures.file_bytes(0).unwrap().unwrap(), png);
}

#[test]
fn a_member_that_cannot_be_read_is_named_and_the_rest_go_on() {
    let png = png();
    let sound = zip_of(&[("a.png", &png), ("b.png", &png)]);
    let entry = memchr::memmem::find(&sound, b"PK\x01\x02").unwrap();
    // Places in the first member's entry, as the format's specification gives them.
    for (field, value, phrase) in [
        (8, 1, "is encrypted"),
        (10, 12, "other than Deflate"),
        (16, !sound[entry + 16], "checksum"),
        (20, 9, "is truncated"),
        (24, 9, "checksum"),
        (25, 9, "is truncated"),
        (27, 0x7f, "past the limit of 500 times"),
        (42, 1, "is damaged"),
    ] {
        let (mut archive, place) = (sound.clone(), Scratch::new());
        archive[entry + field] = value;
        let pictures = open(place.write("a.zip", archive)).unwrap().train.unwrap().pictures;
        let prepared = pictures.prepare(&preparation(1, 1, 3, Framing::Stretch), QUIET).unwrap();
        assert_eq!(prepared.pixels.len(), 1, "{phrase}");
        assert_refused(prepared.whole(), &["a.zip", "a.png: ", phrase]);
        assert_refused(pictures.file_bytes(0), &["a.png: "]);
    }
    let place = Scratch::new();
    assert_refused(open(place.write("cut.zip", &sound[..entry])), &["cut.zip: is truncated"]);
    let (mut miscounted, end) = (sound.clone(), sound.len() - 22);
    (miscounted[end + 8], miscounted[end + 10]) = (1, 1);
    assert_refused(open(place.write("old.zip", miscounted)), &["more members than it counts"]);
    let mut overlapping = sound;
    overlapping[entry + 22] = 1;
    assert_refused(open(place.write("bomb.zip", overlapping)), &["bomb.zip", "zip bomb"]);
}

#[test]
fn no_damaged_byte_gives_a_panic_or_another_picture() {
    let (png, place) = (png(), Scratch::new());
    let sound = zip_of(&[("cat/a.png", &png), ("dog/a.png", &png)]);
    let mut read = 0;
    for byte in 0..sound.len() {
        let mut archive = sound.clone();
        archive[byte] ^= 0xff;
        let Ok(paths) = find_pictures(&place.write(&format!("{byte}.zip"), archive)) else {
            continue;
        };
        let pictures = Pictures::from_files(paths);
        for content in (0..pictures.len()).filter_map(|index| pictures.file_bytes(index).ok()) {
            assert_eq!(content.unwrap(), png, "byte {byte}");
            read += 1;
        }
    }
    assert!(read > sound.len());
}

#[test]
fn an_archive_of_data_files_is_read_as_those() {
    let place = Scratch::new();
    let renamed = place.write("arrays.zip", fs::read(fixture("fourth/padding.npz")).unwrap());
    let [one, other] = [renamed, fixture("fourth/padding.npz")]
        .map(|path| stored(&open(path).unwrap().train.unwrap().pictures));
    assert_eq!(one, other);

    let table = b"label,p1,p2,p3,p4\n7,0,50,100,255\n3,9,8,7,6\n";
    let dataset = open(place.write("table.zip", zip_of(&[("digits/train.csv", table)]))).unwrap();
    assert_eq!(label_names(&dataset, &dataset.train), ["7", "3"]);
    let pictures = dataset.train.unwrap().pictures;
    assert_eq!(bytes(&stored(&pictures)), [0, 50, 100, 255, 9, 8, 7, 6]);
    assert_eq!(pictures.file_bytes(0).unwrap(), None);
}

#[test]
fn a_picture_in_memory_is_as_its_file() {
    let jpeg = fs::read(fixture("pictures/baseline.jpg")).unwrap();
    let deep = image::ImageBuffer::from_fn(8, 8, |x, y| image::Luma([(900 + x + y) as u16]));
    let deep = encode(deep, image::ImageFormat::Png);
    let place = Scratch::new();
    for content in [&jpeg, &deep, &jpeg[..jpeg.len() * 3 / 4], b"<html>", b""] {
        let path = place.write("picture", content);
        let in_memory = Pictures::from_encoded(path.to_str().unwrap(), content.to_vec());
        assert_eq!(in_memory.file_bytes(0).unwrap().unwrap(), content);
        assert_eq!(account(&in_memory), account(&Pictures::from_files(vec![path])));
    }
}
