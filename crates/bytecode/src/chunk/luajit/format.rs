//! Reads one function of a LuaJIT chunk. Counts are written least significant group first, seven bits a byte.
//!
//! | Part | Contents |
//! |---|---|
//! | Head | Bytes for the flags and the numbers of parameters, slots and upvalues; the counts of objects, numbers and instructions; unless stripped, the size of the debug information and, if there is any, the first line and the span |
//! | Instructions, upvalues | Four bytes each, and two |
//! | Objects | From the last to the first: strings, C data, templates of tables, and children, which are only a tag |
//! | Numbers | 33 bits, of which the lowest says that this is a double, whose upper half follows |
//! | Debug information | Each instruction's line, in as few bytes as the span allows; the names of upvalues; the locals |

use super::steps::{self, Input, Step};
use super::{Flags, Translated};
use crate::number::{Number, doubles};
use crate::{Constant, GENERIC_LOOP_STATE, LocalVariable, NUMERIC_LOOP_STATE, Prototype, UpvalueDescriptor};
use foldhash::HashMap;

pub struct Function<'a> {
    /// All but its code, constants, children, locals and lines.
    pub prototype: Prototype,
    pub depth: usize,
    pub slots: usize,
    pub steps: Vec<Step>,
    /// For each step, unless stripped.
    pub lines: Vec<u32>,
    /// Their ranges are of steps.
    pub locals: Vec<LocalVariable>,
    pub pool: Pool<'a>,
    pub numbers: Vec<StoredNumber>,
    pub objects: Vec<Object>,
    pub children: Vec<Prototype>,
    pub templates: Vec<Template>,
    /// Whether its generic loops do without a fourth register.
    pub is_frugal: bool,
}

#[derive(Clone, Copy)]
pub enum Object {
    Constant(Input),
    Child(usize),
    Template(usize),
    Taken,
}

#[derive(Default)]
pub struct Template {
    /// From the key 0 on.
    pub array: Vec<Input>,
    pub fields: Vec<(Input, Input)>,
}

#[derive(Clone, Copy)]
pub enum StoredNumber {
    Integer(i32),
    Double(u64),
}

impl StoredNumber {
    /// The first key of an open list is stored in the lower half of a double.
    pub fn low_word(self) -> Option<usize> {
        if let StoredNumber::Double(bits) = self { Some(bits as u32 as usize) } else { None }
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    Primitive(usize),
    Integer(i64),
    Double(u64),
    String(&'a [u8]),
}

/// Every constant that the function has, once each. Only those that instructions need go into the prototype.
#[derive(Default)]
pub struct Pool<'a> {
    pub constants: Vec<Constant>,
    known: HashMap<Key<'a>, Input>,
}

impl<'a> Pool<'a> {
    pub fn get(&self, input: Input) -> Option<&Constant> {
        if let Input::Constant(index) = input { self.constants.get(index as usize) } else { None }
    }

    fn reserve(&mut self, count: usize) {
        self.constants.reserve(count);
        self.known.reserve(count);
    }

    fn add(&mut self, constant: Constant) -> Input {
        self.constants.push(constant);
        Input::Constant(self.constants.len() as u32 - 1)
    }

    fn share(&mut self, key: Key<'a>, make: impl FnOnce() -> Constant) -> Input {
        *self.known.entry(key).or_insert_with(|| {
            self.constants.push(make());
            Input::Constant(self.constants.len() as u32 - 1)
        })
    }

    /// Nil, false and true are 0, 1 and 2.
    pub fn primitive(&mut self, number: usize) -> Input {
        self.share(Key::Primitive(number), || if number == 0 { Constant::Nil } else { Constant::Boolean(number == 2) })
    }

    pub fn integer(&mut self, value: i64) -> Input {
        self.share(Key::Integer(value), || Constant::Integer(value))
    }

    pub fn number(&mut self, number: StoredNumber) -> Input {
        match number {
            StoredNumber::Integer(value) => self.integer(value.into()),
            StoredNumber::Double(bits) => match doubles::narrowest(f64::from_bits(bits)) {
                Number::Integer(value) => self.integer(value),
                Number::Float(value) => self.share(Key::Double(bits), || Constant::Float(value)),
            },
        }
    }

