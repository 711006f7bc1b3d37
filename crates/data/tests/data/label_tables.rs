//! Picture files whose labels are in a table.

use std::fs;

use purr_data::testing::shared;
use purr_data::{Dataset, PictureList, Result};

use crate::support::*;

const PETS: [&str; 3] = ["images/007.png", "images/012.png", "images/100.png"];
const LABELLED: &str = "images/007.png=cat images/012.png=dog images/100.png=cat";

fn open_pets(table: impl AsRef<[u8]>, labels: Option<&str>) -> Result<Dataset> {
    open_with(folder_of(&PETS).write("labels.csv", table), None, labels)
}

#[test]
fn a_table_is_read_however_it_was_saved_and_whichever_is_given() {
    for (name, table) in [
        ("labels.csv", "filename,label\n007.png,cat\n012.png,dog\n100.png,cat\n"),
        ("labels.csv", "id,label\n007,cat\n012,dog\n100,cat"),
        ("labels.csv", "id,label\n7,cat\n12.0,dog\n100,cat\n"),
        ("labels.csv", "007.png,cat\n012.png,dog\n100.png,cat\n"),
        ("labels.csv", ",Class,Image\n0,cat,007.PNG\n1,dog,012.jpg\n2,cat,Images/100.png\n"),
        (
            "labels.csv",
            "\u{feff}Pets, 2024;\r\n;\r\nID;Label\r\n7;cat\r\n\r\n12; dog \r\n100;cat\r\n;\r\n",
        ),
        (
            "labels.csv",
            "path,label\nC:\\My pets\\007.png,cat\nC:\\My pets\\012.png,dog\nD:\\100.png,cat\n",
        ),
        ("labels.csv", "file,class_id,class_name\n007.png,0,cat\n012.png,1,dog\n100.png,0,cat\n"),
        ("labels.csv", "filename, cat, dog\n007.png, 1, 0\n012.png, 0, 1\n100.png, 1, 0\n"),
        ("labels.tsv", "image\twidth\tlabel\n007\t12\tcat\n012\t100\tdog\n100\t7\tcat\n"),
        ("train.txt", "./images/007.png cat\n./images/012.png dog\n./images/100.png cat\n"),
        ("annotations/all.csv", "id,label\n7,cat\n12,dog\n100,cat\n"),
        ("images/metadata.csv", "file_name,label\n007.png,cat\n012.png,dog\n100.png,cat\n"),
        (
            "metadata.jsonl",
            r#"{"file_name": "images/007.png", "label": "cat"}

               {"label": "dog", "file_name": "images/012.png", "note": null}
               {"file_name": "images/100.png", "label": ["cat"]}"#,
        ),
    ] {
        let folder = folder_of(&PETS);
        for source in [folder.write(name, table), folder.path().to_owned()] {
            let dataset = open(&source).unwrap_or_else(|error| panic!("{table}: {error}"));
            assert_eq!(described(&folder, &dataset, &dataset.train), LABELLED, "{table}");
            assert_eq!(dataset.warnings, [""; 0], "{table}");
        }
    }
}

#[test]
fn a_table_may_be_gzipped_in_utf_16_or_far_from_its_pictures() {
    let table = "\u{feff}id,label\n7,cat\n12,dog\n100,cat\n";
    let utf16: Vec<u8> = table.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [gzip(table.as_bytes()), utf16] {
        let dataset = open_pets(content, None).unwrap();
        assert_eq!(label_names(&dataset, &dataset.train), ["cat", "dog", "cat"]);
    }
    let (folder, elsewhere) = (folder_of(&PETS), Scratch::new());
    let row = |(name, label)| format!("{},{label}\n", folder.path().join(name).display());
    let table: String = PETS.into_iter().zip(["cat", "dog", "cat"]).map(row).collect();
    for place in [&elsewhere, &folder] {
        let dataset = open(place.write("labels.csv", &table)).unwrap();
        assert_eq!(described(&folder, &dataset, &dataset.train), LABELLED);
    }
}

#[test]
fn all_that_is_left_out_is_counted_and_named() {
    let folder = folder_of(&[&PETS[..], &["images/5.png", "images/6.png"]].concat());
    folder.write(
        "labels.csv",
        "id,label\n00999,cat\n007,cat\n012,dog\n100,cat\n012,dog\n5,\n998,dog\n",
    );
    let dataset = open(folder.path()).unwrap();
    assert_eq!(described(&folder, &dataset, &dataset.train), LABELLED);
    assert_warned(&dataset, "rows with no picture file are left out (2): 00999, 998");
    assert_warned(&dataset, "rows with no label are left out (1): 5");
    assert_warned(&dataset, "list a picture again are left out (1): 012");
    assert_warned(&dataset, "no row of labels are left out (1): images");
    assert_warned(&dataset, "6.png");
}

