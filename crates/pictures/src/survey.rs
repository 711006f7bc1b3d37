//! Looking at a sample of a data set, to choose how all of it is rendered.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rayon::prelude::*;

use crate::encoded::Encoded;
use crate::flaw::Parsed;
use crate::formats::{self, Header, Request};
use crate::pictures::Content;
use crate::raster::Raster;
use crate::turn::Turn;
use crate::{Background, Pictures, Range, Rendering, Result, Watcher};

/// The most files whose headers are read. `docs/pictures.md` states both numbers.
const HEADERS: usize = 512;
/// The most deep pictures that are decoded, and the most transparent ones.
const DECODED: usize = 64;

impl Pictures {
    /// Chooses one range and one background for a training set, to be stored in its
    /// [`Preparation`](crate::Preparation). The same files give the same answer. Arrays and
    /// opaque 8-bit files give the default, and none of them is decoded.
    ///
    /// It fails only if it is stopped: an unreadable file is named when it is prepared.
    pub fn survey(&self, watcher: Watcher) -> Result<Rendering> {
        let Content::Files(files) = self.content() else {
            return Ok(Rendering::default());
        };
        // At random, since files often come in a repeating order that even steps could follow.
        let random = &mut ChaCha8Rng::seed_from_u64(0);
        let headers: Vec<(Encoded, Header)> =
            rand::seq::index::sample(random, self.len(), HEADERS.min(self.len()))
                .into_vec()
                .into_par_iter()
                .map(|index| files.get(self.original(index)))
                .filter_map(|file| {
                    Some((file, formats::header(&mut file.open_seekable().ok()?).ok()?))
                })
                .collect();
        let some = |is_wanted: fn(&Header) -> bool| -> Vec<Encoded> {
            let wanted = headers.iter().filter(|(_, header)| is_wanted(header));
            wanted.map(|&(file, _)| file).take(DECODED).collect()
        };

        let deep = some(|header| header.is_deep);
        let range = Range::of(&mut examine(&deep, watcher, |raster| Ok(raster.some_values()))?);
        let hiding = examine(&some(|header| header.has_opacity), watcher, |raster| {
            let channels = raster.shape.channels;
            Ok(Background::hiding(&raster.into_bytes(range)?, channels))
        })?;
        let hiding: Vec<Background> = hiding.into_iter().flatten().collect();
        Ok(Rendering { range, background: Background::best(&hiding) })
    }
}

/// What `look` finds in each picture that can be read.
fn examine<T: Send>(
    files: &[Encoded],
    watcher: Watcher,
    look: impl Fn(Raster) -> Parsed<T> + Sync,
) -> Result<Vec<T>> {
    let look_at = |file: &Encoded| {
        let turn = &mut Turn::default();
        look(formats::decode(&file.read()?, Request::GLANCE, turn)?)
    };
    let going_on = files.par_iter().with_max_len(1).filter(|_| watcher.check().is_ok());
    let found = going_on.filter_map(|file| look_at(file).ok()).collect();
    watcher.check().map(|()| found)
}
