//! Dense layers, on floats or directly on pixel bytes.

use burn::tensor::{Shape, Tensor};

use super::buffer::Buffer;
use super::epilogue::NO_EPILOGUE;
use super::operand::Operand;
use super::pictures::DevicePictures;
use super::product::product;
use crate::Epilogue;
use crate::bridge::{Parent, Storage};
use crate::ops::epilogue::{EpilogueArgs, WeightedSum};

/// Also a 1x1 convolution, with its weight of four dimensions.
pub fn linear<const D: usize, const W: usize>(
    input: Tensor<D>,
    weight: Tensor<W>,
    epilogue: Epilogue<D>,
) -> Tensor<D> {
    epilogue.run(Dense::Floats(Buffer::of(&input)), Parent::of(&input), weight)
}

pub fn byte_linear(input: &DevicePictures, weight: Tensor<2>, epilogue: Epilogue<2>) -> Tensor<2> {
    epilogue.run(Dense::Bytes(input.clone()), Parent::CONSTANT, weight)
}

enum Dense {
    Floats(Buffer),
    Bytes(DevicePictures),
}

impl Dense {
    fn input(&self) -> Operand<'_> {
        match self {
            Self::Floats(values) => Operand::table(values),
            Self::Bytes(stored) => stored.operand(),
        }
    }

    /// That of the input, with another last dimension.
    fn shape(&self, columns: usize) -> Shape {
        let mut shape = match self {
            Self::Floats(values) => values.shape(),
            Self::Bytes(_) => self.input().dims().into(),
        };
        let last = shape.num_dims() - 1;
        shape[last] = columns;
        shape
    }
}

impl WeightedSum for Dense {
    type Values = Buffer;

    fn forward(&self, weights: &Buffer, args: &EpilogueArgs<Buffer>) -> Buffer {
        let weights = Operand::weights(weights);
        product(self.input(), weights.transposed(), self.shape(weights.dims()[0]), args)
    }

    fn backward(
        &self,
        weights: &Buffer,
        gradient: &Buffer,
        [input, weight]: [bool; 2],
    ) -> [Option<Buffer>; 2] {
        let (gradient, shape) = (Operand::table(gradient), self.shape(self.input().dims()[1]));
        [
            input.then(|| product(gradient, Operand::weights(weights), shape, &NO_EPILOGUE)),
            weight.then(|| {
                product(gradient.transposed(), self.input(), weights.shape(), &NO_EPILOGUE)
            }),
        ]
    }
}
