//! The pickle stack machine. Instructions have the names that Python's `pickletools` gives them.

use std::io::{BufRead, Read};
use std::sync::Arc;

use super::calls::{self};
use super::function::Function;
use super::heap::{Heap, Object, Value, extend, malformed};
use crate::array::{Element, read_bytes};
use crate::error::{Parsed, refuse};
use crate::formats::stream::read_array;
use crate::limits;

mod op {
    pub const PROTO: u8 = 0x80;
    pub const FRAME: u8 = 0x95;
    pub const STOP: u8 = b'.';
    pub const MARK: u8 = b'(';
    pub const POP: u8 = b'0';
    pub const POP_MARK: u8 = b'1';
    pub const NONE: u8 = b'N';
    pub const NEWTRUE: u8 = 0x88;
    pub const NEWFALSE: u8 = 0x89;
    pub const INT: u8 = b'I';
    pub const BININT: u8 = b'J';
    pub const BININT1: u8 = b'K';
    pub const BININT2: u8 = b'M';
    pub const LONG1: u8 = 0x8a;
    pub const BINFLOAT: u8 = b'G';
    pub const SHORT_BINSTRING: u8 = b'U';
    pub const BINSTRING: u8 = b'T';
    pub const SHORT_BINBYTES: u8 = b'C';
    pub const BINBYTES: u8 = b'B';
    pub const BINBYTES8: u8 = 0x8e;
    pub const BYTEARRAY8: u8 = 0x96;
    pub const NEXT_BUFFER: u8 = 0x97;
    pub const READONLY_BUFFER: u8 = 0x98;
    pub const SHORT_BINUNICODE: u8 = 0x8c;
    pub const BINUNICODE: u8 = b'X';
    pub const BINUNICODE8: u8 = 0x8d;
    pub const EMPTY_TUPLE: u8 = b')';
    pub const TUPLE: u8 = b't';
    pub const TUPLE1: u8 = 0x85;
    pub const TUPLE3: u8 = 0x87;
    pub const EMPTY_LIST: u8 = b']';
    pub const APPEND: u8 = b'a';
    pub const APPENDS: u8 = b'e';
    pub const EMPTY_DICT: u8 = b'}';
    pub const SETITEM: u8 = b's';
    pub const SETITEMS: u8 = b'u';
    pub const EMPTY_SET: u8 = 0x8f;
    pub const ADDITEMS: u8 = 0x90;
    pub const BINPUT: u8 = b'q';
    pub const LONG_BINPUT: u8 = b'r';
    pub const MEMOIZE: u8 = 0x94;
    pub const BINGET: u8 = b'h';
    pub const LONG_BINGET: u8 = b'j';
    pub const GLOBAL: u8 = b'c';
    pub const STACK_GLOBAL: u8 = 0x93;
    pub const REDUCE: u8 = b'R';
    pub const NEWOBJ: u8 = 0x81;
    pub const BUILD: u8 = b'b';
}

/// Runs one pickle, up to its `STOP`, and returns what it built.
pub(super) fn run(stream: &mut dyn BufRead, heap: &mut Heap) -> Parsed<Value> {
    let mut machine =
        Machine { stream, heap, stack: Vec::new(), marks: Vec::new(), memo: Vec::new() };
    loop {
        match read_array(machine.stream)? {
            [op::STOP] => return machine.pop(),
            [instruction] => {
                if let Some(value) = machine.step(instruction)? {
                    extend(&mut machine.stack, [value].into_iter())?;
                }
            }
        }
    }
}

struct Machine<'a> {
    stream: &'a mut dyn BufRead,
    heap: &'a mut Heap,
    stack: Vec<Value>,
    /// The stack's height at each open `MARK`.
    marks: Vec<usize>,
    memo: Vec<Value>,
}

