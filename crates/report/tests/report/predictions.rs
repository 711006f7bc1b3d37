use purr_report::{Error, predictions_csv};

use crate::samples::{AWKWARD, names};

#[test]
fn names_stay_text_and_probabilities_stay_numbers() {
    let rows =
        [("a,\"b\".jpg".to_owned(), vec![0.1, 0.9]), ("@home.png".to_owned(), vec![0.5, 0.5])];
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
    let table = predictions_csv(&names(&["a", "b"]), &[("x".to_owned(), vec![1.0])]);
    assert!(matches!(table, Err(Error::ClassMismatch { classes: 2, .. })));
}
