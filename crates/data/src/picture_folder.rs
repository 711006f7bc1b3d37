//! Where a folder's pictures get their labels: from its subfolders, a table, or their own names.

use std::collections::BTreeSet;
use std::path::Path;

use crate::classes::Found;
use crate::folder::Tree;
use crate::names::{Part, Role, Words};
use crate::{Result, file_names, listing};

/// Class folders come first, unless the labels `option` names a table's column.
pub(crate) fn splits(
    path: &Path,
    tree: Tree,
    option: Option<&str>,
    warnings: &mut Vec<String>,
) -> Result<Vec<Found>> {
    let (mut of_tables, mut of_folders) = (Vec::new(), Vec::new());
    let listed = listing::in_folder(path, tree.all_pictures(), option, &mut of_tables);
    let by_folder = tree.into_splits(&mut of_folders);
    let folder_classes = by_folder.as_deref().map(classes).unwrap_or_default();
    let has_class_folders = are_classes(&folder_classes);

    match listed.transpose() {
        Some(listed) if option.is_some() || !has_class_folders => {
            warnings.append(&mut of_tables);
            return listed;
        }
        Some(Ok(listed)) if classes(&listed) == folder_classes => {}
        Some(_) => warnings.push(format!(
            "{}: the classes are the folders' names, though a table lists the pictures too; to use its labels, give the table as the data, or name its column with the labels option",
            path.display()
        )),
        None if has_class_folders => {}
        None => warnings.append(&mut of_tables),
    }
    warnings.append(&mut of_folders);
    let mut splits = by_folder?;
    file_names::label(&mut splits, warnings);
    Ok(splits)
}

fn classes(splits: &[Found]) -> BTreeSet<String> {
    splits
        .iter()
        .filter_map(|split| split.labels.as_ref())
        .flat_map(|labels| labels.names.clone())
        .collect()
}

/// Folders that only hold pictures are no classes: `images` and `masks`, `part_1` and `part_2`.
fn are_classes(names: &BTreeSet<String>) -> bool {
    let without_digits = |name: &String| name.replace(|letter: char| letter.is_ascii_digit(), "");
    let is_batch = |words: Words| {
        words.role() == Some(Role::Pixels)
            || ["part", "batch", "fold"].iter().any(|word| words.has(word))
    };
    let patterns: BTreeSet<String> = names.iter().map(without_digits).collect();
    let are_batches = patterns.len() == 1 && patterns.iter().all(|name| is_batch(Words::of(name)));
    let are_splits =
        names.iter().filter_map(|name| Part::of_numbered(name)).collect::<BTreeSet<_>>().len() > 1;
    names.len() > 1
        && !are_batches
        && !are_splits
        && !names.iter().any(|name| name.eq_ignore_ascii_case("images"))
}