impl Machine<'_> {
    /// Carries out one instruction, and returns the value that it pushes, if any.
    fn step(&mut self, instruction: u8) -> Parsed<Option<Value>> {
        let object = match instruction {
            op::SHORT_BINSTRING | op::SHORT_BINBYTES => self.bytes::<1>()?,
            op::BINSTRING | op::BINBYTES => self.bytes::<4>()?,
            op::BINBYTES8 | op::BYTEARRAY8 => self.bytes::<8>()?,
            op::SHORT_BINUNICODE => self.text::<1>()?,
            op::BINUNICODE => self.text::<4>()?,
            op::BINUNICODE8 => self.text::<8>()?,
            op::EMPTY_TUPLE => Object::Tuple(Vec::new()),
            op::TUPLE1..=op::TUPLE3 => {
                Object::Tuple(self.pop_several(usize::from(instruction - op::TUPLE1) + 1)?)
            }
            op::TUPLE => Object::Tuple(self.pop_to_mark()?),
            op::EMPTY_LIST | op::EMPTY_SET => Object::List(Vec::new()),
            op::EMPTY_DICT => Object::Dict(Vec::new()),
            op::GLOBAL => Object::Function(Function::named(&self.line()?, &self.line()?)?),
            op::STACK_GLOBAL => {
                let (name, module) = (self.pop()?, self.pop()?);
                let (module, name) =
                    self.heap.text(module).zip(self.heap.text(name)).ok_or_else(malformed)?;
                Object::Function(Function::named(module, name)?)
            }
            op::REDUCE | op::NEWOBJ => {
                let (arguments, function) = (self.pop()?, self.pop()?);
                return calls::call(self.heap, function, arguments).map(Some);
            }
            _ => return self.plain_value(instruction),
        };
        self.heap.add(object).map(Some)
    }

    fn plain_value(&mut self, instruction: u8) -> Parsed<Option<Value>> {
        Ok(Some(match instruction {
            op::NONE => Value::None,
            op::NEWFALSE => Value::Number(0.0),
            op::NEWTRUE => Value::Number(1.0),
            op::BININT1 => Value::Number(self.unsigned::<1>()? as f64),
            op::BININT2 => Value::Number(self.unsigned::<2>()? as f64),
            op::BININT => Value::Number(i32::from_le_bytes(read_array(self.stream)?).into()),
            op::BINFLOAT => Value::Number(f64::from_be_bytes(read_array(self.stream)?)),
            op::INT => Value::Number(self.line()?.parse().map_err(|_| malformed())?),
            op::LONG1 => {
                let length = self.unsigned::<1>()?;
                let bytes = read_bytes(&mut *self.stream, length)?;
                // Two's complement, least significant byte first.
                let (top, rest) = bytes.split_last().unwrap_or((&0, &[]));
                Value::Number(
                    rest.iter()
                        .rev()
                        .fold(f64::from(*top as i8), |high, &low| high * 256.0 + f64::from(low)),
                )
            }
            op::BINGET => self.recall::<1>()?,
            op::LONG_BINGET => self.recall::<4>()?,
            _ => return self.act(instruction).map(|()| None),
        }))
    }

    /// The instructions that push nothing.
    fn act(&mut self, instruction: u8) -> Parsed<()> {
        match instruction {
            op::PROTO => self.unsigned::<1>().map(drop),
            op::FRAME => self.unsigned::<8>().map(drop),
            op::READONLY_BUFFER => Ok(()),
            op::MARK => extend(&mut self.marks, [self.stack.len()].into_iter()),
            op::POP => self.pop().map(drop),
            op::POP_MARK => self.pop_to_mark().map(drop),
            op::APPEND => self.pop_several(1).and_then(|items| self.add_to_top(items)),
            op::SETITEM => self.pop_several(2).and_then(|items| self.add_to_top(items)),
            op::APPENDS | op::SETITEMS | op::ADDITEMS => {
                self.pop_to_mark().and_then(|items| self.add_to_top(items))
            }
            op::BINPUT => self.unsigned::<1>().and_then(|slot| self.remember(slot)),
            op::LONG_BINPUT => self.unsigned::<4>().and_then(|slot| self.remember(slot)),
            op::MEMOIZE => self.remember(self.memo.len()),
            op::BUILD => {
                let (state, target) = (self.pop()?, self.top()?);
                calls::set_state(self.heap, target, state)
            }
            op::NEXT_BUFFER => {
                refuse!("keeps its arrays outside the pickle; save it without buffer_callback")
            }
            _ => refuse!(
                "is damaged, or uses the pickle instruction {instruction:#04x}, which arrays do not need; save the arrays with numpy.savez"
            ),
        }
    }

    fn unsigned<const BYTES: usize>(&mut self) -> Parsed<usize> {
        let mut wide = [0; 8];
        wide[..BYTES].copy_from_slice(&read_array::<BYTES>(self.stream)?);
        Ok(limits::length(u64::from_le_bytes(wide)))
    }

    fn line(&mut self) -> Parsed<String> {
        let mut line = String::new();
        (&mut *self.stream).take(256).read_line(&mut line)?;
        line.strip_suffix('\n').map(String::from).ok_or_else(malformed)
    }

    fn text<const BYTES: usize>(&mut self) -> Parsed<Object> {
        let length = self.unsigned::<BYTES>()?;
        String::from_utf8(read_bytes(&mut *self.stream, length)?)
            .map(Object::Text)
            .map_err(|_| malformed())
    }

    fn bytes<const BYTES: usize>(&mut self) -> Parsed<Object> {
        let length = self.unsigned::<BYTES>()?;
        Ok(match self.awaited_element() {
            // Python shares short strings between arrays, so only long ones are converted here.
            Some(element) if BYTES > 1 && length.is_multiple_of(element.bytes) => Object::Elements(
                element,
                Arc::new(element.read(&[length / element.bytes], &mut *self.stream)?),
            ),
            _ => Object::Bytes(read_bytes(&mut *self.stream, length)?),
        })
    }

    /// An array's state is `(version, shape, dtype, is_fortran, bytes)`. When all but the last are
    /// on the stack, the bytes can be converted as they come and never lie in memory whole.
    fn awaited_element(&self) -> Option<Element> {
        match self.stack[..] {
            [.., array, _, _, dtype, Value::Number(_)]
                if matches!(self.heap.get(array), Some(Object::EmptyArray)) =>
            {
                Element::from_numpy(self.heap.dtype(dtype)?).ok()
            }
            _ => None,
        }
    }

    fn top(&self) -> Parsed<Value> {
        self.stack.last().copied().ok_or_else(malformed)
    }

    fn pop(&mut self) -> Parsed<Value> {
        self.stack.pop().ok_or_else(malformed)
    }

    fn pop_several(&mut self, count: usize) -> Parsed<Vec<Value>> {
        let height = self.stack.len().checked_sub(count).ok_or_else(malformed)?;
        Ok(self.stack.drain(height..).collect())
    }

    fn pop_to_mark(&mut self) -> Parsed<Vec<Value>> {
        let count = self.marks.pop().and_then(|height| self.stack.len().checked_sub(height));
        self.pop_several(count.ok_or_else(malformed)?)
    }

    fn add_to_top(&mut self, more: Vec<Value>) -> Parsed<()> {
        match self.heap.get_mut(self.top()?)? {
            Object::List(items) | Object::Dict(items) => extend(items, more.into_iter()),
            _ => Err(malformed()),
        }
    }

    fn remember(&mut self, slot: usize) -> Parsed<()> {
        let top = self.top()?;
        // Python fills the slots in order, from 0 or from 1.
        match slot.checked_sub(self.memo.len()) {
            None => self.memo[slot] = top,
            Some(gap @ ..=255) => extend(&mut self.memo, std::iter::repeat_n(top, gap + 1))?,
            Some(_) => return Err(malformed()),
        }
        Ok(())
    }

    fn recall<const BYTES: usize>(&mut self) -> Parsed<Value> {
        let slot = self.unsigned::<BYTES>()?;
        self.memo.get(slot).copied().ok_or_else(malformed)
    }
}
