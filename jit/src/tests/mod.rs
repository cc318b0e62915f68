//! Tests of the pure analyses, on graphs that are built by hand.

mod counted;
mod fold;
mod verify;
