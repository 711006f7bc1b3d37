//! Bringing values back from a device, which is also when a device reports failure.

use burn::tensor::{Device, Tensor, Transaction};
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
    report_fault(&device)?;
    Ok(read.map_err(failure)?.iter().map(|data| data.iter().collect()).collect())
}

/// Waits for the device to finish, and says if anything went wrong on it.
pub fn check_device(device: &Device) -> Result<()> {
    let finished = device.sync();
    report_fault(device)?;
    finished.map_err(failure)
}

fn report_fault(device: &Device) -> Result<()> {
    match fault_on(device) {
        None => Ok(()),
        Some(Fault::OutOfMemory) => Err(Error::GpuMemory),
        Some(Fault::Other(cause)) => Err(Error::Device(cause)),
    }
}

fn failure(cause: impl ToString) -> Error {
    Error::Device(cause.to_string())
}
