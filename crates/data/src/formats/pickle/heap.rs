//! The objects that a pickle builds.
//!
//! They refer to each other by index, so that sharing, cycles and deep nesting cost nothing to
//! build or to drop.

use std::sync::Arc;

use super::function::Function;
use crate::array::{Data, Element};
use crate::error::{Flaw, Parsed};
use purr_pictures::memory::reserve;

#[derive(Clone, Copy)]
pub(super) enum Value {
    None,
    /// An integer, a float or a boolean.
    Number(f64),
    Object(usize),
}

pub(super) enum Object {
    /// Also Python 2's `str`.
    Bytes(Vec<u8>),
    Text(String),
    Tuple(Vec<Value>),
    List(Vec<Value>),
    /// Keys and values in turn.
    Dict(Vec<Value>),
    Function(Function),
    /// A NumPy type code, such as `<f4`.
    Dtype(String),
    /// An array's bytes, converted while they were read.
    Elements(Element, Arc<Data>),
    Array {
        shape: Vec<usize>,
        data: Arc<Data>,
    },
    /// An array that waits for its state.
    EmptyArray,
}

#[derive(Default)]
pub(super) struct Heap {
    objects: Vec<Object>,
}

pub(super) fn malformed() -> Flaw {
    Flaw::damaged("its pickle instructions make no sense")
}

/// Appends within the memory that there is.
pub(super) fn extend<T>(items: &mut Vec<T>, more: impl ExactSizeIterator<Item = T>) -> Parsed<()> {
    reserve(items, more.len(), "its Python objects")?;
    items.extend(more);
    Ok(())
}

impl Heap {
    pub fn add(&mut self, object: Object) -> Parsed<Value> {
        extend(&mut self.objects, [object].into_iter())?;
        Ok(Value::Object(self.objects.len() - 1))
    }

    pub fn get(&self, value: Value) -> Option<&Object> {
        match value {
            Value::Object(index) => self.objects.get(index),
            _ => None,
        }
    }

    pub fn get_mut(&mut self, value: Value) -> Parsed<&mut Object> {
        match value {
            Value::Object(index) => Ok(&mut self.objects[index]),
            _ => Err(malformed()),
        }
    }

    /// The items of a tuple or a list.
    pub fn items(&self, value: Value) -> Option<&[Value]> {
        match self.get(value)? {
            Object::Tuple(items) | Object::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn text(&self, value: Value) -> Option<&str> {
        match self.get(value)? {
            Object::Text(text) => Some(text),
            Object::Bytes(bytes) => str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    pub fn shape(&self, value: Value) -> Option<Vec<usize>> {
        let side = |side: &Value| match *side {
            Value::Number(side) if side >= 0.0 => Some(side as usize),
            _ => None,
        };
        self.items(value)?.iter().map(side).collect()
    }

    pub fn dtype(&self, value: Value) -> Option<&str> {
        match self.get(value)? {
            Object::Dtype(code) => Some(code),
            _ => None,
        }
    }
}
