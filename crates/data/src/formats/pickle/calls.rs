//! Imitations of the few Python functions that pickled arrays name.

use std::sync::Arc;

use super::collect;
use super::function::Function;
use super::heap::{Heap, Object, Value, malformed};
use crate::array::{Data, Element};
use crate::error::Parsed;
use crate::limits;

pub(super) fn call(heap: &mut Heap, function: Value, arguments: Value) -> Parsed<Value> {
    let (Some(&Object::Function(function)), Some(arguments)) =
        (heap.get(function), heap.items(arguments))
    else {
        return Err(malformed());
    };
    let text = |value: &Value| heap.text(*value).ok_or_else(malformed);
    let object = match (function, arguments) {
        (Function::Reconstruct, _) => Object::EmptyArray,
        (Function::Dtype, [code, ..]) => Object::Dtype(text(code)?.chars().take(16).collect()),
        (Function::Dict, []) => Object::Dict(Vec::new()),
        (Function::Bytes, []) => Object::Bytes(Vec::new()),
        (Function::Bytes, &[bytes]) => return Ok(bytes),
        (Function::Encode, &[latin1, _]) => Object::Bytes(encode_latin1(heap, latin1)?),
        (Function::Scalar, &[dtype, bytes]) => match &*elements(heap, dtype, bytes)? {
            Data::Numbers(numbers) if numbers.len() == 1 => {
                return Ok(Value::Number(numbers.get(0).into()));
            }
            Data::Texts(texts) => Object::Text(texts.concat()),
            Data::Numbers(_) => return Err(malformed()),
        },
        (Function::FromBuffer, &[bytes, dtype, shape, ref order @ ..]) => {
            let axes = match order {
                [order] if text(order)? == "F" => Axes::Fortran,
                [_] => Axes::C,
                [_, axes] => Axes::Permuted(heap.shape(*axes).ok_or_else(malformed)?),
                _ => return Err(malformed()),
            };
            array(heap, shape, dtype, bytes, axes)?
        }
        _ => return Err(malformed()),
    };
    heap.add(object)
}

/// Imitates `target.__setstate__(state)`.
pub(super) fn set_state(heap: &mut Heap, target: Value, state: Value) -> Parsed<()> {
    let built = match (heap.get(target), heap.items(state)) {
        (Some(Object::Dict(_)), _) => return Ok(()),
        (Some(Object::Dtype(code)), Some(&[_, byte_order, ..])) => {
            let byte_order = if heap.text(byte_order) == Some(">") { ">" } else { "<" };
            Object::Dtype(format!("{byte_order}{}", code.trim_start_matches(['<', '>'])))
        }
        (
            Some(Object::EmptyArray),
            Some(&[.., shape, dtype, Value::Number(is_fortran), contents]),
        ) => array(
            heap,
            shape,
            dtype,
            contents,
            if is_fortran == 0.0 { Axes::C } else { Axes::Fortran },
        )?,
        _ => return Err(malformed()),
    };
    *heap.get_mut(target)? = built;
    Ok(())
}

/// The order that an array's elements are stored in.
enum Axes {
    C,
    Fortran,
    /// The array is the stored one, transposed so.
    Permuted(Vec<usize>),
}

fn array(
    heap: &mut Heap,
    shape: Value,
    dtype: Value,
    contents: Value,
    axes: Axes,
) -> Parsed<Object> {
    let mut shape = heap.shape(shape).ok_or_else(malformed)?;
    let count = limits::element_count(&shape, 1)?;
    if let Some(items) = heap.items(contents) {
        return collect::object_array(heap, shape, items);
    }
    let mut data = elements(heap, dtype, contents)?;
    if data.len() != count {
        return Err(malformed());
    }
    match axes {
        Axes::C => {}
        Axes::Fortran => {
            data = Arc::new(Arc::unwrap_or_clone(data).reordered_from_fortran(&shape)?)
        }
        Axes::Permuted(axes) => {
            if axes.len() != shape.len() || !(0..shape.len()).all(|axis| axes.contains(&axis)) {
                return Err(malformed());
            }
            data = Arc::new(Arc::unwrap_or_clone(data).permuted(&shape, &axes)?);
            shape = axes.iter().map(|&axis| shape[axis]).collect();
        }
    }
    Ok(Object::Array { shape, data })
}

/// Python may use a short string again, but never a whole array's, so long ones are moved.
const LONGEST_SHARED: usize = 255;

fn take_if_long<T: Default + Clone + AsRef<[u8]>>(string: &mut T) -> T {
    if string.as_ref().len() > LONGEST_SHARED { std::mem::take(string) } else { string.clone() }
}

fn elements(heap: &mut Heap, dtype: Value, bytes: Value) -> Parsed<Arc<Data>> {
    let element = Element::from_numpy(heap.dtype(dtype).ok_or_else(malformed)?)?;
    match heap.get_mut(bytes)? {
        Object::Elements(converted_as, data) if *converted_as == element => Ok(data.clone()),
        Object::Bytes(bytes) => Ok(Arc::new(element.convert(take_if_long(bytes))?)),
        _ => Err(malformed()),
    }
}

fn encode_latin1(heap: &mut Heap, text: Value) -> Parsed<Vec<u8>> {
    let Object::Text(text) = heap.get_mut(text)? else {
        return Err(malformed());
    };
    // Each character is one byte of UTF-8 or two, so the text can be rewritten in place.
    let mut bytes = take_if_long(text).into_bytes();
    let (mut length, mut high_bits) = (0, 0);
    for index in 0..bytes.len() {
        let byte = bytes[index];
        let is_lead = byte >= 0xc0;
        bytes[length] = if byte < 0x80 { byte } else { high_bits | (byte & 0x3f) };
        length += usize::from(!is_lead);
        high_bits = byte << 6;
    }
    bytes.truncate(length);
    Ok(bytes)
}
