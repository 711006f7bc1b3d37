//! Bringing the steps' outputs back from the device, many at a time, since each reading makes a GPU wait.

use std::sync::Arc;

use burn::tensor::Tensor;
use purr_kernels::{MapTensors, snapshot};
use purr_models::{likeliest, read_all};

use super::step::StepOutput;
use crate::Result;
use crate::examples::Labelling;

/// The most steps whose outputs wait on the device.
const MOST_WAITING: usize = 100;

#[derive(Default)]
pub struct Readback {
    /// Each step's number, the outputs of its micro-batches, and its labels.
    waiting: Vec<(usize, Vec<StepOutput>, Arc<[u32]>)>,
}

/// One step's outputs, on the CPU.
pub struct StepResult {
    pub step: usize,
    pub cost: f64,
    logits: Vec<Vec<f32>>,
    pub labels: Arc<[u32]>,
}

impl MapTensors for StepOutput {
    fn map_tensors(self, map: impl Fn(Tensor<2>) -> Tensor<2>) -> Self {
        Self { logits: map(self.logits), cost: map(self.cost.reshape([1, 1])).reshape([1]) }
    }
}

impl Readback {
    pub fn push(&mut self, step: usize, outputs: Vec<StepOutput>, labels: Arc<[u32]>) {
        let outputs = outputs.into_iter().map(|output| output.map_tensors(snapshot)).collect();
        self.waiting.push((step, outputs, labels));
    }

    pub fn is_full(&self) -> bool {
        self.waiting.len() >= MOST_WAITING
    }

    pub fn read(&mut self) -> Result<Vec<StepResult>> {
        let outputs = || self.waiting.iter().flat_map(|(_, outputs, _)| outputs);
        let costs = outputs().map(|output| output.cost.clone().reshape([1, 1]));
        let mut costs =
            read_all(costs.chain(outputs().map(|output| output.logits.clone())).collect())?;
        let mut logits = costs.split_off(costs.len() / 2).into_iter();
        let mut costs = costs.into_iter().map(|cost| f64::from(cost[0]));
        let result = |(step, outputs, labels): (_, Vec<_>, _)| StepResult {
            step,
            cost: costs.by_ref().take(outputs.len()).sum(),
            logits: logits.by_ref().take(outputs.len()).collect(),
            labels,
        };
        Ok(self.waiting.drain(..).map(result).collect())
    }
}

impl StepResult {
    pub fn count_correct(&self, labelling: &Labelling) -> usize {
        let outputs = self.logits.iter().map(Vec::len).sum::<usize>() / self.labels.len();
        let is_right = |&(row, &label): &(&[f32], &u32)| match row {
            [only] => u32::from(*only > 0.0) == label,
            _ if labelling.is_multi_label() => {
                (0..outputs).all(|class| (row[class] >= 0.0) == labelling.has(label, class))
            }
            _ => likeliest(row) == label as usize,
        };
        let rows = self.logits.iter().flat_map(|logits| logits.chunks(outputs));
        rows.zip(self.labels.iter()).filter(is_right).count()
    }
}
