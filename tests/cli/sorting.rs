//! Sorted copies of pictures.

use crate::sandbox::Sandbox;

#[test]
fn sorting_keeps_originals_and_namesakes_and_replaces_nothing() {
    let sandbox = Sandbox::new();
    sandbox.picture_folder("data", &["red", "green"], 8, 8);
    sandbox.ok("train data --model softmax --epochs 30 --out run");
    sandbox.picture_folder("heap/a", &["x", "y"], 1, 8);
    sandbox.picture_folder("heap/other", &["x"], 1, 8);
    sandbox.write("sorted/green/0.png", "the user's own");
    let originals =
        || ["a/x", "other/x", "a/y"].map(|at| sandbox.read(&format!("heap/{at}/0.png")));
    let before = originals();

    for _ in 0..2 {
        sandbox.ok("predict run heap --sort sorted");
        assert_eq!(sandbox.list("sorted/red"), ["0-2.png", "0.png"]);
        assert_eq!(sandbox.list("sorted/green"), ["0-2.png", "0.png"]);
    }
    let copies =
        ["red/0", "red/0-2", "green/0-2"].map(|at| sandbox.read(&format!("sorted/{at}.png")));
    assert!(copies == before && originals() == before);
    assert_eq!(sandbox.text("sorted/green/0.png"), "the user's own");
}

#[test]
fn every_class_gets_a_folder_of_its_own_inside_the_sorted_one() {
    let sandbox = Sandbox::new();
    sandbox.picture_folder("heap", &["x"], 1, 8);
    let classes = ["../up", "Cat", "cat", "..", "_unfamiliar"].map(String::from);
    let pictures = purr_data::Pictures::from_files(vec![sandbox.path("heap/x/0.png")]);
    let mut sorter = purr_train::Sorter::new(&sandbox.path("sorted"), &classes);
    (0..classes.len()).for_each(|class| sorter.copy(&pictures, 0, class).unwrap());
    let answer =
        purr_models::Answer { probabilities: vec![0.2; 5], labels: None, is_unfamiliar: true };
    sorter.copy_as_answered(&pictures, 0, &answer).unwrap();
    assert_eq!(
        sandbox.list("sorted"),
        ["Cat", "_", "_unfamiliar", "_unfamiliar-2", "_up", "cat-2"]
    );
    assert_eq!(sandbox.list(""), ["heap", "sorted"]);
}
