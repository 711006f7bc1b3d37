//! Finding the arrays among a pickle's objects, and naming each by its path: `train/0`.

use std::collections::HashMap;
use std::sync::Arc;

use super::heap::{Heap, Object, Value, malformed};
use crate::array::{Array, Data, Element, Numbers};
use crate::error::Parsed;
use crate::{check_memory, limits};

/// A tuple of up to this many arrays is splits or roles, such as `(x_train, x_test)`; a longer one
/// is examples.
const MOST_ROLES: usize = 6;

pub(super) fn arrays(heap: &Heap, root: Value) -> Parsed<Vec<Array>> {
    let mut collector = Collector { heap, shapes: HashMap::new(), arrays: Vec::new(), visited: 0 };
    collector.visit(root, "", 0)?;
    Ok(collector.arrays)
}

/// An array of Python objects: text labels from pandas, or one dict saved by `numpy.save`.
pub(super) fn object_array(heap: &Heap, shape: Vec<usize>, items: &[Value]) -> Parsed<Object> {
    let is_scalar = |item: &Value| matches!(item, Value::Number(_)) || heap.text(*item).is_some();
    if !items.iter().all(is_scalar) || items.is_empty() {
        return match shape.len() {
            0 | 1 => Ok(Object::List(items.to_vec())),
            _ => Err(Element::unsupported("object")),
        };
    }
    let data = stack(heap, items, items.len())?.checked(shape.iter().product())?;
    Ok(Object::Array { shape, data: Arc::new(data) })
}

struct Collector<'a> {
    heap: &'a Heap,
    /// Each list's shape, so that one that appears many times is measured once.
    shapes: HashMap<usize, Option<Vec<usize>>>,
    arrays: Vec<Array>,
    visited: usize,
}

