//! Tuned tensor operations, as Burn backend extensions.
