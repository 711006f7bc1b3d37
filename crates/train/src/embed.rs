//! A backbone's features of some pictures, for other tools.

use std::io::{self, Cursor};

use npyz::{DType, WriteOptions, WriterBuilder};
use purr_kernels::Job;
use purr_pictures::Pictures;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::lens::Lens;
use crate::{Event, Observer, Overrides, Processor, Result};

/// How the comment that ends the file begins. The format's version follows.
pub const EMBEDDING_MARK: &str = "purr embedding, format ";
const VERSION: u32 = 1;

/// The result of [`embed`].
pub struct Embedding {
    /// Of the pictures that could be read.
    pub paths: Vec<String>,
    /// The backbone's pooled output, a row for each path.
    pub features: Vec<f32>,
    pub width: usize,
    pub unreadable: Vec<String>,
}

/// Through the backbone that `overrides` name, or else the default one.
pub fn embed(
    pictures: &Pictures,
    overrides: &Overrides,
    processor: &Processor,
    observer: &dyn Observer,
) -> Result<Embedding> {
    let _job = Job::begin(&processor.device);
    observer.watch(|watcher| {
        let lens = Lens::load(Lens::recipe(overrides)?, pictures, processor, watcher)?;
        let (features, skipped) =
            lens.extractor().features(pictures, pictures.fingerprints(), watcher)?;
        let (mut paths, mut unreadable): (Vec<_>, _) =
            ((0..pictures.len()).map(|index| pictures.name(index)).collect(), Vec::new());
        for (index, cause) in skipped {
            observer.on(Event::Warning(&cause.to_string()));
            unreadable.push(paths.remove(index - unreadable.len()));
        }
        let width = lens.backbone.config().pooled_count();
        let pooled = features.rows().map(|row| Ok(row?[..width].to_vec()));
        Ok(Embedding {
            features: pooled.collect::<Result<Vec<_>>>()?.concat(),
            paths,
            width,
            unreadable,
        })
    })
}

impl Embedding {
    /// NumPy's file of the arrays `paths` and `features`. It loads without pickle.
    pub fn to_npz(&self) -> io::Result<Vec<u8>> {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        let stored = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .large_file(true);
        let count = self.paths.len() as u64;

        archive.start_file("paths.npy", stored)?;
        let longest = self.paths.iter().map(|path| path.chars().count()).max().unwrap_or(1);
        let text = DType::Plain(format!("<U{longest}").parse().map_err(io::Error::other)?);
        let options = WriteOptions::<str>::new().dtype(text).shape(&[count]);
        let mut paths = options.writer(&mut archive).begin_nd()?;
        self.paths.iter().try_for_each(|path| paths.push(path))?;
        paths.finish()?;

        archive.start_file("features.npy", stored)?;
        let options = WriteOptions::<f32>::new().default_dtype().shape(&[count, self.width as u64]);
        let mut features = options.writer(&mut archive).begin_nd()?;
        features.extend(self.features.iter().copied())?;
        features.finish()?;

        archive.set_comment(format!("{EMBEDDING_MARK}{VERSION}"))?;
        Ok(archive.finish()?.into_inner())
    }
}
