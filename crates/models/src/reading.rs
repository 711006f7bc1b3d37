//! Bringing values back from a device, which is also when a device reports failure.

use burn::tensor::{Device, Tensor, TensorData, Transaction};
use purr_kernels::{Fault, fault_on, is_gpu};

use crate::{Error, Result};

pub fn read_values<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f32>> {
    Ok(read_all(vec![tensor])?.remove(0))
}

/// For tensors on one device. A GPU is stopped just once for all of them.
pub fn read_all<const D: usize>(tensors: Vec<Tensor<D>>) -> Result<Vec<Vec<f32>>> {
    let Some(device) = tensors.first().map(Tensor::device).filter(is_gpu) else {
        return tensors
            .into_iter()
            .map(|tensor| tensor.try_into_vec_as().map_err(failure))
            .collect();
    };
    let read =
        tensors.into_iter().fold(Transaction::default(), Transaction::register).try_execute();
    Ok(unless_faulty(&device, read)?.iter().map(|data| data.iter().collect()).collect())
}

/// Waits for the device to finish, and says if anything went wrong on it.
pub fn check_device(device: &Device) -> Result<()> {
    unless_faulty(device, device.sync())
}

/// With its shape.
pub(crate) fn read_data<const D: usize>(tensor: Tensor<D>) -> Result<TensorData> {
    unless_faulty(&tensor.device(), tensor.try_into_data())
}

/// A lost device makes every later call on it wrong, so its own error says more than theirs.
fn unless_faulty<T>(device: &Device, outcome: std::result::Result<T, impl ToString>) -> Result<T> {
    match (fault_on(device), outcome) {
        (Some(Fault::OutOfMemory), _) => Err(Error::GpuMemory),
        (_, Err(cause)) => Err(failure(cause)),
        (Some(Fault::Other(cause)), _) => Err(Error::Device(cause)),
        (None, Ok(value)) => Ok(value),
    }
}

/// Without the backtrace that CubeCL puts after it.
fn failure(cause: impl ToString) -> Error {
    let cause = cause.to_string();
    let words =
        cause.split_whitespace().take_while(|word| !word.eq_ignore_ascii_case("backtrace:"));
    Error::Device(words.collect::<Vec<_>>().join(" "))
}
