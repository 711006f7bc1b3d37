//! Weights as signed bytes, in the order that the tiles read them.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::levels::nearest_byte;
use super::{PANEL, STEP};

/// One step of a panel: [`STEP`] neighbouring inputs of each of its outputs.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct PanelStep([[i8; STEP]; PANEL]);

pub struct PackedWeights {
    steps: Vec<PanelStep>,
    dims: [usize; 2],
    /// The values of a row of activations that share a scale: a multiple of [`STEP`].
    pub group: usize,
    groups: usize,
    /// What 1 stands for, in each output.
    scales: Vec<f32>,
    /// For each panel and group, each output's sum of weights, which a zero of the activations meets.
    sums: Vec<[f32; PANEL]>,
}

impl PackedWeights {
    /// Rounds `weights`, which have one output a row.
    pub fn rounded(weights: &[f32], inputs: usize, group: usize) -> Self {
        Self::rounded_by(weights, inputs, group, |row, inverse, bytes| {
            for (byte, weight) in bytes.iter_mut().zip(row) {
                *byte = nearest_byte(weight * inverse) as i8;
            }
        })
    }

    /// The same for a convolution's, whose rows have so many `channels` for each tap. Neighbouring
    /// pixels are alike, so rounding errors would add up. Each is passed on to the next tap instead.
    pub fn rounded_filters(weights: &[f32], inputs: usize, channels: usize, group: usize) -> Self {
        Self::rounded_by(weights, inputs, group, |row, inverse, bytes| {
            let mut error = 0.0;
            for at in (0..channels).flat_map(|channel| (channel..inputs).step_by(channels)) {
                let wanted = row[at] * inverse + error;
                bytes[at] = nearest_byte(wanted.clamp(-127.0, 127.0)) as i8;
                error = wanted - f32::from(bytes[at]);
            }
        })
    }

    /// `round` gets a row, one over its scale, and its bytes to write.
    fn rounded_by(
        weights: &[f32],
        inputs: usize,
        group: usize,
        round: impl Fn(&[f32], f32, &mut [i8]) + Sync,
    ) -> Self {
        let mut bytes = vec![0; weights.len()];
        let round_row = |(bytes, row): (&mut [i8], &[f32])| {
            // The bits of positive floats are in their order, and integers compare in vectors.
            let largest = f32::from_bits(
                row.iter().fold(0, |largest, weight| weight.abs().to_bits().max(largest)),
            );
            let scale = largest.max(1e-30) / 127.0;
            round(row, scale.recip(), bytes);
            scale
        };
        let scales =
            bytes.par_chunks_mut(inputs).zip(weights.par_chunks(inputs)).map(round_row).collect();
        Self::new(&bytes, scales, group)
    }

    /// From rows of bytes, with a scale for each.
    pub fn new(bytes: &[i8], scales: Vec<f32>, group: usize) -> Self {
        assert!(group.is_multiple_of(STEP), "a group is whole steps");
        let [outputs, inputs] = [scales.len(), bytes.len() / scales.len()];
        let (panels, depth) = (outputs.div_ceil(PANEL), inputs.div_ceil(STEP));
        let groups = (depth * STEP).div_ceil(group);
        let (mut steps, mut sums) =
            (vec![PanelStep::zeroed(); panels * depth], vec![[0.0; PANEL]; panels * groups]);
        let targets = steps.par_chunks_mut(depth).zip(sums.par_chunks_mut(groups));
        targets.zip(bytes.par_chunks(PANEL * inputs)).for_each(|((steps, sums), rows)| {
            for (output, row) in rows.chunks(inputs).enumerate() {
                let (whole, rest) = row.as_chunks();
                steps.iter_mut().zip(whole).for_each(|(step, bytes)| step.0[output] = *bytes);
                steps[depth - 1].0[output][..rest.len()].copy_from_slice(rest);
                for (sums, bytes) in sums.iter_mut().zip(row.chunks(group)) {
                    sums[output] = bytes.iter().map(|&byte| i32::from(byte)).sum::<i32>() as f32;
                }
            }
        });
        Self { steps, dims: [outputs, inputs], group, groups, scales, sums }
    }

    /// With zeros after each `run` of inputs, so that no step spans two.
    pub fn in_whole_steps(&self, run: usize) -> Self {
        let (bytes, zeros) = (self.bytes(), &[0; STEP][..run.next_multiple_of(STEP) - run]);
        let padded: Vec<_> = bytes.chunks(run).flat_map(|run| [run, zeros].concat()).collect();
        Self::new(&padded, self.scales.clone(), self.group)
    }

    /// The rows that [`Self::new`] takes.
    pub fn bytes(&self) -> Vec<i8> {
        let ([outputs, inputs], depth) = (self.dims, self.padded_inputs() / STEP);
        let mut bytes = Vec::with_capacity(outputs * inputs + STEP);
        for output in 0..outputs {
            for step in &self.steps[output / PANEL * depth..][..depth] {
                bytes.extend_from_slice(&step.0[output % PANEL]);
            }
            bytes.truncate((output + 1) * inputs);
        }
        bytes
    }

    /// `[outputs, inputs]`
    pub fn dims(&self) -> [usize; 2] {
        self.dims
    }

    pub fn scales(&self) -> &[f32] {
        &self.scales
    }

    fn padded_inputs(&self) -> usize {
        self.dims[1].next_multiple_of(STEP)
    }

    #[inline(always)]
    pub(super) fn panel(&self, panel: usize) -> &[i8] {
        let depth = self.padded_inputs() / STEP;
        bytemuck::cast_slice(&self.steps[panel * depth..][..depth])
    }

    /// One row for each group.
    #[inline(always)]
    pub(super) fn sums(&self, panel: usize) -> &[[f32; PANEL]] {
        &self.sums[panel * self.groups..][..self.groups]
    }
}
