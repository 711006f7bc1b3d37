//! Starting a kernel, and what the threads of a workgroup work out together.

use cubecl::prelude::*;

use super::buffer::Buffer;

/// The threads of a workgroup: the most that WebGPU promises.
pub const THREADS: usize = 256;
/// The most workgroups that it promises along one axis.
const LONGEST_AXIS: usize = 65_535;

/// The workgroups of one launch.
pub struct Grid<'a> {
    pub client: &'a Client,
    pub count: CubeCount,
    pub dim: CubeDim,
}

impl<'a> Grid<'a> {
    /// At least a thread for each value of `output`, numbered by `ABSOLUTE_POS`.
    pub fn each(output: &'a Buffer) -> Self {
        Self::groups(output, output.len().div_ceil(THREADS), THREADS)
    }

    /// At least so many workgroups on the device of `output`, numbered by `CUBE_POS`.
    pub fn groups(output: &'a Buffer, groups: usize, threads: usize) -> Self {
        let [x, y] = folded(groups).map(|side| side as u32);
        let (count, dim) = (CubeCount::Static(x, y, 1), CubeDim::new_1d(threads as u32));
        Self { client: output.client(), count, dim }
    }
}

/// A rectangle of at least so many workgroups.
fn folded(groups: usize) -> [usize; 2] {
    let rows = groups.div_ceil(LONGEST_AXIS).max(1);
    [groups.div_ceil(rows), rows]
}

macro_rules! launch {
    ($kernel:ident, $grid:expr, $($argument:expr),+ $(,)?) => {{
        let grid = $grid;
        // SAFETY: every kernel keeps within the sizes that it is given, and those are read off its
        // buffers. The property tests run each one on odd sizes.
        unsafe { $kernel::launch_unchecked(grid.client, grid.count, grid.dim, $($argument),+) }
    }};
}
pub(super) use launch;

/// A team of `count` threads of a workgroup, a power of two, whose numbers are `step` apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Team {
    pub count: usize,
    pub step: usize,
}

/// The sum of the team's values, for each of them. Every thread of the workgroup must get here.
#[cube]
pub fn team_sum(value: f32, #[comptime] team: Team) -> f32 {
    combine(value, team, false)
}

#[cube]
pub fn team_max(value: f32, #[comptime] team: Team) -> f32 {
    combine(value, team, true)
}

#[cube]
fn combine(value: f32, #[comptime] team: Team, #[comptime] largest: bool) -> f32 {
    if comptime!(team.count == 1) {
        value
    } else {
        let mut shared = Shared::<[f32]>::new_slice(THREADS);
        let thread = UNIT_POS as usize;
        let member = thread / team.step % team.count;
        shared[thread] = value;
        sync_cube();
        #[unroll]
        for round in 0..comptime!(team.count.ilog2() as usize) {
            let half = comptime!(team.count >> (round + 1));
            if member < half {
                let own = shared[thread];
                let other = shared[thread + half * team.step];
                shared[thread] = if largest { own.max(other) } else { own + other };
            }
            sync_cube();
        }
        shared[thread - member * team.step]
    }
}

/// By its bits, because WGSL and Metal's fast math may compare a NaN either way.
#[cube]
pub fn is_nan(value: f32) -> bool {
    (u32::reinterpret(value) & 0x7fff_ffff) > 0x7f80_0000
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_for_any_tensor_keeps_within_the_limits_and_wastes_little() {
        let near_edges =
            (1..40).flat_map(|rows| [0, 1, 2].map(|more| rows * LONGEST_AXIS - 1 + more));
        for groups in (1..1 << 30).step_by(9973).chain(near_edges) {
            let [x, y] = folded(groups);
            assert!(x.max(y) <= 65_535 && (groups..groups + y).contains(&(x * y)), "{groups}");
        }
    }
}
