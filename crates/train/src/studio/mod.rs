//! From a heap of pictures to a classifier: labelling, with a head that learns along.
//!
//! ```text
//! Album ── looker ──> features ──┐
//!                                ├── learner ──> Advice, Assessment ──> View
//! Edit ──> Labels ──> Table ─────┘
//! ```
//!
//! A [`Studio`] answers at once. Two threads of its own find the features and learn from them.

mod advice;
mod album;
mod assessment;
mod deliver;
mod error;
mod labels;
mod learner;
mod looker;
mod options;
mod rows;
mod scene;
mod session;
mod similar;
mod table;
mod view;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use purr_models::Classifier;

use self::album::Album;
pub use self::deliver::Product;
use self::deliver::Saved;
pub use self::error::{Error, Result};
pub use self::labels::Edit;
use self::labels::Labels;
pub use self::options::Options;
use self::rows::Sight;
use self::session::{Session, State};
use self::table::Table;
pub use self::view::View;
use crate::lens::Lens;
use crate::names;

/// How many changes can be undone.
const UNDO_DEPTH: usize = 200;

pub struct Studio {
    session: Arc<Session>,
    saved: Mutex<Option<Saved>>,
}

impl Studio {
    pub fn open(options: Options) -> Result<Self> {
        let recipe = Lens::recipe(&options.overrides)?;
        let (mut album, mut notices) = Album::open(&options.folder)?;
        let (table, own) = Table::open(&mut album)?;
        let labels = own.unwrap_or_else(|| album.given_labels(&mut notices));
        let reads_names = !options.ignore_names && recipe.model == names::MODEL;
        let state = State::new(album, table, labels, notices, reads_names);
        let session = Arc::new(Session::new(options, state));

        let [looking, learning] = [(); 2].map(|()| session.clone());
        thread::spawn(move || looker::run(&looking, recipe));
        thread::spawn(move || learner::run(&learning));
        Ok(Self { session, saved: Mutex::default() })
    }

    /// How things stand, once that is no longer the `known` version or the `patience` is spent.
    pub fn view(&self, known: u64, patience: Duration) -> View {
        View::of(&self.session.wait_at_most(patience, |state| state.version != known))
    }

    /// The paths of the pictures within the folder, from the index `first` on. Indices never change.
    pub fn names(&self, first: usize) -> Vec<String> {
        let album = &self.session.state().album;
        (first..album.len()).map(|picture| album.name(picture)).collect()
    }

    /// The contents of a picture's file.
    pub fn original(&self, picture: usize) -> Result<Vec<u8>> {
        let (root, path) = self.session.state().album.locate(picture)?;
        album::read_inside(&root, &path)
    }

    /// A small square JPEG.
    pub fn thumbnail(&self, picture: usize) -> Result<Vec<u8>> {
        album::thumbnail(&self.original(picture)?)
    }

    /// The change is on disk when this returns.
    pub fn edit(&self, edit: Edit) -> Result<()> {
        self.session.change(|state| {
            let labels = state.labels.after(edit)?;
            if labels != state.labels {
                let before = state.store(labels)?;
                state.undone_to.drain(..state.undone_to.len().saturating_sub(UNDO_DEPTH - 1));
                state.undone_to.push(before);
            }
            Ok(())
        })
    }

    /// Takes back the latest [`Self::edit`].
    pub fn undo(&self) -> Result<()> {
        self.session.change(|state| {
            let mut earlier: Labels = state.undone_to.last().ok_or(Error::NothingToUndo)?.clone();
            earlier.of_picture.resize(state.album.len(), None);
            state.store(earlier)?;
            state.undone_to.pop();
            Ok(())
        })
    }

    /// Keeps a new picture in the folder, under about that `name`, and gives its index.
    pub fn add(&self, name: &str, contents: &[u8]) -> Result<usize> {
        album::thumbnail(contents)?;
        self.session.change(|state| {
            let picture = state.album.add(name, contents)?;
            state.labels.of_picture.resize(state.album.len(), None);
            state.sights.resize(state.album.len(), Sight::Waiting);
            Ok(picture)
        })
    }

    /// Makes a `product` of the labels as they stand, and says where it is.
    pub fn deliver(&self, product: Product) -> Result<PathBuf> {
        let mut saved = self.saved.lock().unwrap_or_else(PoisonError::into_inner);
        deliver::deliver(&self.session, &mut saved, product)
    }

    /// The model as it now is: from the labels, or until there are enough, from the names.
    pub fn classifier(&self) -> Result<Arc<Classifier>> {
        let state = self.session.state();
        let taught = state.assessment.as_ref().map(|assessment| &assessment.classifier);
        taught.or(state.advice.from_names.as_ref()).cloned().ok_or(Error::NothingLearned)
    }
}

impl Drop for Studio {
    fn drop(&mut self) {
        self.session.change(|state| state.is_closed = true);
    }
}
