//! CSV and TSV, as people save them.

use purr_data::{Dataset, Result};

use crate::support::*;

/// Eight examples as cells, the label first, under a header if one is wanted.
fn cells(with_header: bool) -> Vec<Vec<String>> {
    let header = ["label".to_owned()].into_iter().chain((0..36).map(|at| format!("pixel{at}")));
    let pixels = examples(0..8, 1);
    let rows = bytes(&pixels)
        .chunks(36)
        .zip(0..)
        .map(|(row, n)| [n % 3].iter().chain(row).map(u8::to_string).collect());
    with_header.then(|| header.collect()).into_iter().chain(rows).collect()
}

fn joined(cells: &[Vec<String>], delimiter: &str, line_end: &str) -> String {
    cells.iter().map(|row| row.join(delimiter) + line_end).collect()
}

/// The table as plain CSV, after `change` has had each row with its index.
fn changed(with_header: bool, change: impl Fn(usize, &mut Vec<String>)) -> String {
    let mut cells = cells(with_header);
    cells.iter_mut().enumerate().for_each(|(index, row)| change(index, row));
    joined(&cells, ",", "\n")
}

fn read(content: impl AsRef<[u8]>, labels: Option<&str>) -> Result<Dataset> {
    open_with(Scratch::new().write("table.csv", content), None, labels)
}

#[track_caller]
fn assert_read(content: impl AsRef<[u8]>, context: &str) -> Dataset {
    let dataset = read(content, None).unwrap_or_else(|error| panic!("{context}: {error}"));
    assert_eq!(dataset.classes, ["0", "1", "2"], "{context}");
    assert_examples(&dataset.train, 0..8, 1, context);
    dataset
}

#[test]
fn every_delimiter_line_end_and_surrounding_is_read() {
    for with_header in [true, false] {
        for delimiter in [",", ";", "\t", "|", " ", ", ", "   "] {
            for line_end in ["\n", "\r\n", "\r", "\n\n"] {
                let text = joined(&cells(with_header), delimiter, line_end);
                let empty = delimiter.repeat(36) + line_end;
                for text in [
                    text.trim_end().to_owned(),
                    format!("\u{feff}{text}"),
                    format!("Digits, 2024 edition{line_end}{empty}{text}{empty}{empty}"),
                    format!("sep={delimiter}{line_end}{text}"),
                ] {
                    assert_read(&text, &format!("{text:?}"));
                }
            }
        }
    }
}

#[test]
fn encodings_quotes_margins_and_number_forms_are_read() {
    for with_header in [true, false] {
        let plain = changed(with_header, |_, _| {});
        let utf16: Vec<u8> =
            format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_read(utf16, "UTF-16");
        assert_read(gzip(plain.as_bytes()), "gzip");
        assert_read(changed(with_header, |_, row| row.push(String::new())), "trailing comma");
        assert_read(
            changed(with_header, |_, row| row.insert(0, String::new())),
            "empty first column",
        );
        assert_warned(&assert_read(plain + "Exported on Monday\n", "footer"), "only a note");

        let forms: [fn(f64) -> String; 4] = [
            |n| format!("\"{n}\""),
            |n| format!("{n:.1}"),
            |n| format!("{n:.6e}"),
            |n| format!("\"{n},0\""),
        ];
        for form in forms {
            let restyle = |cell: &mut String| *cell = cell.parse().map_or(cell.clone(), form);
            assert_read(
                changed(with_header, |_, row| row.iter_mut().for_each(restyle)),
                &form(7.0),
            );
        }
    }
}

#[test]
fn headings_find_the_label_and_order_the_pixels() {
    assert_read(changed(true, |_, row| row.rotate_left(1)), "label last");
    assert_read(changed(true, |_, row| row.reverse()), "columns reversed");
    let with_id = changed(true, |index, row| {
        row.insert(0, if index == 0 { "ImageId".into() } else { index.to_string() })
    });
    assert_read(with_id, "identifiers");
    let with_remarks =
        changed(true, |index, row| row.push(if index == 0 { "remark" } else { "fine" }.into()));
    assert_warned(&assert_read(with_remarks, "extra column"), "left out: remark");
    assert_read(
        changed(true, |_, row| row.swap(0, 20)).replace("label", "Ziffer"),
        "unusual heading",
    );
    assert_read(format!("# {}", changed(true, |_, _| {})), "header as a comment");
}