    fn string(&mut self, bytes: &'a [u8]) -> Input {
        self.share(Key::String(bytes), || Constant::String(bytes.into()))
    }
}

struct Cursor<'a> {
    rest: &'a [u8],
    flags: Flags,
}

/// The tags of objects and of the entries of templates from this on are for strings, and add their lengths to it.
const STRING: usize = 5;

impl<'a> Cursor<'a> {
    fn bytes(&mut self, length: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..length)
    }

    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    /// An integer of up to four bytes, in the chunk's byte order.
    fn fixed(&mut self, length: usize) -> Option<u32> {
        let (bytes, append) = (self.bytes(length)?.iter(), |value, &byte| value << 8 | u32::from(byte));
        Some(if self.flags.is_big_endian() { bytes.fold(0, append) } else { bytes.rfold(0, append) })
    }

    /// Up to 35 bits.
    fn long_count(&mut self) -> Option<u64> {
        let length = self.rest.iter().take(5).position(|byte| byte & 0x80 == 0)? + 1;
        Some(self.bytes(length)?.iter().rfold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
    }

    fn word(&mut self) -> Option<u32> {
        self.long_count()?.try_into().ok()
    }

    fn count(&mut self) -> Option<usize> {
        self.word().map(|word| word as usize)
    }

    fn two_words(&mut self) -> Option<u64> {
        Some(u64::from(self.word()?) | u64::from(self.word()?) << 32)
    }

    fn name(&mut self) -> Option<&'a [u8]> {
        let name = self.bytes(memchr::memchr(0, self.rest)?);
        self.byte().and(name)
    }

    /// Each item takes at least a byte, so nothing is allocated on the word of the count.
    fn list<T>(&mut self, count: usize, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..count).map(|_| item(self)).collect()
    }

    fn number(&mut self) -> Option<StoredNumber> {
        let first = self.long_count()?;
        let low = u32::try_from(first >> 1).ok()?;
        if first & 1 == 0 {
            return Some(StoredNumber::Integer(low as i32));
        }
        Some(StoredNumber::Double(u64::from(low) | u64::from(self.word()?) << 32))
    }

    fn entry(&mut self, pool: &mut Pool<'a>) -> Option<Input> {
        Some(match self.count()? {
            tag @ 0..=2 => pool.primitive(tag),
            3 => pool.number(StoredNumber::Integer(self.word()? as i32)),
            4 => pool.number(StoredNumber::Double(self.two_words()?)),
            tag => pool.string(self.bytes(tag - STRING)?),
        })
    }

    fn object(&mut self, function: &mut Function<'a>, waiting: &mut Vec<Translated>) -> Option<Object> {
        let pool = &mut function.pool;
        Some(Object::Constant(match self.count()? {
            0 => {
                let Translated { prototype, depth } = waiting.pop()?;
                function.depth = function.depth.max(depth + 1);
                function.children.push(prototype);
                return Some(Object::Child(function.children.len() - 1));
            }
            1 => {
                let (array, fields) = (self.count()?, self.count()?);
                let array = self.list(array, |cursor| cursor.entry(pool))?;
                let fields = self.list(fields, |cursor| Some((cursor.entry(pool)?, cursor.entry(pool)?)))?;
                function.templates.push(Template { array, fields });
                return Some(Object::Template(function.templates.len() - 1));
            }
            2 => pool.add(Constant::Signed(self.two_words()? as i64)),
            3 => pool.add(Constant::Unsigned(self.two_words()?)),
            4 => match (self.two_words()?, self.two_words()?) {
                (0, imaginary) => pool.add(Constant::Imaginary(f64::from_bits(imaginary))),
                _ => return None,
            },
            tag => pool.string(self.bytes(tag - STRING)?),
        }))
    }

    fn debug_information(&mut self, function: &mut Function, span: u32) -> Option<()> {
        let (first, width) = (function.prototype.line_defined, [1, 2, 4, 4][(span | 1).ilog2() as usize / 8]);
        function.lines = self.list(function.steps.len(), |cursor| line_after(first, cursor.fixed(width)?))?;
        for upvalue in &mut function.prototype.upvalues[1..] {
            upvalue.name = Some(self.name()?.into());
        }
        function.prototype.upvalues[0].name = Some(function.prototype.dialect.environment_name().as_bytes().into());
        let mut start = 0u32;
        loop {
            // The hidden variables of loops have numbers for names.
            let name = match usize::from(*self.rest.first()?) {
                0 => return Some(()),
                number @ 1..=3 => self.byte().map(|_| NUMERIC_LOOP_STATE[number - 1].as_bytes())?,
                number @ 4..=6 => self.byte().map(|_| GENERIC_LOOP_STATE[number - 4].as_bytes())?,
                _ => self.name()?,
            };
            start = start.checked_add(self.word()?)?;
            let range = [start, start.checked_add(self.word()?)?];
            let [start_pc, end_pc] = range.map(|pc| pc.saturating_sub(1).min(function.steps.len() as u32));
            function.locals.push(LocalVariable { name: name.into(), start_pc, end_pc });
        }
    }
}

