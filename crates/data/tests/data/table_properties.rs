//! What must hold for any table of labels, tried on seeded random ones.

use std::fs;

use rand::rngs::ChaCha8Rng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use crate::properties::mutate;
use crate::support::*;

const COUNT: usize = 12;

fn numbered_pictures() -> Scratch {
    let names: Vec<String> = (0..COUNT).map(|number| format!("images/{number:03}.png")).collect();
    folder_of(&names.iter().map(String::as_str).collect::<Vec<_>>())
}

/// A table in a random dialect, and what it says as [`described`] puts it.
fn random_table(random: &mut ChaCha8Rng) -> (Vec<u8>, String) {
    let spellings: [fn(usize) -> String; 5] = [
        |n| format!("{n:03}.png"),
        |n| format!("{n}"),
        |n| format!("{n:05}"),
        |n| format!("images/{n:03}.PNG"),
        |n| format!(r"C:\my data\images\{n:03}.png"),
    ];
    let lists: [fn(&[&str]) -> String; 3] = [
        |tags| tags.join("|"),
        |tags| format!("{tags:?}"),
        |tags| format!("{tags:?}").replace('"', "'"),
    ];
    let (spell, list) = (spellings.choose(random).unwrap(), lists.choose(random).unwrap());
    let most_tags = random.random_range(1..4);
    let mut numbers: Vec<usize> = (0..COUNT).collect();
    numbers.shuffle(random);

    let mut rows = vec![["Image".to_owned(), "Label".into(), "Remark".into()]];
    let mut expected = Vec::new();
    for number in numbers {
        let count = random.random_range(1..=most_tags);
        let mut tags: Vec<&str> = ["ant", "bee fly", "猫"].sample(random, count).copied().collect();
        let remark = *["", "fine", "blurred; dark, small", "say \"no\""].choose(random).unwrap();
        rows.push([spell(number), list(&tags), remark.into()]);
        tags.sort_unstable();
        expected.push(format!("images/{number:03}.png={}", tags.join("+")));
    }
    let mut writer = csv::WriterBuilder::new()
        .delimiter(*b",;\t".choose(random).unwrap())
        .terminator(*[csv::Terminator::CRLF, csv::Terminator::Any(b'\n')].choose(random).unwrap())
        .from_writer(
            ["", "\u{feff}", "Insects, 2024\n\n"].choose(random).unwrap().as_bytes().to_vec(),
        );
    let turns = random.random_range(0..3);
    for mut row in rows {
        row.rotate_left(turns);
        writer.write_record(row).unwrap();
    }
    (writer.into_inner().unwrap(), expected.join(" "))
}

#[test]
fn a_table_in_any_dialect_gives_the_labels_that_were_written() {
    let (folder, mut random) = (numbered_pictures(), ChaCha8Rng::seed_from_u64(5));
    for _ in 0..300 {
        let (table, expected) = random_table(&mut random);
        let path = folder.write("labels.csv", &table);
        let table = String::from_utf8(table).unwrap();
        let dataset = open(&path).unwrap_or_else(|error| panic!("{table}: {error}"));
        assert_eq!(described(&folder, &dataset, &dataset.train), expected, "{table}");
        fs::remove_file(path).unwrap();
    }
}

#[test]
fn a_damaged_table_is_refused_by_name_or_read_consistently() {
    let (folder, mut random) = (numbered_pictures(), ChaCha8Rng::seed_from_u64(6));
    let line = |n| format!("{{\"file_name\": \"{n:03}.png\", \"label\": [{}, 7]}}\n", n % 3);
    let mut accepted = 0;
    for round in 0..1500 {
        let (name, mut table) = match round % 5 {
            0 => ("mutant.jsonl", (0..COUNT).map(line).collect::<String>().into_bytes()),
            _ => ("mutant.csv", random_table(&mut random).0),
        };
        mutate(&mut table, &mut random);
        let path = folder.write(name, table);
        match open(&path) {
            Ok(dataset) if dataset.held_out().unwrap().is_labelled() => {
                let split = dataset.held_out().cloned();
                assert_eq!(label_names(&dataset, &split).len(), split.unwrap().pictures.len());
                accepted += 1;
            }
            Ok(dataset) => assert!(dataset.classes.is_empty()),
            // A panic in a reader is caught, and worded so.
            Err(error) => {
                let message = error.to_string();
                assert!(message.contains(name) && !message.contains("gave up"), "{message}");
            }
        }
        fs::remove_file(path).unwrap();
    }
    assert!((150..1350).contains(&accepted), "{accepted} accepted");
}
