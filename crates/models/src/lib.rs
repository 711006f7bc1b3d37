//! Burn modules and the model file.