fn line_after(first: u32, distance: u32) -> Option<u32> {
    first.checked_add(distance).filter(|&line| i32::try_from(line).is_ok())
}

fn upvalue(stored: u32) -> Option<UpvalueDescriptor> {
    const IN_STACK: u32 = 0x8000;
    let (in_stack, index) = (stored & IN_STACK != 0, stored as u8);
    Some(UpvalueDescriptor { name: None, in_stack, index: index.checked_add(u8::from(!in_stack))?, kind: 0 })
}

pub fn read<'a>(
    bytes: &'a [u8],
    flags: Flags,
    mut prototype: Prototype,
    waiting: &mut Vec<Translated>,
) -> Option<Function<'a>> {
    const IS_VARARG: u8 = 2;
    let mut cursor = Cursor { rest: bytes, flags };
    let &[own_flags, parameter_count, slots, upvalues] = cursor.bytes(4)? else { return None };
    (prototype.is_vararg, prototype.parameter_count) = (own_flags & IS_VARARG != 0, parameter_count);
    let (objects, numbers, instructions) = (cursor.count()?, cursor.count()?, cursor.count()?);
    let debug_size = if flags.is_stripped() { 0 } else { cursor.count()? };
    let (first_line, span) = if debug_size == 0 { (0, 0) } else { (cursor.word()?, cursor.word()?) };
    (prototype.line_defined, prototype.last_line_defined) = (first_line, line_after(first_line, span)?);
    let code = cursor.list(instructions, |cursor| cursor.fixed(4))?;
    prototype.upvalues = vec![UpvalueDescriptor { name: None, in_stack: false, index: 0, kind: 0 }];
    prototype.upvalues.extend(cursor.list(upvalues.into(), |cursor| upvalue(cursor.fixed(2)?))?);
    let mut function = Function {
        prototype,
        depth: 0,
        slots: slots.into(),
        steps: Vec::with_capacity(code.len()),
        lines: Vec::new(),
        locals: Vec::new(),
        pool: Pool::default(),
        numbers: Vec::new(),
        objects: Vec::new(),
        children: Vec::new(),
        templates: Vec::new(),
        is_frugal: false,
    };
    // The counts are not trusted yet, but each of these takes a byte at least.
    function.pool.reserve(objects.saturating_add(numbers).min(cursor.rest.len()));
    function.objects = cursor.list(objects, |cursor| cursor.object(&mut function, waiting))?;
    function.objects.reverse();
    function.numbers = cursor.list(numbers, Cursor::number)?;
    for (pc, &word) in code.iter().enumerate() {
        let step = steps::decode(&mut function, word, pc)?;
        let (goes_on, other) = step.successors(pc);
        if goes_on && pc + 1 == code.len() || other.is_some_and(|target| target >= code.len()) {
            return None;
        }
        function.steps.push(step);
    }
    if cursor.rest.len() != debug_size {
        return None;
    }
    if debug_size > 0 {
        cursor.debug_information(&mut function, span)?;
    }
    Some(function)
}
