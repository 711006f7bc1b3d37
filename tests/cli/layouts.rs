//! Pictures and labels as people keep them, from the files to the answers.

use image::{ImageBuffer, Luma, Rgba, RgbaImage};
use serde_json::json;

use crate::sandbox::*;

#[test]
fn a_thermal_cameras_narrow_band_learns_as_eight_bits_do() {
    let purr = Sandbox::new();
    for seed in 0..40 {
        let picture = reddened(seed, 30 * (seed % 2) as u8);
        let level = |x, y| picture[(x, y)][0];
        let deep = ImageBuffer::from_fn(64, 64, |x, y| Luma([51_000 + 4 * u16::from(level(x, y))]));
        purr.save(&format!("thermal/{}/{seed}.png", seed % 2), deep);
    }
    let (_, noted) = purr.exits(0, "train thermal --model softmax --out run");
    assert_mentions(&noted, &["note: ", "51"]);
    assert_eq!(purr.json("eval run thermal")["correct"], 40);
    purr.ok("predict run thermal/1/1.png --save-input seen");
    let seen = image::open(purr.path("seen/1.png")).unwrap().into_luma8();
    assert!(seen.iter().max().unwrap() - seen.iter().min().unwrap() > 200);
}

#[test]
fn white_strokes_on_transparency_are_seen() {
    let purr = Sandbox::new();
    for index in 0..20 {
        let is_stroke = |x: u32, y: u32| [x, y][index as usize % 2].abs_diff(4 + index / 2) < 2;
        let paint = |x, y| Rgba([if is_stroke(x, y) { 255 } else { 0 }; 4]);
        purr.save(&format!("data/{}/{index}.png", index % 2), RgbaImage::from_fn(20, 20, paint));
    }
    assert_eq!(purr.json("train data --model softmax")["train"]["correct"], 20);
}

#[test]
fn the_cache_is_measured_and_cleared_and_nothing_else_is() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b"], 3, 60);
    purr.write("cache/features/mine/notes.txt", "kept");
    purr.ok(&format!("train data --model {}", tiny("siglip")));
    assert!(number(&purr.json("cache")["features"]) > 6000.0);
    assert_eq!(purr.json("cache clear")["features"], 4);
}

#[test]
fn a_table_of_ids_is_learned_and_another_is_answered_in_its_own_form() {
    let (purr, mut table) = (Sandbox::new(), "id,kind\n".to_owned());
    for seed in 0..24 {
        purr.save(&format!("data/images/{seed:03}.png"), reddened(seed, 150 * (seed % 2) as u8));
        table += &format!("{seed:03},{}\n", ["plain", "red"][seed as usize % 2])
            .repeat(usize::from(seed < 20));
    }
    purr.write("data/train.csv", table + "999,red\n");
    let metrics = purr.json("train data/train.csv --model softmax --out run");
    assert_eq!(metrics["train"]["total"], 20);
    assert_mentions(&metrics["warnings"].to_string(), &["999", "023"]);
    purr.write("data/sample_submission.csv", "id,kind\n023,x\n020,x\n021,x\n");
    assert_eq!(
        purr.ok("predict run data/sample_submission.csv --csv"),
        "id,kind\n023,red\n020,plain\n021,red\n"
    );
}

#[test]
fn several_labels_a_picture_are_learned_scored_and_predicted_by_every_kind_of_model() {
    let purr = Sandbox::new();
    for (split, seeds) in [("train", 0..120), ("test", 120..160)] {
        let mut table = "file,red,blue\n".to_owned();
        for seed in seeds {
            let (red, blue) = (seed as u8 % 2, seed as u8 / 2 % 2);
            let mut picture = reddened(seed, 150 * red);
            picture.pixels_mut().for_each(|pixel| pixel[2] = pixel[2].saturating_add(150 * blue));
            purr.save(&format!("data/{split}/{seed}.png"), picture);
            table += &format!("{seed}.png,{red},{blue}\n");
        }
        purr.write(&format!("data/{split}/labels.csv"), table);
    }
    let backbone = tiny("convnext");
    for model in [
        backbone.clone(),
        format!("{backbone} --lr 2"),
        format!("{backbone} --fine-tune"),
        "conv:8,gap --lr 0.03 --picture-size 8".into(),
    ] {
        let run = purr.json(&format!("train data --labels red,blue --model {model}"));
        let (test, folder) = (&run["test"], &run["folder"]);
        assert!(
            number(&test["mean_average_precision"]) > 0.95 && number(&test["accuracy"]) > 0.8,
            "{model}: {test}"
        );
        assert_eq!(&purr.json(&format!("eval {folder} data --labels red,blue")), test);
        let is_right = |answer: &&serde_json::Value| {
            let seed: usize =
                answer["path"].as_str().unwrap()["data/test/".len()..][..3].parse().unwrap();
            answer["labels"] == json!([[], ["red"], ["blue"], ["red", "blue"]])[seed % 4]
        };
        let answers = purr.json_lines(&format!("predict {folder} data/test"));
        assert_eq!(test["correct"], answers.iter().filter(is_right).count());
    }
    let printed = purr.ok("predict runs/data-1 data/test/120.png data/test/122.png");
    assert_mentions(&printed, &["120.png: no label", "122.png: blue "]);
    assert_mentions(
        &purr.text("runs/data-1/report.html"),
        &["mean average precision is", "Average precision"],
    );
}

#[test]
fn a_class_that_the_model_lacks_is_reported_apart() {
    let purr = Sandbox::new();
    purr.picture_folder("two", &["a", "b"], 4, 20);
    purr.picture_folder("three", &["a", "b", "c"], 5, 20);
    purr.ok("train two --model softmax --out run");
    let score = purr.json("eval run three --report page.html");
    assert_eq!(
        [&score["correct"], &score["total"], &score["unknown_classes"]["c"]["total"]],
        [10, 10, 5]
    );
    assert_mentions(&purr.text("page.html"), &["Classes that the model lacks"]);
}

#[test]
fn a_picture_on_standard_input_gets_the_answer_of_its_file() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b"], 3, 20);
    purr.ok("train data --model softmax --iterations 5 --out run");
    let file = std::fs::File::open(purr.path("data/b/0.png")).unwrap();
    let piped = ended_with(0, purr.command("predict run -").stdin(file).output().unwrap()).0;
    assert_eq!(piped, purr.ok("predict run data/b/0.png").replace("data/b/0.png", "-"));
}

#[cfg(target_os = "linux")]
#[test]
fn under_a_memory_cap_pictures_go_to_disk_and_whatever_cannot_is_a_message() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b"], 150, 20);
    let capped = |arguments: &str| {
        let inner = purr.command(arguments);
        let mut shell = std::process::Command::new("sh");
        shell
            .args(["-c", "ulimit -v 800000 && exec \"$@\"", "sh"])
            .arg(inner.get_program())
            .args(inner.get_args());
        shell
            .current_dir(purr.path(""))
            .env("PURR_CACHE", purr.path("cache"))
            .env("RAYON_NUM_THREADS", "2");
        shell.output().unwrap()
    };
    // Prepared, they are 940 MB.
    let train = "train data --model gap --picture-size 1024 --batch-size 2 --iterations 3 --validation 0 --near-copies=false";
    assert_mentions(&ended_with(0, capped(train)).0, &["Training on 300 examples"]);
    let (_, said) =
        ended_with(1, capped("train data --model conv:64,gap --picture-size 1024 --iterations 1"));
    assert_mentions(&said, &["not enough memory"]);
}
