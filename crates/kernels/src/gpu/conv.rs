//! Convolution, as a product whose operands are read straight from the pictures.

use burn::tensor::Tensor;

use super::buffer::Buffer;
use super::dense::linear;
use super::epilogue::NO_EPILOGUE;
use super::operand::Operand;
use super::product::product;
use crate::bridge::{Parent, Storage};
use crate::ops::epilogue::{EpilogueArgs, WeightedSum};
use crate::ops::window::Geometry;
use crate::{Epilogue, Window};

pub fn conv(
    input: Tensor<4>,
    weight: Tensor<4>,
    shape: Geometry,
    epilogue: Epilogue<4>,
) -> Tensor<4> {
    match shape.window == Window::tiling(1) {
        true => linear(input, weight, epilogue),
        false => {
            epilogue.run(Conv { shape, input: Buffer::of(&input) }, Parent::of(&input), weight)
        }
    }
}

struct Conv {
    shape: Geometry,
    input: Buffer,
}

impl WeightedSum for Conv {
    type Values = Buffer;

    fn forward(&self, weights: &Buffer, args: &EpilogueArgs<Buffer>) -> Buffer {
        let (patches, weights) =
            (Operand::patches(&self.input, self.shape), Operand::weights(weights));
        product(patches, weights.transposed(), self.shape.output_dims(weights.dims()[0]), args)
    }

    fn backward(
        &self,
        weights: &Buffer,
        gradient: &Buffer,
        [input, weight]: [bool; 2],
    ) -> [Option<Buffer>; 2] {
        let of_input = || {
            let (reach, taps) =
                (Operand::reach(gradient, self.shape), Operand::taps(weights, self.shape));
            product(reach, taps, self.input.shape(), &NO_EPILOGUE)
        };
        let of_weight = || {
            let patches = Operand::patches(&self.input, self.shape);
            product(Operand::table(gradient).transposed(), patches, weights.shape(), &NO_EPILOGUE)
        };
        [input.then(of_input), weight.then(of_weight)]
    }
}