#[test]
fn a_missing_file_is_not_replaced_by_one_like_it() {
    let folder = folder_of(&["b/1.png", "b/2.png"]);
    let table = "file,label\na/1.png,ant\nb/01.png,ant\nb/1.png,bee\nb/2.png,fly\n";
    let dataset = open(folder.write("labels.csv", table)).unwrap();
    assert_eq!(described(&folder, &dataset, &dataset.train), "b/1.png=bee b/2.png=fly");
    assert_warned(&dataset, "(2): a/1.png, b/01.png");
}

fn competition() -> Scratch {
    let folder = folder_of(&[
        "train/1.png",
        "train/2.png",
        "train/3.png",
        "test/1.png",
        "test/02.png",
        "test/4.png",
    ]);
    folder.write("train.csv", "id,age,target\n1,30,0\n2,40,1\n3,30,1\n4,50,0\n");
    folder.write("test.csv", "id,age\n1,30\n2,40\n4,30\n");
    folder.write("sample_submission.csv", "Id,target\n004,0.5\n3,0.5\n1,0.5\n2,0.5\n");
    folder
}

#[test]
fn a_competition_trains_on_its_training_pictures_alone() {
    let folder = competition();
    for source in [folder.path().to_owned(), folder.path().join("train.csv")] {
        let dataset = open(source).unwrap();
        assert_eq!(
            described(&folder, &dataset, &dataset.train),
            "train/1.png=0 train/2.png=1 train/3.png=1"
        );
        assert_warned(&dataset, "no picture file are left out (1): 4");
        assert!(dataset.test.is_none());
    }
    assert_warned(&open(folder.path()).unwrap(), "test pictures have no labels");
    let submission = open(folder.path().join("sample_submission.csv")).unwrap();
    assert!(!submission.test.unwrap().is_labelled());
}

#[test]
fn a_list_gives_its_pictures_in_its_order_with_its_ids() {
    let folder = competition();
    let list = PictureList::open(&folder.path().join("sample_submission.csv")).unwrap().unwrap();
    assert_eq!(
        (list.id_heading.unwrap(), list.other_headings),
        ("Id".into(), vec!["target".into()])
    );
    assert_eq!(list.ids, ["004", "1", "2"]);
    // A picture's brightness is its place in the folder's list.
    let how = preparation(1, 1, 3, purr_data::Framing::Stretch);
    assert_eq!(
        bytes(&list.pictures.prepare(&how, QUIET).unwrap().pixels),
        [5, 5, 5, 3, 3, 3, 4, 4, 4]
    );
    assert!(list.warnings[0].ends_with("left out (1): 3"));

    let bare = PictureList::open(&folder.write("todo.txt", "4.png\n1.png\n")).unwrap().unwrap();
    assert_eq!((bare.id_heading, bare.ids), (None, vec!["4.png".into(), "1.png".into()]));
    assert!(bare.warnings[0].contains("the test ones are taken"));
    for other in [fixture("grey/pandas/test.csv"), fixture("grey/plain.h5"), folder.path().into()] {
        assert!(PictureList::open(&other).unwrap().is_none());
    }
}

#[test]
fn splits_come_from_a_column_from_the_tables_names_or_from_folders() {
    let by_column = [("all.csv", "file,label,split\na.png,x,train\nb.png,y,Train\nc.png,y,val\n")];
    let by_name = [("train.csv", "a.png,x\nb.png,y\n"), ("valid.csv", "c.png,y\n")];
    let by_folder = [("labels.csv", "a.png,x\nb.png,y\nc.png,y\n")];
    for (tables, last) in
        [(&by_column[..], "c.png"), (&by_name, "c.png"), (&by_folder, "val/c.png")]
    {
        let folder = folder_of(&["a.png", "b.png", last]);
        let paths: Vec<_> = tables.iter().map(|(name, table)| folder.write(name, table)).collect();
        for source in [&paths[0], folder.path()] {
            let dataset = open(source).unwrap();
            assert_eq!(described(&folder, &dataset, &dataset.train), "a.png=x b.png=y");
            assert_eq!(described(&folder, &dataset, &dataset.validation), format!("{last}=y"));
        }
    }
}

#[test]
fn class_folders_outrank_a_table_unless_it_is_asked_for() {
    let folder = folder_of(&["cat/a.png", "cat/b.png", "dog/c.png"]);
    let table = folder.write("notes.csv", "file,coat\na.png,long\nb.png,short\nc.png,long\n");
    let dataset = open(folder.path()).unwrap();
    assert_eq!(dataset.classes, ["cat", "dog"]);
    assert_warned(&dataset, "a table lists the pictures too");
    assert_eq!(open_with(folder.path(), None, Some("coat")).unwrap().classes, ["long", "short"]);
    assert_warned(&open(&table).unwrap(), "\"coat\" is taken for the labels");

    let batches = folder_of(&["part_1/a.png", "part_1/b.png", "part_2/c.png"]);
    batches.write("notes.csv", fs::read(table).unwrap());
    assert_eq!(open(batches.path()).unwrap().classes, ["long", "short"]);
}

