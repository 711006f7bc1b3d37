//! Tests of `purr-data` through its public interface, in one binary so that they link once.

mod archives;
mod connections;
mod containers;
mod digits;
mod fetching;
mod folders;
mod label_tables;
mod limits;
mod mistakes;
mod orders;
mod pictures;
mod properties;
mod server;
mod support;
mod table_properties;
mod tables;
mod tags;
