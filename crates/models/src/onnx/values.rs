//! What each tensor of a trace has become in the graph.

use std::collections::HashMap;

use burn::backend::ir::{TensorId, TensorIr};
use burn::tensor::{Device, Tensor, TensorData};

use super::graph::Graph;

const TO_CHANNELS_FIRST: [usize; 4] = [0, 3, 1, 2];
const TO_CHANNELS_LAST: [usize; 4] = [0, 2, 3, 1];

/// ONNX convolves pictures whose channels come first. A value stays in the layout that it was made
/// in, and is transposed only where the other is needed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Layout {
    AsTraced,
    ChannelsFirst,
}

pub struct Values<'a> {
    graph: &'a Graph,
    /// Weights, and all that follows from them alone. Each has leading sizes of 1, up to four.
    constants: HashMap<TensorId, Tensor<4>>,
    made_in: HashMap<TensorId, Layout>,
    names: HashMap<(TensorId, Layout), String>,
}

impl<'a> Values<'a> {
    pub fn new(graph: &'a Graph, weights: impl Iterator<Item = (TensorId, TensorData)>) -> Self {
        let constants = weights.map(|(id, data)| {
            let data = TensorData::new(floats(&data).to_vec(), padded(data.shape()));
            (id, Tensor::from_data(data, &Device::flex()))
        });
        let (made_in, names) = Default::default();
        Self { graph, constants: constants.collect(), made_in, names }
    }

    pub fn constant(&self, tensor: &TensorIr) -> Option<Tensor<4>> {
        self.constants.get(&tensor.id).cloned()
    }

    pub fn set_constant(&mut self, tensor: &TensorIr, values: Tensor<4>) {
        self.constants.insert(tensor.id, values.reshape(padded(&tensor.shape)));
    }

    pub fn set(&mut self, id: TensorId, layout: Layout, name: String) {
        self.constants.remove(&id);
        self.made_in.insert(id, layout);
        self.names.insert((id, layout), name);
    }

    pub fn layout(&self, tensor: &TensorIr) -> Layout {
        self.made_in.get(&tensor.id).copied().unwrap_or(Layout::AsTraced)
    }

    pub fn name(&mut self, tensor: &TensorIr, layout: Layout) -> String {
        let key = (tensor.id, layout);
        if !self.names.contains_key(&key) {
            let name = match (self.constant(tensor), layout) {
                (Some(values), Layout::AsTraced) => self.write(values, tensor.shape.num_dims()),
                (Some(values), _) => self.write(values.permute(TO_CHANNELS_FIRST), 4),
                (None, _) => {
                    let other = &self.names[&(tensor.id, self.layout(tensor))];
                    let is_first = layout == Layout::ChannelsFirst;
                    let axes = if is_first { TO_CHANNELS_FIRST } else { TO_CHANNELS_LAST };
                    self.graph.transpose(other, &axes)
                }
            };
            self.names.insert(key, name);
        }
        self.names[&key].clone()
    }

    /// Puts a constant in the graph, with its last so many dimensions.
    pub fn write(&self, values: Tensor<4>, rank: usize) -> String {
        let dims = values.dims();
        self.graph.floats(floats(&values.into_data()), &dims[4 - rank..])
    }
}

pub fn padded(dims: &[usize]) -> [usize; 4] {
    let mut padded = [1; 4];
    padded[4 - dims.len()..].copy_from_slice(dims);
    padded
}

fn floats(data: &TensorData) -> &[f32] {
    data.as_slice().expect("our models' constants are all floats")
}
