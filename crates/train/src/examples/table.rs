//! A row of numbers for each picture, in memory or, where there are many, in a temporary file.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError};

use bytemuck::Pod;
use purr_pictures::memory::zeros;
use purr_pictures::pixels::select_rows;

use crate::{Error, Result};

const MOST_IN_MEMORY: usize = 48 << 20;

/// Clones and selections share the values.
#[derive(Clone)]
pub struct Table<T> {
    store: Arc<Store<T>>,
    /// Where each of its rows is in the store.
    places: Arc<Vec<u32>>,
    width: usize,
}

enum Store<T> {
    Memory(Vec<T>),
    /// It has no name, so it is gone even if the process is killed.
    Disk(Mutex<File>),
}

/// A table whose rows are being written, in any order.
pub struct TableDraft<T> {
    store: Store<T>,
    width: usize,
}

impl<T: Pod + Default> TableDraft<T> {
    pub fn new(rows: usize, width: usize) -> Result<Self> {
        let store = match rows * width * size_of::<T>() {
            ..=MOST_IN_MEMORY => Store::Memory(zeros(rows * width, "a table")?),
            _ => Store::Disk(temporary_file().map_err(Error::Spill)?.into()),
        };
        Ok(Self { store, width })
    }

    /// Writes one or more rows, from the row `first` on.
    pub fn write(&mut self, first: usize, values: &[T]) -> Result<()> {
        let start = first * self.width;
        match &mut self.store {
            Store::Memory(all) => all[start..][..values.len()].copy_from_slice(values),
            Store::Disk(file) => {
                at::<T>(file, start, |file| file.write_all(bytemuck::cast_slice(values)))?
            }
        }
        Ok(())
    }

    /// With just these of its `rows`, all of which were written.
    pub fn finish(self, rows: impl Iterator<Item = usize>) -> Table<T> {
        let places = rows.map(|row| row as u32).collect::<Vec<_>>().into();
        Table { store: self.store.into(), places, width: self.width }
    }
}

impl<T: Pod + Default> Table<T> {
    /// One table after another.
    pub fn joined(tables: &[&Self], width: usize) -> Result<Self> {
        let count = tables.iter().map(|table| table.len()).sum();
        let mut all = TableDraft::new(count, width)?;
        let rows = tables.iter().flat_map(|table| (0..table.len()).map(|row| table.row(row)));
        rows.enumerate().try_for_each(|(index, row)| all.write(index, &row?))?;
        Ok(all.finish(0..count))
    }

    #[cfg(test)]
    pub fn of_values(values: &[T], width: usize) -> Self {
        let mut all = TableDraft::new(values.len() / width, width).unwrap();
        all.write(0, values).unwrap();
        all.finish(0..values.len() / width)
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn row(&self, index: usize) -> Result<Cow<'_, [T]>> {
        let start = self.places[index] as usize * self.width;
        match &*self.store {
            Store::Memory(all) => Ok(all[start..][..self.width].into()),
            Store::Disk(file) => {
                let mut row = vec![T::default(); self.width];
                at::<T>(file, start, |file| file.read_exact(bytemuck::cast_slice_mut(&mut row)))?;
                Ok(row.into())
            }
        }
    }

    /// The rows at `indices`, one after another.
    pub fn read(&self, indices: &[usize]) -> Result<Vec<T>> {
        Ok(indices.iter().map(|&index| self.row(index)).collect::<Result<Vec<_>>>()?.concat())
    }

    pub fn select(&self, indices: &[usize]) -> Self {
        Self { places: select_rows(&self.places, 1, indices).into(), ..self.clone() }
    }
}

/// In the cache folder if it can be, since the system's temporary folder may itself be in memory.
fn temporary_file() -> io::Result<File> {
    let in_cache = purr_data::cache_folder().ok().and_then(|folder| {
        fs::create_dir_all(&folder).and_then(|()| tempfile::tempfile_in(folder)).ok()
    });
    in_cache.map_or_else(tempfile::tempfile, Ok)
}

/// Does some `work` on the `file` from the value at `start` on.
fn at<T>(
    file: &Mutex<File>,
    start: usize,
    work: impl FnOnce(&mut File) -> io::Result<()>,
) -> Result<()> {
    let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
    let place = SeekFrom::Start(start as u64 * size_of::<T>() as u64);
    file.seek(place).and_then(|_| work(&mut file)).map_err(Error::Spill)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_read_back_the_same_from_memory_and_from_disk() {
        for (rows, is_on_disk) in [(100, false), (MOST_IN_MEMORY, true)] {
            let mut draft = TableDraft::new(rows, 2).unwrap();
            draft.write(98, &[1.5, 2.5, 3.5, 4.5]).unwrap();
            draft.write(3, &[7f32, 8.0]).unwrap();
            let table = draft.finish([3, 98, 99].into_iter()).select(&[2, 0]);
            assert_eq!(matches!(*table.store, Store::Disk(_)), is_on_disk);
            let twice = Table::joined(&[&table, &table], 2).unwrap();
            assert_eq!(twice.read(&[3, 0]).unwrap(), [7.0, 8.0, 3.5, 4.5]);
        }
    }
}
