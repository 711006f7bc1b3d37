//! Examples that stay on a GPU, which gathers and augments its own batches.
//!
//! For each step the CPU sends only what it drew: indices, motions, a seed and the targets.

use std::cell::RefCell;
use std::collections::HashMap;

use burn::tensor::Device;
use purr_data::{Shape, Values};
use purr_kernels::gpu::{Picks, Stored, overwrite};
use purr_kernels::{is_gpu, largest_tensor};
use purr_models::Batch;

use super::batches::{Draw, Piece};
use super::loss::Targets;
use crate::Examples;

/// WebGPU does not say how much memory a card has, and this leaves room for training on one of 2 GB.
const MOST_BYTES: u64 = 512 << 20;

pub struct Resident {
    pictures: Stored,
    shape: Shape,
    device: Device,
    /// By a piece's place in its batch, and its length. A replayed step reads the same memory again.
    inputs: RefCell<HashMap<[usize; 2], (Picks, Targets)>>,
}

impl Resident {
    pub fn if_it_fits(examples: &Examples, device: &Device) -> Option<Self> {
        let room = largest_tensor(device).filter(|_| is_gpu(device))?.min(MOST_BYTES) as usize;
        let (shape, divisor) = (examples.pixels.shape, examples.divisor);
        let pictures = match &examples.pixels.values {
            Values::Bytes(bytes) if bytes.len() <= room => {
                Stored::bytes(bytes, shape.len(), divisor, device)
            }
            Values::Floats(floats) if size_of_val(&floats[..]) <= room => {
                Stored::floats(floats, shape.len(), divisor, device)
            }
            _ => return None,
        };
        Some(Self { pictures, shape, device: device.clone(), inputs: RefCell::default() })
    }

    /// Sends what was drawn for one piece. `targets` are on the CPU.
    pub fn load(&self, piece: usize, indices: &[usize], draw: &Draw, mut targets: Targets) {
        let mut inputs = self.inputs.borrow_mut();
        let (picks, on_device) = inputs.entry([piece, indices.len()]).or_insert_with(|| {
            let mut room = targets.clone();
            room.tables().for_each(|table| *table = table.clone().to_device(&self.device));
            (Picks::new(indices.len(), &self.device), room)
        });
        picks.set(draw.seed, indices, &draw.motions);
        for (table, values) in on_device.tables().zip(targets.tables()) {
            overwrite(table, &values.to_data().iter().collect::<Vec<_>>());
        }
    }

    pub fn piece(&self, piece: usize, len: usize) -> Piece {
        let (picks, targets) = &self.inputs.borrow()[&[piece, len]];
        let Shape { height, width, channels } = self.shape;
        let rows = self.pictures.picked(picks, [height, width, channels], &self.device);
        let mut pictures = Batch::from(rows.reshape([len, height, width, channels]));
        pictures.seed_on_device = Some(picks.seed());
        Piece { pictures, targets: targets.clone() }
    }
}
