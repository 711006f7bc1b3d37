//! The pictures' features, which arrive a few at a time.

use std::ops::Range;
use std::sync::Arc;

use faer::{Mat, MatRef};

use crate::Result;
use crate::features::Features;

/// What the backbone has made of a picture.
#[derive(Clone)]
pub enum Sight {
    Waiting,
    /// With the reason.
    Unreadable(Arc<str>),
    Seen(Row),
}

/// One picture's place among those that arrived with it.
#[derive(Clone)]
pub struct Row {
    pub table: Arc<Features>,
    pub index: usize,
    pub fingerprint: u128,
}

impl Sight {
    pub fn row(&self) -> Option<&Row> {
        if let Self::Seen(row) = self { Some(row) } else { None }
    }
}

/// One table of these `rows`, of which there must be some.
pub fn gathered(rows: &[&Row]) -> Result<Features> {
    let of_one_table =
        |rows: &[&Row]| rows[0].table.select(&rows.iter().map(|row| row.index).collect::<Vec<_>>());
    let runs = rows.chunk_by(|one, next| Arc::ptr_eq(&one.table, &next.table));
    Features::joined(runs.map(of_one_table).collect())
}

/// These `columns` of each row, one row after another.
pub fn values(rows: &[&Row], columns: &[Range<usize>]) -> Vec<f32> {
    let mut all = Vec::new();
    for row in rows {
        let features = row.table.row(row.index).expect("a table of a few rows is in memory");
        columns.iter().for_each(|part| all.extend_from_slice(&features[part.clone()]));
    }
    all
}

/// The dot product of each row of `some` with each of `others`. A column is one of `some`.
pub fn products(some: &[f32], others: &[f32], width: usize) -> Mat<f32> {
    let [some, others] =
        [some, others].map(|all| MatRef::from_row_major_slice(all, all.len() / width, width));
    others * some.transpose()
}
