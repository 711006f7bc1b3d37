//! Pictures that are stored column by column, which no array's shape shows.

/// Why a file's pictures are taken to be stored so.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Transposed {
    /// MATLAB keeps arrays first index fastest, so HDF5 shows their axes in reverse.
    Matlab,
    /// EMNIST's IDX files, and the tables made from them, kept MATLAB's order.
    Emnist,
}

impl Transposed {
    /// What the user should know, where the file itself does not settle the order.
    pub fn remark(self, is_flat: bool) -> Option<&'static str> {
        match self {
            Self::Matlab => is_flat.then_some(
                "each flat picture is read column by column, as MATLAB's reshape does; if it was flattened row by row, save it as height x width x n",
            ),
            Self::Emnist => Some(
                "EMNIST stores its pictures transposed, so they are turned upright; if these already are, take \"emnist\" out of the files' names",
            ),
        }
    }
}
