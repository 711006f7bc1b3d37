//! Picture files through the public interface. `make_fixtures.py` writes the files that they read.

mod damage;
mod formats;
mod older_models;
mod refusals;
mod support;
mod survey;
