//! Where to look: for the tables among some pictures, and for the pictures of a table.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::formats::{Sheet, is_file_name};
use crate::names::{Role, Words};
use crate::{Result, find_pictures};
use purr_pictures::files;
use purr_pictures::paths::{extension, file_name, folder_of};

/// The files near the top of `root` that may hold labels, in a format that is read or not.
pub(super) fn tables_under(root: &Path) -> Result<Vec<PathBuf>> {
    const DEPTH: usize = 3;
    let may_hold_labels = |name: &str| match extension(name.trim_end_matches(".gz")).as_str() {
        "csv" | "tsv" | "jsonl" | "parquet" | "xlsx" | "xls" => true,
        "txt" => {
            let words = Words::of_file(name);
            words.part().is_some() || words.role() == Some(Role::Labels)
        }
        _ => false,
    };
    Ok(files::walk(root, DEPTH, |path| may_hold_labels(&file_name(path)))?)
}

/// The folder that a table's pictures are under, and those pictures, sorted.
pub(super) fn pictures_for(table: &Path, sheet: &Sheet) -> Result<(PathBuf, Arc<Vec<PathBuf>>)> {
    const TABLE_FOLDERS: [&str; 7] =
        ["annotations", "csv", "labels", "lists", "meta", "metadata", "splits"];
    let mut root = folder_of(table).to_owned();
    let real_root = files::canonical(&root).unwrap_or_default();
    let is_inside =
        |folder: &PathBuf| files::canonical(folder).is_ok_and(|real| real.starts_with(&real_root));
    let (inside, mut folders): (Vec<_>, Vec<_>) =
        folders_named_in(sheet, &root).into_iter().partition(is_inside);
    if folders.is_empty() || !inside.is_empty() {
        folders.push(root.clone());
    }
    let mut pictures = Vec::new();
    for folder in folders {
        pictures.extend(find_pictures(&folder)?);
    }
    let own_name = file_name(&real_root).to_lowercase();
    if pictures.is_empty() && TABLE_FOLDERS.contains(&own_name.as_str()) {
        root = match root.file_name() {
            Some(_) => folder_of(&root).to_owned(),
            None => root.join(".."),
        };
        pictures = find_pictures(&root)?;
    }
    pictures.sort();
    pictures.dedup();
    Ok((root, Arc::new(pictures)))
}

/// The folders of paths that are absolute or begin with `..`, if those are still there.
fn folders_named_in(sheet: &Sheet, own_folder: &Path) -> Vec<PathBuf> {
    let leads_away =
        |path: &&Path| path.has_root() || path.components().next() == Some(Component::ParentDir);
    let named = (0..sheet.len()).flat_map(|row| sheet.row(row)).filter(|cell| is_file_name(cell));
    let folders: BTreeSet<&Path> = named.map(Path::new).filter(leads_away).map(folder_of).collect();
    // Searching the whole disk for `/a.jpg` would take too long.
    let is_searchable =
        |folder: &PathBuf| folder.parent().is_some() && files::is_folder(folder).unwrap_or(false);
    folders.into_iter().map(|folder| own_folder.join(folder)).filter(is_searchable).collect()
}