#[test]
fn pixels_are_read_though_their_pictures_lie_beside_them() {
    let folder =
        folder_of(&["1.png", "2.png", "3.png", "4.png", "5.png", "6.png", "7.png", "8.png"]);
    for (heading, ending) in [("filename", ".png"), ("id", "")] {
        let table = changed(true, |index, row| {
            row.insert(0, if index == 0 { heading.into() } else { format!("{index}{ending}") })
        });
        assert_examples(&open(folder.write("table.csv", table)).unwrap().train, 0..8, 1, heading);
    }
}

#[test]
fn row_numbers_without_a_header_are_told_from_labels() {
    assert_read(
        changed(false, |index, row| row.insert(0, (20 - index).to_string())),
        "index first",
    );
    assert_refused(read(changed(false, |_, row| row.push("9".into())), None), &["38 columns"]);
}

#[test]
fn a_table_without_labels_is_for_predicting() {
    for with_header in [true, false] {
        let dataset = read(changed(with_header, |_, row| drop(row.remove(0))), None).unwrap();
        let split = dataset.held_out().unwrap();
        assert_eq!((stored(&split.pictures), &split.labels), (examples(0..8, 1), &None));
    }
}

#[test]
fn an_unnamed_last_label_column_is_not_mistaken_for_a_pixel() {
    let text = changed(false, |_, row| row.rotate_left(1));
    assert_refused(read(&text, None), &["table.csv", "name the label column", "the last is 37"]);
    assert_examples(&read(&text, Some("37")).unwrap().train, 0..8, 1, "by number");
}

#[test]
fn labels_may_be_in_a_file_of_their_own() {
    let scratch = Scratch::new();
    let pictures = scratch.write("X_train.csv", changed(false, |_, row| drop(row.remove(0))));
    let indexed: String = (0..8).map(|n| format!("{n},{}\n", n % 3)).collect();
    for labels in [changed(true, |_, row| row.truncate(1)), format!(",0\n{indexed}")] {
        scratch.write("y_train.csv", &labels);
        assert_examples(&open(&pictures).unwrap().train, 0..8, 1, &labels);
    }
}

#[test]
fn a_pixel_that_lost_its_heading_is_not_dropped() {
    let table = changed(true, |line, cells| {
        if line == 0 {
            cells[5].clear();
        }
    });
    assert_refused(read(table, None), &["column 6 has no heading"]);
}

#[test]
fn two_label_columns_need_the_flag() {
    let text = changed(true, |index, row| row.push(if index == 0 { "class" } else { "5" }.into()));
    assert_refused(read(&text, None), &["\"label\" and \"class\"", "name the label column"]);
    assert_examples(&read(&text, Some("LABEL")).unwrap().train, 0..8, 1, "by name");
}

#[test]
fn a_bad_cell_is_named_with_its_line() {
    for (column, cell, phrase) in [
        (9, "", "line 4, column 10"),
        (9, "NaN", "line 4, column 10, has \"NaN\""),
        (9, "1,2", "line 4 has 38 values"),
        (0, "", "line 4 has no label"),
        (0, "0.5", "line 4 has the label 0.5"),
        (0, "Total", "line 4 has a label that is text"),
    ] {
        let text = changed(true, |index, row| {
            if index == 3 {
                row[column] = cell.into();
            }
        });
        assert_refused(read(text, None), &["table.csv", phrase]);
    }
    let whole = changed(true, |_, _| {});
    assert_refused(read(&whole[..whole.len() - 40], None), &["line 9", "truncated"]);
    assert_refused(read(whole.lines().next().unwrap(), None), &["no examples"]);
}

#[test]
fn spellings_of_one_class_are_joined_or_pointed_out() {
    let labelled = |names: [&str; 3]| {
        read(changed(false, |index, row| row[0] = names[index % 3].into()), None).unwrap()
    };
    assert_eq!(
        labelled(["café au lait", "cafe\u{301} au\u{a0}lait ", "tea"]).classes,
        ["café au lait", "tea"]
    );
    assert_warned(&labelled(["cat", "Cat", "dog"]), "\"Cat\" and \"cat\" are separate");
}
