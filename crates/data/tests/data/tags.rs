//! Several labels a picture.

use purr_data::testing::shared;
use purr_data::{Dataset, Result};

use crate::support::*;

/// A picture for each row under the `header`, which lacks only the column of file names.
fn tagged(header: &str, rows: &[&str], labels: Option<&str>) -> Result<Dataset> {
    let names: Vec<String> = (0..rows.len()).map(|number| format!("{number}.png")).collect();
    let folder = folder_of(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let lines: String =
        names.iter().zip(rows).map(|(name, row)| format!("{name},{row}\n")).collect();
    open_with(folder.write("table.csv", format!("file,{header}\n{lines}")), None, labels)
}

#[test]
fn columns_and_lists_of_every_kind_give_the_same_tags() {
    for (header, rows) in [
        ("ant,bee", ["1,0", "1,1", "0,0", "0,1"]),
        ("ant,bee", ["TRUE,FALSE", "1.0,yes", "no,0.0", "False,True"]),
        ("labels", ["ant", "bee|ant", "", "bee"]),
        ("labels", ["ant", "ant; bee; ant", "", "bee"]),
        ("labels", ["ant", "\"ant, bee\"", "", "bee"]),
        ("labels", ["ant", "ant bee", "", "bee"]),
        ("labels", ["['ant']", "\"['ant', 'bee']\"", "[]", "['bee']"]),
        ("labels", ["['ant']", "['ant' 'bee']", "[]", "['bee']"]),
        ("labels", ["ant", r#""[""ant"",""bee""]""#, "[]", "bee"]),
    ] {
        let dataset = tagged(header, &rows, None).unwrap();
        assert_eq!(
            label_names(&dataset, &dataset.train),
            ["ant", "ant+bee", "", "bee"],
            "{rows:?}"
        );
    }
    for rows in [["16 0", "2"], ["\"[0, 16]\"", "[2]"]] {
        let dataset = tagged("target", &rows, None).unwrap();
        assert_eq!(label_names(&dataset, &dataset.train), ["0+16", "2"]);
    }
    let one_empty = tagged("target", &["1 2", "2", "", "1", "2"], None).unwrap();
    assert_eq!(label_names(&one_empty, &one_empty.train), ["1+2", "2", "", "1", "2"]);
    let multi_hot = tagged("label", &["[1 0 1]", "[0 1 0]"], None).unwrap();
    assert_eq!(label_names(&multi_hot, &multi_hot.train), ["0+2", "1"]);
}

#[test]
fn a_name_of_several_words_is_one_label() {
    let cards: Vec<String> = ["ace", "two", "six", "ten"]
        .iter()
        .flat_map(|rank| ["clubs", "hearts", "spades"].map(|suit| format!("{rank} of {suit}")))
        .collect();
    let cards: Vec<&str> = cards.iter().map(String::as_str).chain(["joker"]).collect();
    for names in [
        &["dog", "hot dog", "golden retriever", "labrador retriever"][..],
        &["\"tench, Tinca tinca\"", "\"goldfish, Carassius auratus\"", "hen"],
        &cards,
    ] {
        let dataset = tagged("labels", names, None).unwrap();
        assert_eq!(dataset.classes.len(), names.len(), "{names:?}");
        assert!(dataset.train.unwrap().tags.is_none());
    }
    assert_warned(&tagged("labels", &cards, None).unwrap(), "head the column \"tags\"");
    assert_eq!(tagged("tags", &["hot dog", "dog"], None).unwrap().classes, ["dog", "hot"]);
}

#[test]
fn one_split_with_two_labels_in_a_row_makes_tags_of_all() {
    let folder = folder_of(&["train/a.png", "train/b.png", "valid/a.png"]);
    folder.write("train/_classes.csv", "filename, name, target\na.png, 1, 0\nb.png, 0, 1\n");
    folder.write("valid/_classes.csv", "filename, target, name\na.png, 1, 1\n");
    let dataset = open(folder.path()).unwrap();
    assert_eq!(described(&folder, &dataset, &dataset.train), "train/a.png=name train/b.png=target");
    assert_eq!(described(&folder, &dataset, &dataset.validation), "valid/a.png=name+target");
    assert!(dataset.train.unwrap().tags.is_some());
}

#[test]
fn tags_are_kept_by_selecting_and_aligning() {
    let mut dataset = tagged("bee,ant", &["1,0", "1,1", "0,0"], None).unwrap();
    assert_eq!(dataset.classes, ["bee", "ant"]);
    assert_refused(
        dataset.align_classes(&["fly".into(), "bee".into()]),
        &["unknown class \"ant\""],
    );
    dataset.align_classes(&["ant".into(), "fly".into(), "bee".into()]).unwrap();
    let chosen = dataset.train.unwrap().select(&[2, 1, 0]);
    assert_eq!(chosen.tags.unwrap(), [vec![], vec![0, 2], vec![2]]);
}

#[test]
fn odd_cells_are_explained() {
    assert_warned(
        &tagged("ant,bee", &["1,0", "0,0", "0,1"], None).unwrap(),
        "line 3 have no label",
    );
    let slip = [&["1,0"; 10][..], &["0,l"]].concat();
    assert_refused(tagged("ant,bee", &slip, None), &["line 12 has \"l\" under \"bee\""]);
    let slip = tagged("label", &["0", "1", "#DIV/0!", "1", "0"], None);
    assert_refused(slip, &["line 4 has a label that is text"]);
    assert_refused(
        tagged("ant,bee", &["1,0", "2,1"], Some("ant, bee")),
        &["line 3 has \"2\" under \"ant\""],
    );
}

/// The counts are those of `sort | uniq -c` on the table.
#[test]
fn the_coffee_leaves_have_four_tags() {
    let Some(path) = shared("layouts/multilabel-coffee") else { return };
    assert_refused(open(&path), &["predominant_stress, miner, rust, phoma, cercospora, severity"]);
    let leaves = open_with(path, None, Some("miner,rust,phoma,cercospora")).unwrap();
    assert_eq!(leaves.classes, ["miner", "rust", "phoma", "cercospora"]);
    assert_eq!(leaves.warnings, [""; 0]);
    let tags = leaves.train.unwrap().tags.unwrap();
    let count = |class| tags.iter().filter(|own| own.contains(&class)).count();
    assert_eq!([0, 1, 2, 3].map(count), [103, 161, 85, 73]);
    assert_eq!((tags.len(), tags.iter().filter(|own| own.is_empty()).count()), (400, 67));
}
