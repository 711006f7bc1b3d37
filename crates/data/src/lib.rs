//! Turns files into pictures, labels and class names.
