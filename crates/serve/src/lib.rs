//! The try-it page and its HTTP server.
