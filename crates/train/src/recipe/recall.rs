//! The least share of one class that a model is to find.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Written `defective=0.98`, or `defective=98%`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Recall {
    pub class: String,
    pub share: f64,
}

impl FromStr for Recall {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str =
            "a recall is a class and a share above 0 and up to 1, as in defective=0.98";
        let (class, share) = text.trim().rsplit_once('=').ok_or(FORM)?;
        let (number, whole) =
            share.strip_suffix('%').map_or((share, 1.0), |number| (number, 100.0));
        let share = number.trim().parse::<f64>().map_err(|_| FORM)? / whole;
        let class = class.trim().to_owned();
        (share > 0.0 && share <= 1.0).then_some(Self { class, share }).ok_or(FORM)
    }
}

impl TryFrom<String> for Recall {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Recall> for String {
    fn from(Recall { class, share }: Recall) -> Self {
        format!("{class}={share}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_as_people_type_it() {
        for text in ["ph=7=0.75", " ph=7 = 75% "] {
            assert_eq!(String::from(text.parse::<Recall>().unwrap()), "ph=7=0.75");
        }
        assert!(
            ["a", "a=98", "a=0", "a=nan", "a="].iter().all(|text| text.parse::<Recall>().is_err())
        );
    }
}
