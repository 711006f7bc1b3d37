//! The user's classes and labels, and the ways to change them. No suggestion is ever kept here.

use serde::Deserialize;

use super::error::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct Labels {
    pub classes: Vec<String>,
    /// Indices into `classes`.
    pub of_picture: Vec<Option<u32>>,
}

/// Classes go by name, so an edit from a page that is behind cannot hit the wrong one.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    /// Each picture with its class, or with none.
    Label(Vec<(usize, Option<String>)>),
    AddClasses(Vec<String>),
    /// To the name of another class, this merges the two.
    RenameClass {
        from: String,
        to: String,
    },
    /// Its pictures lose their label.
    DeleteClass(String),
}

impl Labels {
    pub fn after(&self, edit: Edit) -> Result<Self> {
        let mut next = self.clone();
        match edit {
            Edit::Label(pairs) => {
                for (picture, class) in pairs {
                    let label = next.of_picture.get_mut(picture);
                    *label.ok_or(Error::NoSuchPicture(picture))? =
                        class.map(|name| self.existing(&name)).transpose()?;
                }
            }
            Edit::AddClasses(names) => {
                for name in names {
                    next.admit(&fit_name(&name)?);
                }
            }
            Edit::RenameClass { from, to } => {
                let (class, to) = (self.existing(&from)?, fit_name(&to)?);
                match self.find(&to) {
                    Some(other) if other != class => next.remove(class, Some(other)),
                    _ => next.classes[class as usize] = to,
                }
            }
            Edit::DeleteClass(name) => next.remove(self.existing(&name)?, None),
        }
        Ok(next)
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        self.classes.iter().position(|class| class == name).map(|class| class as u32)
    }

    /// The class of that name, which is added if it is new.
    pub fn admit(&mut self, name: &str) -> u32 {
        self.find(name).unwrap_or_else(|| {
            self.classes.push(name.into());
            self.classes.len() as u32 - 1
        })
    }

    fn existing(&self, name: &str) -> Result<u32> {
        self.find(name).ok_or_else(|| Error::NoSuchClass(name.into()))
    }

    /// Its pictures go to the `heir`.
    fn remove(&mut self, class: u32, heir: Option<u32>) {
        self.classes.remove(class as usize);
        for label in &mut self.of_picture {
            let kept = if *label == Some(class) { heir } else { *label };
            *label = kept.map(|kept| kept - u32::from(kept > class));
        }
    }
}

/// With single spaces. In a table, some cells stand for no label, or for a number written otherwise.
fn fit_name(typed: &str) -> Result<String> {
    const MISSING: [&str; 7] = ["", "NA", "N/A", "n/a", "#N/A", "NULL", "null"];
    let name = typed.split_whitespace().collect::<Vec<_>>().join(" ");
    let is_odd_number = name.parse::<f64>().is_ok()
        && !name.parse::<i64>().is_ok_and(|whole| whole.to_string() == name);
    match MISSING.contains(&name.as_str()) || name == "?" || name.starts_with('{') || is_odd_number
    {
        true => Err(Error::UnfitName(name)),
        false => Ok(name),
    }
}