#[test]
fn the_option_picks_a_column_where_several_could_serve() {
    let table = "id,coat,kind\n7,long,cat\n12,long,dog\n100,short,cat\n";
    assert_refused(open_pets(table, None), &["labels.csv", "coat, kind could be the labels"]);
    for option in ["kind", "KIND", "3"] {
        assert_eq!(open_pets(table, Some(option)).unwrap().classes, ["cat", "dog"]);
    }
    assert_refused(open_pets(table, Some("knd")), &["named \"knd\"", "id, coat, kind"]);
}

#[test]
fn what_is_ambiguous_or_broken_is_refused_with_its_line() {
    for (table, phrase) in [
        (&b"id,label\n7,cat\n12,dog\n7,dog\n"[..], "line 4 labels 7 as \"dog\", but line 2"),
        (b"id,label\n7,cat\n12,cat,dog\n100,cat\n", "line 3 has more values than the 2 headings"),
        (b"id,label\n7,1\n12,0.5\n100,0\n", "line 3 has the label 0.5"),
        (
            b"id,label\n7,cat\n12,caf\xe9\n100,cat\n",
            "line 3 has the label \"caf\u{fffd}\", which is not UTF-8",
        ),
        (
            b"left,right,label\n007.png,012.png,0\n012.png,100.png,1\n",
            "\"left\" and \"right\" could name",
        ),
    ] {
        assert_refused(open_pets(table, None), &["labels.csv", phrase]);
    }
    let folder = folder_of(&["large/a.png", "small/a.png"]);
    let table = folder.write("labels.csv", "file,label\na.png,cat\n");
    assert_refused(open(table), &["\"a.png\", on line 2, could be large", "small"]);
    let broken = folder.write("metadata.jsonl", "{\"file_name\": \"a.png\"}\n{\"file_name\": \n");
    assert_refused(open(broken), &["metadata.jsonl", "line 2 is not a JSON object"]);
    let keys: String = (0..1001).map(|key| format!("{{\"{key}\": 1}}\n")).collect();
    assert_refused(open(folder.write("keys.jsonl", keys)), &["limit of 1000 keys"]);
}

/// The counts are those of `sort | uniq -c` on the three tables.
#[test]
fn a_split_column_survives_a_slip_and_tells_like_ids_apart() {
    let folder = folder_of(&["train/1.png", "train/2.png", "train/3.png", "test/1.png"]);
    folder.write("all.csv", "id,split,label\n1,train,cat\n2,train,dog\n3,trian,dog\n1,test,dog\n");
    let dataset = open(folder.path()).unwrap();
    assert_eq!(described(&folder, &dataset, &dataset.train), "train/1.png=cat train/2.png=dog");
    assert_eq!(described(&folder, &dataset, &dataset.test), "test/1.png=dog");
    assert_warned(&dataset, "split is not train, val or test are left out (1): 3");
}

#[test]
fn a_table_whose_labels_were_lost_is_named() {
    let folder = folder_of(&PETS);
    folder.write("labels.csv", "file,label\n007.png,\n012.png,\n100.png,\n");
    assert_warned(
        &open(folder.path()).unwrap(),
        "labels.csv lists the pictures, but gives them no",
    );
}

#[test]
fn test_ids_that_find_only_training_pictures_are_doubted() {
    let folder = folder_of(&["train/1.png", "train/2.png"]);
    let table = folder.write("sample_submission.csv", "id,label\n1,0\n2,0\n");
    let warnings = PictureList::open(&table).unwrap().unwrap().warnings;
    assert!(warnings[0].contains("find pictures in a training folder"), "{warnings:?}");
}

#[test]
fn a_roboflow_export_is_three_splits_of_ordinary_labels() {
    let Some(path) = shared("layouts/roboflow-eggs") else { return };
    let eggs = open(path).unwrap();
    assert_eq!(eggs.classes, ["Pertengahan", "Tahap Akhir", "Tahap Awal", "Telur Mati"]);
    for (split, counts) in [
        (eggs.train, [43, 46, 53, 8]),
        (eggs.validation, [12, 11, 14, 3]),
        (eggs.test, [11, 12, 13, 4]),
    ] {
        let labels = split.unwrap().labels.unwrap();
        assert_eq!(
            [0, 1, 2, 3].map(|class| labels.iter().filter(|&&own| own == class).count()),
            counts
        );
    }
}

#[test]
fn class_folders_within_split_folders_keep_their_split_in_the_studios_table_too() {
    let folder =
        folder_of(&["train/cat/1.png", "train/test/2.png", "test/cat/3.png", "test/test/4.png"]);
    let rows =
        "train/cat/1.png,cat\ntrain/test/2.png,test\ntest/cat/3.png,cat\ntest/test/4.png,cat\n";
    let table = folder.write(purr_data::STUDIO_TABLE, format!("image,label\n{rows}"));
    for source in [&table, folder.path()] {
        let dataset = open(source).unwrap();
        assert_eq!(
            described(&folder, &dataset, &dataset.test),
            "test/cat/3.png=cat test/test/4.png=cat"
        );
    }
}