impl Collector<'_> {
    fn visit(&mut self, value: Value, path: &str, depth: usize) -> Parsed<()> {
        let heap = self.heap;
        let within = |step: &str| {
            if path.is_empty() { step.to_owned() } else { format!("{path}/{step:.100}") }
        };
        if matches!(
            heap.get(value),
            Some(Object::Array { .. } | Object::Dict(_) | Object::List(_) | Object::Tuple(_))
        ) {
            self.visited += 1;
            limits::check_container(depth, self.visited)?;
        }
        match heap.get(value) {
            Some(Object::Array { shape, data }) => {
                let (data, is_text) = (data.clone(), matches!(**data, Data::Texts(_)));
                self.arrays.push(Array::lazy(path, shape.clone(), is_text, || {
                    Ok(Arc::unwrap_or_clone(data))
                }));
            }
            Some(Object::Dict(items)) => {
                for &[key, item] in items.as_chunks().0 {
                    let key = match key {
                        Value::Number(number) => number.to_string(),
                        key => heap.text(key).unwrap_or("?").chars().take(100).collect(),
                    };
                    self.visit(item, &within(&key), depth + 1)?;
                }
            }
            Some(sequence @ (Object::List(items) | Object::Tuple(items))) => {
                let is_examples = items.len() > MOST_ROLES
                    || matches!(sequence, Object::List(_))
                    || items.iter().all(|&item| self.is_scalar(item));
                if is_examples && self.add_stacked(items, path)? {
                    return Ok(());
                }
                if let Some([first, second]) = self.columns_of_pairs(items) {
                    self.add_stacked(&first, &within("0"))?;
                    self.add_stacked(&second, &within("1"))?;
                    return Ok(());
                }
                for (place, &item) in items.iter().enumerate() {
                    self.visit(item, &within(&place.to_string()), depth + 1)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn is_scalar(&self, value: Value) -> bool {
        matches!(value, Value::Number(_))
            || matches!(self.heap.get(value), Some(Object::Text(_) | Object::Bytes(_)))
    }

    /// Unzips `[(picture, label), ...]`.
    fn columns_of_pairs(&mut self, items: &[Value]) -> Option<[Vec<Value>; 2]> {
        let pairs = items.iter().map(|&item| <[Value; 2]>::try_from(self.heap.items(item)?).ok());
        let pairs: Vec<[Value; 2]> = pairs.collect::<Option<_>>()?;
        let columns = [0, 1].map(|side| pairs.iter().map(|pair| pair[side]).collect::<Vec<_>>());
        // Up to three pairs of arrays are splits.
        let is_examples = pairs.len() > 3 || pairs.iter().all(|pair| self.is_scalar(pair[1]));
        (is_examples && columns.iter().all(|column| self.stacked_shape(column, 0).is_some()))
            .then_some(columns)
    }

    /// Adds `items` as one array if they all have one shape, and says whether they had.
    fn add_stacked(&mut self, items: &[Value], path: &str) -> Parsed<bool> {
        let Some(shape) = self.stacked_shape(items, 0) else {
            return Ok(false);
        };
        let count = limits::element_count(&shape, 1)?;
        check_memory(count as u64, "its lists")?;
        let data = stack(self.heap, if count == 0 { &[] } else { items }, count)?;
        self.arrays.push(Array::new(path, shape, data));
        Ok(true)
    }

    fn stacked_shape(&mut self, items: &[Value], depth: usize) -> Option<Vec<usize>> {
        let mut shapes = items.iter().map(|&item| self.shape(item, depth + 1));
        let first = shapes.next().unwrap_or(Some(Vec::new()))?;
        shapes
            .all(|shape| shape.as_ref() == Some(&first))
            .then(|| [vec![items.len()], first].concat())
    }

    fn shape(&mut self, value: Value, depth: usize) -> Option<Vec<usize>> {
        let heap = self.heap;
        match (value, heap.get(value)) {
            _ if self.is_scalar(value) => Some(Vec::new()),
            (_, Some(Object::Array { shape, .. })) => Some(shape.clone()),
            (Value::Object(index), Some(Object::List(items) | Object::Tuple(items)))
                if depth < limits::DIMENSIONS =>
            {
                if !self.shapes.contains_key(&index) {
                    let shape = self.stacked_shape(items, depth);
                    self.shapes.insert(index, shape);
                }
                self.shapes[&index].clone().filter(|shape| shape.len() < limits::DIMENSIONS)
            }
            _ => None,
        }
    }
}

/// All the elements of `items`, which have one shape and `expected` elements together.
fn stack(heap: &Heap, items: &[Value], expected: usize) -> Parsed<Data> {
    let mut stacked: Option<Data> = None;
    let mut add = |more: &Data| {
        let empty = || match more {
            Data::Numbers(_) => Data::Numbers(Numbers::default()),
            Data::Texts(_) => Data::Texts(Vec::new()),
        };
        stacked.get_or_insert_with(empty).append(more, expected)
    };
    let number = |item: &Value| {
        if let Value::Number(number) = item { Some(*number as f32) } else { None }
    };
    if let Some(block) = items.iter().map(number).collect::<Option<Vec<f32>>>() {
        return Numbers::of(&block).map(Data::Numbers);
    }
    for &item in items {
        match (item, heap.get(item)) {
            (Value::Number(number), _) => add(&Data::Texts(vec![number.to_string()]))?,
            (_, Some(Object::Text(text))) => add(&Data::Texts(vec![text.clone()]))?,
            (_, Some(Object::Bytes(bytes))) => add(&Data::Texts(vec![bytes_as_text(bytes)]))?,
            (_, Some(Object::Array { data, .. })) => add(data)?,
            (_, Some(Object::List(items) | Object::Tuple(items))) => add(&stack(heap, items, 0)?)?,
            _ => return Err(malformed()),
        }
    }
    stacked.ok_or_else(malformed)
}

/// Python 2's strings have no known encoding. Escaping keeps different ones different.
fn bytes_as_text(bytes: &[u8]) -> String {
    Element::utf8(bytes).unwrap_or_else(|_| bytes.escape_ascii().to_string())
}
