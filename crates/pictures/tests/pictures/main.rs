//! Picture files through the public interface. `make_pictures.py` writes the files that they read.

mod damage;
mod formats;
mod older_models;
mod refusals;
mod support;
mod survey;
