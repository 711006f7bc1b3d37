//! Fine-tuning a backbone through low-rank adapters, while its own weights stay frozen.

use burn::module::Module;
use burn::tensor::Device;

use super::Backbone;
use crate::Init;
use crate::layers::{Adapter, Roundable};

/// One for each dense layer of a backbone's last blocks.
#[derive(Module, Debug)]
pub struct Adapters {
    inner: Vec<Adapter>,
}

impl Adapters {
    pub fn new(backbone: &Backbone, rank: usize, last_blocks: usize, init: &mut Init) -> Self {
        let (first, mut backbone) =
            (backbone.config().widths().len().saturating_sub(last_blocks), backbone.clone());
        let adapted = backbone.projections().into_iter().filter(|&(block, ..)| block >= first);
        Self {
            inner: adapted
                .map(|(.., projection)| Adapter::new(projection.dims(), rank, init))
                .collect(),
        }
    }

    /// A backbone that shares the weights of this one, and of the adapters.
    pub fn attached_to(&self, backbone: &Backbone) -> Backbone {
        let mut backbone = backbone.clone();
        for ((.., projection), adapter) in
            backbone.projections().into_iter().rev().zip(self.inner.iter().rev())
        {
            projection.adapter = Some(adapter.clone());
        }
        backbone
    }

    /// An ordinary backbone that gives the same. Start from unrounded weights: most changes are
    /// smaller than a step of 8 bits, and would be lost when it is rounded again.
    pub fn merged_into(&self, mut backbone: Backbone, device: &Device) -> Backbone {
        for ((.., projection), adapter) in
            backbone.projections().into_iter().rev().zip(self.inner.iter().rev())
        {
            let dense = projection.widened(device);
            dense.weight = dense.weight.clone().map(|weight| adapter.added_to(weight));
        }
        backbone
    }
}
