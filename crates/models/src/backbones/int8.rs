//! A backbone whose weights are of 8 bits.
//!
//! A device with no kernel for them holds the floats that they stand for, and rounds no activations.

use std::sync::Arc;

use burn::tensor::{Device, TensorData};
use purr_kernels::{Int8Weight, runs_int8};

use super::Backbone;
use crate::Result;
use crate::tensor_file::Tensors;

impl Backbone {
    /// Rounds its weights, if its family allows.
    pub fn rounded(mut self, device: &Device) -> Result<Self> {
        let group = self.config.group_size;
        for (_, layer) in self.roundable() {
            layer.set_int8_weight(layer.int8_weight(group)?);
        }
        Arc::make_mut(&mut self.config).int8 = self.config.is_roundable();
        Ok(self.fit_for(device))
    }

    /// The same weights as floats, which any device and an export can take.
    pub(crate) fn widened(mut self, device: &Device) -> Self {
        for (_, layer) in self.roundable() {
            layer.widen(device);
        }
        self
    }

    pub(crate) fn fit_for(self, device: &Device) -> Self {
        if runs_int8(device) { self } else { self.widened(device) }
    }

    /// The tensors that hold its 8-bit weights in a file. Afterwards, it has no floats for those.
    pub(crate) fn int8_tensors(&mut self, prefix: &str) -> Result<Tensors> {
        let (mut tensors, int8, group) = (Tensors::new(), self.config.int8, self.config.group_size);
        for (name, layer) in self.roundable().into_iter().filter(|_| int8) {
            let weight = layer.int8_weight(group)?;
            let scales = TensorData::new(weight.scales().to_vec(), [weight.dims()[0]]);
            tensors.insert(
                format!("{prefix}{name}.weight"),
                TensorData::new(weight.bytes(), weight.dims()),
            );
            tensors.insert(format!("{prefix}{name}.weight_scale"), scales);
            layer.set_int8_weight(weight);
        }
        Ok(tensors)
    }

    /// Takes those out of `tensors` again, or says which is missing.
    pub(crate) fn take_int8(
        &mut self,
        prefix: &str,
        tensors: &mut Tensors,
    ) -> std::result::Result<(), String> {
        let (int8, group) = (self.config.int8, self.config.group_size);
        for (name, layer) in self.roundable().into_iter().filter(|_| int8) {
            let dims = layer.dims();
            let mut take = |part, shape: &[usize]| {
                tensors
                    .remove(&format!("{prefix}{name}.{part}"))
                    .filter(|data| data.shape()[..] == *shape)
            };
            let (bytes, scales) = (take("weight", &dims), take("weight_scale", &dims[..1]));
            let weight = bytes.zip(scales).and_then(|(bytes, scales)| {
                Some(Int8Weight::new(
                    bytes.as_slice().ok()?,
                    scales.as_slice().ok()?.to_vec(),
                    group,
                ))
            });
            layer.set_int8_weight(weight.ok_or_else(|| {
                format!("it has no {dims:?} bytes with scales for {prefix}{name}")
            })?);
        }
        Ok(())
    }
}
