//! Reading a folder that was labelled in the studio.

use std::path::Path;

use purr_data::{Dataset, OpenOptions, named_set};
use purr_pictures::Progress;
use purr_pictures::paths::file_name;

use crate::new_file::plain_name;

/// A name that no table of the user's own has.
pub const TABLE: &str = "purr-labels.csv";

/// The data in a `folder` that was labelled in the studio, whose table replaces its other labels.
pub fn open_in(
    folder: &str,
    options: &OpenOptions,
    progress: Progress,
) -> Option<purr_data::Result<Dataset>> {
    let folder = Path::new(named_set(folder).is_none().then_some(folder)?);
    let table = folder.join(TABLE);
    let has_rows = std::fs::read_to_string(&table).ok()?.lines().nth(1).is_some();
    let name = plain_name(&file_name(&folder.canonicalize().ok()?));
    (has_rows && options.labels.is_none()).then(|| {
        Ok(Dataset { name, ..Dataset::open(&table.to_string_lossy(), options, progress)? })
    })
}
