//! A frozen network whose adapters learn.

use std::sync::Arc;

use burn::module::Module;
use burn::tensor::Tensor;

use crate::{Adapters, Backbone, Batch, Footprint, Head, Model};

#[derive(Module, Debug)]
pub struct Adapted {
    pub adapters: Adapters,
    #[module(skip)]
    pub frozen: Arc<(Backbone, Head)>,
}

impl Model for Adapted {
    fn logits(&self, batch: Batch) -> Tensor<2> {
        let (backbone, head) = &*self.frozen;
        head.logits(self.adapters.attached_to(backbone).features(batch.pictures()).into())
    }

    fn footprint(&self) -> Footprint {
        self.frozen.0.config().footprint()
    }
}
