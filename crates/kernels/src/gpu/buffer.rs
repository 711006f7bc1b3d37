//! Values in a GPU's memory.

use std::any::{Any, TypeId};
use std::sync::{Arc, Mutex};

use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, DispatchDevice, TensorMetadata};
use burn::tensor::{Bytes, DType, Device, Int, Shape, Tensor};
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::tensor::CubeTensor;
use burn_cubecl::{Cube, CubeBackend, CubeDevice};
use cubecl::prelude::*;

use crate::bridge::{Storage, tensor_conversions};

/// Contiguous values of four bytes each, which share their memory with a tensor.
#[derive(Clone)]
pub struct Buffer(CubeTensor);

pub type BufferList = Arc<Mutex<Vec<Buffer>>>;

/// Whether `device` is a GPU whose tensors the kernels can reach.
///
/// They cannot in a program that turns on Burn's `fusion` feature, which then gets plain Burn.
pub fn is_reachable(device: &Device) -> bool {
    TypeId::of::<Cube>() == TypeId::of::<CubeBackend>() && cube_device(device).is_some()
}

pub fn cube_device(device: &Device) -> Option<CubeDevice> {
    match device.clone().without_autodiff().as_dispatch() {
        DispatchDevice::Cube(device) => Some(device.clone()),
        _ => None,
    }
}

/// The most bytes that one tensor can have, if `device` is a GPU.
pub fn largest(device: &Device) -> Option<u64> {
    // The kernels count bytes in 32 bits.
    cube_device(device)
        .map(|device| device.client().properties().memory.max_page_size.min(u32::MAX.into()))
}

/// Puts new values in the very memory of `tensor`, where a replayed step will find them.
pub fn overwrite<const D: usize>(tensor: &Tensor<D>, values: &[f32]) {
    Buffer::of(tensor).write(bytemuck::cast_slice(values));
}

/// Between two names of one type, which the compiler can know to be one only without `fusion`.
fn same_type<From: 'static, To: 'static>(value: From) -> To {
    let slot: &mut dyn Any = &mut Some(value);
    slot.downcast_mut().and_then(Option::take).expect("checked by is_reachable")
}

impl Storage for Buffer {
    type Backend = Cube;

    fn contiguous(tensor: FloatTensor<Cube>) -> Self {
        Self(into_contiguous(same_type(tensor)))
    }

    fn into_primitive(self) -> FloatTensor<Cube> {
        same_type(self.0)
    }

    tensor_conversions!();
}

impl Buffer {
    /// The last word is filled up with zeros.
    pub fn upload(bytes: &[u8], device: &Device) -> Self {
        let device = cube_device(device).expect("only a GPU has buffers");
        let (client, words) = (device.client(), bytemuck::pod_collect_to_vec::<_, u32>(bytes));
        let shape = [words.len()].into();
        let create = |words| client.create(Bytes::from_elems(words));
        // The pool makes all its pages as large as the largest thing in it.
        let handle = match bytes.len() > 32 << 20 {
            true => client.memory_dedicated_allocation(words, create),
            false => create(words),
        };
        Self(CubeTensor::new_contiguous(client, device, shape, handle, DType::F32))
    }

    pub fn of_words(words: &Tensor<1, Int>) -> Self {
        let primitive = words.clone().without_autodiff().try_into_primitive::<Cube>();
        Self(same_type(primitive.expect("a kernel's tensors are all on its backend")))
    }

    pub fn into_words(self) -> Tensor<1, Int> {
        Tensor::from_primitive::<Cube>(same_type(CubeTensor { dtype: DType::U32, ..self.0 }))
    }

    /// Floats of any value, on the same device.
    pub fn sibling(&self, shape: impl Into<Shape>) -> Self {
        let (client, shape) = (self.client().clone(), shape.into());
        let handle = client.empty(shape.num_elements() * size_of::<f32>());
        Self(CubeTensor::new_contiguous(client, self.0.device.clone(), shape, handle, DType::F32))
    }

    pub fn reshaped(self, shape: Shape) -> Self {
        let CubeTensor { client, device, handle, dtype, .. } = self.0;
        Self(CubeTensor::new_contiguous(client, device, shape, handle, dtype))
    }

    pub fn empty_like(&self) -> Self {
        self.sibling(self.shape())
    }

    /// After all that was launched before.
    pub fn write(&self, bytes: &[u8]) {
        assert_eq!(bytes.len(), self.len() * size_of::<f32>(), "the values do not fit");
        self.client().write(&self.0.handle, Bytes::from_bytes_vec(bytes.to_vec()));
    }

    pub fn is_shared(&self) -> bool {
        !self.0.can_mut()
    }

    pub fn client(&self) -> &Client {
        &self.0.client
    }

    pub fn shape(&self) -> Shape {
        self.0.shape()
    }

    pub fn len(&self) -> usize {
        self.0.meta.num_elements()
    }

    /// As a matrix whose columns are the last dimension.
    pub fn table(&self) -> [usize; 2] {
        let columns = *self.0.meta.shape().last().expect("a tensor has a dimension");
        [self.len() / columns, columns]
    }

    pub fn arg(&self) -> BufferArg {
        // SAFETY: the buffer is contiguous, so its memory holds this many values.
        unsafe { BufferArg::from_raw_parts(self.0.handle.clone(), self.len()) }
    }
}
