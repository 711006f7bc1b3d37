use purr_report::{Error, PredictionRow, predictions_csv, submission_csv};

use crate::samples::{AWKWARD, names};

fn row(name: &str, probabilities: &[f32]) -> PredictionRow {
    PredictionRow { name: name.into(), probabilities: probabilities.into(), labels: None }
}

#[test]
fn a_submission_has_the_form_of_its_table() {
    let rows = [
        row("007", &[0.25, 0.75]),
        PredictionRow { labels: Some(vec![0, 1]), ..row("8", &[1.0, 0.5]) },
    ];
    let table =
        |others| submission_csv(("id", &names(others)), &names(&["a", "b"]), &rows).unwrap();
    assert_eq!(table(&[]), "id,label\n007,b\n8,a b\n");
    assert_eq!(table(&["kind"]), "id,kind\n007,b\n8,a b\n");
    assert_eq!(table(&["b", "a"]), "id,b,a\n007,0.75,0.25\n8,0.5,1.0\n");
}

#[test]
fn names_stay_text_and_probabilities_stay_numbers() {
    let rows = [row("a,\"b\".jpg", &[0.1, 0.9]), row("@home.png", &[0.5, 0.5])];
    assert_eq!(
        predictions_csv(&names(&["=1+1", AWKWARD]), &rows).unwrap(),
        r#"path,label,probability,'=1+1,<b>猫 & co
"a,""b"".jpg",<b>猫 & co,0.9,0.1,0.9
'@home.png,'=1+1,0.5,0.5,0.5
"#
    );
}

#[test]
fn a_row_needs_a_probability_for_each_class() {
    let table = predictions_csv(&names(&["a", "b"]), &[row("x", &[1.0])]);
    assert!(matches!(table, Err(Error::ClassMismatch { classes: 2, .. })));
}
