//! The few Python functions that pickled arrays name.

use crate::error::{Parsed, refuse};

#[derive(Clone, Copy)]
pub(super) enum Function {
    /// Makes an empty array, which is then given its state.
    Reconstruct,
    /// Makes a whole array, in protocol 5.
    FromBuffer,
    Scalar,
    Dtype,
    /// Makes bytes from Latin-1 text, which is how Python 3 writes them in protocol 2.
    Encode,
    Bytes,
    Dict,
}

impl Function {
    pub fn named(module: &str, name: &str) -> Parsed<Self> {
        // NumPy 2 moved `numpy.core` to `numpy._core`.
        Ok(match (module.replace("._core.", ".core.").as_str(), name) {
            ("numpy.core.multiarray", "_reconstruct") | ("numpy", "ndarray") => Self::Reconstruct,
            ("numpy.core.numeric", "_frombuffer") => Self::FromBuffer,
            ("numpy.core.multiarray", "scalar") => Self::Scalar,
            ("numpy", "dtype") => Self::Dtype,
            ("_codecs", "encode") => Self::Encode,
            ("builtins" | "__builtin__", "bytes" | "bytearray") => Self::Bytes,
            ("collections", "OrderedDict")
            | ("sklearn.utils" | "sklearn.utils._bunch", "Bunch") => Self::Dict,
            _ => refuse!(
                "is a pickle that asks to run {}.{}, and no code in a pickle is ever run; save plain NumPy arrays, such as with numpy.savez",
                module.escape_debug(),
                name.escape_debug()
            ),
        })
    }
}
