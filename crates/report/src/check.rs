//! The page of what looks wrong in a data set.

use minijinja::value::Serde;
use minijinja::{Value, context};

use crate::template::render;
use crate::{Error, Findings, Picture};

/// A line in the head of a check's page, and of no other.
pub const CHECK_PAGE_MARK: &str = r#"<meta name="generator" content="purr check">"#;

/// Pictures in each section, and in each group of copies.
const PICTURES: usize = 120;
const PICTURES_A_GROUP: usize = 6;
const SIDE: u32 = 160;

/// `picture` finds one by its path, if it still can.
pub fn check_page(
    data: &str,
    findings: &Findings,
    picture: impl Fn(&str) -> Option<Picture>,
) -> Result<String, Error> {
    let card = |path: &str, about: Value| {
        let picture = picture(path).map(|picture| picture.view(SIDE)).transpose()?;
        Ok::<_, Error>(context! { name => path, picture, ..about })
    };
    let plain = |path: &String| card(path, context! {});
    let suspects = findings.suspect_labels.iter().map(|one| card(&one.path, Serde(one).into()));
    let conflicts = findings
        .conflicts
        .iter()
        .map(|group| (group.len(), group.iter().map(|one| card(&one.path, Serde(one).into()))));
    let copies = findings.copies.iter().map(|group| (group.len(), group.iter().map(plain)));
    let context = context! {
        data,
        findings => Serde(findings),
        suspects => first(PICTURES, suspects)?,
        conflicts => first_groups(conflicts)?,
        copies => first_groups(copies)?,
        outliers => first(PICTURES, findings.outliers.iter().map(plain))?,
    };
    render("check.html", context)
}

fn first(
    count: usize,
    cards: impl Iterator<Item = Result<Value, Error>>,
) -> Result<Vec<Value>, Error> {
    cards.take(count).collect()
}

fn first_groups(
    groups: impl Iterator<Item = (usize, impl Iterator<Item = Result<Value, Error>>)>,
) -> Result<Vec<Value>, Error> {
    let group = |(size, cards)| Ok(context! { size, cards => first(PICTURES_A_GROUP, cards)? });
    first(PICTURES / 3, groups.map(group))
}
