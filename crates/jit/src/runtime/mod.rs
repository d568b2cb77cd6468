//! The functions that optimized code calls for work too large to do inline.
//!
//! None runs Lua code, collects, raises an error or fires a watchpoint. Where the operation needs any of that, the
//! helper declines before it has done anything, and the code exits so that the interpreter does it.

mod c_calls;
pub mod digits;
mod stores;
mod text;

use gibbous_bytecode::number::{self, ArithOp, Number, NumberText};
use gibbous_ffi::Ffi;
use gibbous_ffi::data::Place;
use gibbous_ffi::types::TypeId;
use gibbous_vm::Vm;
use gibbous_vm::cache::SitePtr;
use gibbous_vm::heap::{Gc, Header, class_of};
use gibbous_vm::object::{Closure, Prototype, StringBuffer, Upvalue};
use gibbous_vm::semantics::{Comparison, Event};
use gibbous_vm::slot::SlotPtr;
use gibbous_vm::string::{Str, same_bytes};
use gibbous_vm::table::Table;
use gibbous_vm::value::{Tag, Value};

use self::digits::Style;
use self::stores::{Spelling, store, store_integer};
use self::text::{room, substring, write_text};
use crate::ir::vocabulary::{In, PARTIAL, PURE, QUERY, changes};
use crate::ir::{Class, Effects};

pub use c_calls::finish_called_back;
pub use gibbous_vm::call::direct::DECLINED;

macro_rules! helpers {
    ($($(#[doc = $doc:literal])* $name:ident [$effects:expr] fn($vm:pat $(, $parameter:ident: $type:ty)*) -> $result:ident $body:block)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Helper {
            $($(#[doc = $doc])* $name,)*
            /// The direct entry of a host function, at this address.
            Host(usize),
            /// The entry of a function that searches a string.
            Search(usize),
        }

        impl Helper {
            pub fn address(self) -> usize {
                match self {
                    $(Helper::$name => {
                        // The name is what a profile shows.
                        #[allow(non_snake_case)]
                        extern "C" fn $name($vm: &mut Vm $(, $parameter: $type)*) -> $result $body
                        $name as *const () as usize
                    })*
                    Helper::Host(address) | Helper::Search(address) => address,
                }
            }

            pub fn effects(self) -> Effects {
                match self {
                    $(Helper::$name => $effects,)*
                    Helper::Host(_) => changes(In::C_MEMORY),
                    Helper::Search(_) => changes(In::STACK),
                }
            }

            pub fn class(self) -> Class {
                match self {
                    $(Helper::$name => if stringify!($result) == "f64" { Class::Float } else { Class::Word },)*
                    Helper::Host(_) | Helper::Search(_) => Class::Word,
                }
            }
        }
    };
}

fn object<T>(made: gibbous_vm::Result<Gc<T>>) -> u64 {
    made.map_or(DECLINED, |object| object.address() as u64)
}

fn status(is_done: bool) -> u64 {
    if is_done { 0 } else { DECLINED }
}

/// Returns a value's tag, and leaves its payload in the VM.
fn value(vm: &mut Vm, value: Option<Value>) -> u64 {
    let Some(value) = value else { return DECLINED };
    vm.optimized.helper_payload = value.payload;
    value.tag as u64
}

helpers! {
    Refill [changes(In::NONE)] fn(vm, class: usize) -> u64 {
        vm.heap.overdraw(class).expect("the reserve lasts from one poll to the next").as_ptr() as u64
    }
    Remember [changes(In::NONE)] fn(vm, object: Gc<Header>, target: Gc<Header>) -> u64 {
        vm.heap.remember(object, target);
        0
    }
    RequestCollection [changes(In::NONE)] fn(vm) -> u64 {
        vm.heap.spend(0);
        0
    }
    Border [changes(In::LENGTHS | In::ELEMENTS | In::REACH)] fn(vm, table: Gc<Table>) -> u64 {
        vm.raw_length(table) as u64
    }
    /// Gives a table a copy of its shared metatable.
    Unshare [changes(In::METATABLES)] fn(vm, table: Gc<Table>) -> u64 {
        let own = if table.shape.is_watched() { None } else { vm.own_metatable(table.into()) };
        own.filter(|own| !own.header.has(Table::SHARED)).map_or(DECLINED, |own| own.address() as u64)
    }
    HasHandler [QUERY] fn(vm, metatable: Gc<Table>, event: Event) -> u64 {
        u64::from(!vm.metamethod_of(Some(metatable), event).is_nil())
    }

    /// A table's own value for any key.
    RawGet [QUERY.writing(In::REACH)] fn(vm, table: Gc<Table>, tag: Tag, payload: u64) -> u64 {
        value(vm, Some(vm.raw_get(table, Value { tag, payload })))
    }
    /// The value that an object with no such key inherits.
    Inherit [QUERY.writing(In::REACH)] fn(vm, tag: Tag, payload: u64, key_tag: Tag, key: u64) -> u64 {
        value(vm, vm.inherit_without_calls(Value { tag, payload }, Value { tag: key_tag, payload: key }))
    }
    InheritName [QUERY] fn(vm, name: Gc<Str>, tag: Tag, payload: u64) -> u64 {
        let inherited = vm.inherit_name(Value { tag, payload }, name);
        value(vm, inherited)
    }
    /// A value's `__call` handler, if that is a Lua function.
    CallHandler [QUERY] fn(vm, tag: Tag, payload: u64) -> u64 {
        match vm.metamethod(Value { tag, payload }, Event::Call).as_closure() {
            Some(handler) if !tag.is_function() => handler.address() as u64,
            _ => DECLINED,
        }
    }
    Set [changes(In::TABLES | In::REACH)] fn(vm, table: Gc<Table>, key_tag: Tag, key: u64, tag: Tag, payload: u64) -> u64 {
        status(store(vm, table, Value { tag: key_tag, payload: key }, Value { tag, payload }, Spelling::Keyed))
    }
    RawSet [changes(In::TABLES | In::REACH)] fn(vm, table: Gc<Table>, key_tag: Tag, key: u64, tag: Tag, payload: u64) -> u64 {
        status(store(vm, table, Value { tag: key_tag, payload: key }, Value { tag, payload }, Spelling::Raw))
    }
    /// The same for an integer key that is likely to be new.
    SetInteger [changes(In::TABLES | In::REACH)] fn(vm, table: Gc<Table>, key: i64, tag: Tag, payload: u64) -> u64 {
        let new = Value { tag, payload };
        let is_plain = vm.metamethod_of(table.metatable, Event::NewIndex).is_nil();
        status(is_plain && vm.try_add_integer(table, key, new) || store_integer(vm, table, key, new))
    }
    SetField [changes(In::TABLES | In::REACH)] fn(vm, table: Gc<Table>, key: Gc<Str>, tag: Tag, payload: u64) -> u64 {
        status(store(vm, table, key.into(), Value { tag, payload }, Spelling::Named))
    }
    /// Gives the array part room for a key beyond its length, and gives the length to set.
    ExtendArray [changes(In::ARRAYS | In::ELEMENTS | In::ENTRIES | In::REACH)] fn(vm, table: Gc<Table>, key: i64) -> u64 {
        if table.may_have_beyond(key) && table.find(&vm.shapes, Value::integer(key)).is_some() || table.header.has(Table::READ_ONLY) {
            return DECLINED;
        }
        vm.tables().make_room_in_array(table, key).ok().flatten().map_or(DECLINED, u64::from)
    }
    /// Stores nil under a key that is in the array part, if it has a value there or nothing handles the store.
    ClearElement [changes(In::LENGTHS | In::ELEMENTS | In::REACH)] fn(vm, table: Gc<Table>, key: i64) -> u64 {
        let is_plain = !table.peek_integer(key).is_nil() || vm.metamethod_of(table.metatable, Event::NewIndex).is_nil();
        status(is_plain && vm.raw_set(table, Value::integer(key), Value::NIL).is_ok())
    }
    StartAppends [changes(In::ARRAYS)] fn(vm, table: Gc<Table>, index: usize, count: usize) -> u64 {
        vm.tables().start_appends(table, index, count) as u64
    }
    FinishAppends [changes(In::ARRAYS | In::REACH)] fn(vm, table: Gc<Table>, last: usize, count: usize) -> u64 {
        vm.tables().finish_appends(table, last, count);
        0
    }
    Reposition [changes(In::ELEMENTS)] fn(vm, table: Gc<Table>, from: usize, to: usize) -> u64 {
        vm.tables().reposition(table, from, to);
        0
    }
    PrepareToShorten [changes(In::BORDERS | In::REACH)] fn(vm, table: Gc<Table>) -> u64 {
        { table }.prepare_to_shorten(&vm.shapes);
        0
    }
    /// Makes a table that has had elements ready for a new field, whose value has this tag.
    AdmitField [changes(In::TABLES | In::REACH)] fn(vm, table: Gc<Table>, tag: Tag) -> u64 {
        status(tag == Tag::Nil || vm.tables().admit_field(table))
    }
    GrowSlots [changes(In::SHAPES)] fn(vm, table: Gc<Table>) -> u64 { status(vm.tables().grow_slots(table).is_ok()) }
    NewTable [changes(In::NONE)] fn(vm, site: SitePtr) -> u64 { object(vm.construct_table(site.as_constructor())) }
    NewSizedTable [QUERY] fn(vm, elements: usize, fields: usize) -> u64 {
        if elements.max(fields) > i32::MAX as usize { DECLINED } else { object(vm.new_table(elements, fields)) }
    }
    SetList [changes(In::TABLES | In::REACH)] fn(vm, table: Gc<Table>, stored: usize, first: SlotPtr, count: usize) -> u64 {
        status(vm.tables().set_list(table, stored, first, count).is_ok())
    }
    /// Puts the next key and value in two slots. Returns the position after them, or 0 at the end.
    Advance [changes(In::STACK)] fn(vm, table: Gc<Table>, position: usize, results: SlotPtr) -> u64 {
        let Some((key, value, position)) = vm.advance(table, position) else { return 0 };
        results.set(key);
        (results + 1).set(value);
        position as u64
    }
    PositionAfter [QUERY] fn(vm, table: Gc<Table>, tag: Tag, payload: u64) -> u64 {
        vm.position_after(table, Value { tag, payload }).map_or(DECLINED, |position| position as u64)
    }

    NewClosure [changes(In::NONE)] fn(vm, prototype: Gc<Prototype>, parent: Gc<Closure>, base: SlotPtr) -> u64 {
        object(vm.instantiate(prototype, parent, base))
    }
    Capture [changes(In::NONE)] fn(vm, variable: SlotPtr) -> u64 {
        let captured = vm.capture_with(vm.current, variable, |heap| heap.overdraw(class_of(size_of::<Upvalue>())));
        captured.expect("the reserve lasts from one poll to the next").address() as u64
    }
    CloseUpvalues [changes(In::VARIABLES)] fn(vm, level: SlotPtr) -> u64 {
        vm.close_upvalues(vm.current, level);
        0
    }
    MarkToClose [changes(In::NONE)] fn(vm, variable: SlotPtr) -> u64 {
        let is_closable = !variable.get().is_true() || !vm.metamethod(variable.get(), Event::Close).is_nil();
        status(is_closable && vm.mark_to_close(variable).is_ok())
    }
    /// The `__close` method of the innermost variable at `level` or above, if it is a Lua function; 0 if there is no
    /// such variable.
    CloseHandler [QUERY] fn(vm, level: SlotPtr) -> u64 {
        let variable = (vm.current.stack + vm.current.last_to_close as usize).get();
        let handler = || vm.metamethod(variable, Event::Close).as_closure().map_or(DECLINED, |handler| handler.address() as u64);
        if vm.has_to_close(level) { handler() } else { 0 }
    }
    TakeToClose [changes(In::NONE)] fn(vm, level: SlotPtr) -> u64 {
        let variable = vm.next_to_close(level).map(SlotPtr::get);
        value(vm, variable)
    }
    /// Copies values between slots, which may overlap.
    MoveValues [changes(In::STACK)] fn(_, target: SlotPtr, source: SlotPtr, count: usize) -> u64 {
        if target < source {
            source.copy_down(target, count);
        } else {
            (0..count).rev().for_each(|index| (target + index).set((source + index).get()));
        }
        0
    }

    /// Indexes the `count` extra arguments from `first`.
    GetVararg [QUERY] fn(vm, first: SlotPtr, count: usize, tag: Tag, payload: u64) -> u64 {
        value(vm, Some(vm.vararg(first, count, Value { tag, payload })))
    }
    PackVarargs [changes(In::NONE)] fn(vm, first: SlotPtr, count: usize) -> u64 {
        object(vm.pack_varargs(first, count))
    }
    ClearValues [changes(In::STACK)] fn(_, first: SlotPtr, count: usize) -> u64 {
        first.until(first + count).for_each(SlotPtr::set_nil);
        0
    }
    VarargTableCount [QUERY] fn(vm, table: Gc<Table>) -> u64 {
        vm.vararg_table_count(table.into()).map_or(DECLINED, |count| count as u64)
    }
    VarargAt [QUERY] fn(vm, table: Gc<Table>, index: usize, count: usize) -> u64 {
        value(vm, Some(table.vararg_at(index, count)))
    }
    SpreadVarargTable [changes(In::STACK)] fn(_, table: Gc<Table>, first: SlotPtr, count: usize) -> u64 {
        (0..count).for_each(|index| (first + index).set(table.vararg_at(index, count)));
        0
    }

    Equal [QUERY] fn(vm, left_tag: Tag, left: u64, right_tag: Tag, right: u64) -> u64 {
        let (left, right) = (Value { tag: left_tag, payload: left }, Value { tag: right_tag, payload: right });
        if left.raw_equals(right) { 1 } else { status(vm.equality_handler(left, right).is_none()) }
    }
    RawEqual [PARTIAL] fn(_, left_tag: Tag, left: u64, right_tag: Tag, right: u64) -> u64 {
        u64::from(Value { tag: left_tag, payload: left }.raw_equals(Value { tag: right_tag, payload: right }))
    }
    /// It depends on the locale.
    Order [QUERY] fn(vm, is_strict: bool, left_tag: Tag, left: u64, right_tag: Tag, right: u64) -> u64 {
        let comparison = if is_strict { Comparison::Less } else { Comparison::LessOrEqual };
        comparison.of_primitives(vm, Value { tag: left_tag, payload: left }, Value { tag: right_tag, payload: right }).map_or(DECLINED, u64::from)
    }

    Concatenate [QUERY] fn(vm, first: SlotPtr, count: usize) -> u64 {
        let values = first.until(first + count).map(SlotPtr::get);
        if values.clone().all(Value::is_text) { object(vm.join(values)) } else { DECLINED }
    }
    /// `string.sub`.
    Substring [QUERY] fn(vm, string: Gc<Str>, first: i64, last: i64) -> u64 {
        object(vm.new_substring(string, substring(string, first, last)))
    }
    /// Whether that would give `expected`.
    IsSubstring [PARTIAL] fn(_, string: Gc<Str>, first: i64, last: i64, expected: Gc<Str>) -> u64 {
        same_bytes(substring(string, first, last), expected.bytes()).into()
    }
    /// The string of so many of a word's low bytes.
    StringOfWord [QUERY] fn(vm, word: u64, count: usize) -> u64 { object(vm.new_string(&word.to_le_bytes()[..count])) }
    NumberToString [QUERY] fn(vm, tag: Tag, payload: u64) -> u64 {
        Value { tag, payload }.as_number().map_or(DECLINED, |number| object(vm.number_to_string(number)))
    }
    ToNumber [QUERY] fn(vm, tag: Tag, payload: u64) -> u64 {
        let number: Option<Number> = vm.to_number(Value { tag, payload });
        value(vm, (tag != Tag::CData).then(|| number.map_or(Value::NIL, Value::from)))
    }

    /// The address of a string's bytes, with a zero after them.
    Terminated [QUERY] fn(vm, string: Gc<Str>) -> u64 { vm.terminated(string).map_or(DECLINED, |bytes| bytes as u64) }
    /// The string of so many bytes of C memory or, for a negative count, of those before a zero.
    CString [QUERY] fn(vm, address: u64, count: i64) -> u64 {
        object(vm.new_string(Place::at(address).bytes(usize::try_from(count).ok())))
    }
    NewCData [changes(In::NONE)] fn(vm, id: u32, size: usize) -> u64 {
        let ffi = Ffi::of(vm).expect("the type is known");
        object(ffi.allocate(vm, TypeId(id), size).map(|(cdata, _)| cdata))
    }
    CopyBytes [changes(In::C_MEMORY)] fn(_, target: u64, source: u64, count: usize) -> u64 {
        Place::at(target).copy_from(Place::at(source), count);
        0
    }
    FillBytes [changes(In::C_MEMORY)] fn(_, target: u64, byte: u64, count: usize) -> u64 {
        Place::at(target).fill(byte as u8, count);
        0
    }
    WideArithmetic [PARTIAL] fn(_, op: ArithOp, left: i64, right: i64, is_unsigned: bool) -> u64 {
        gibbous_ffi::compute(op, left, right, is_unsigned) as u64
    }
    CountCall [changes(In::NONE)] fn(vm, address: usize) -> u64 {
        gibbous_ffi::native::count_call(vm, address);
        0
    }

    /// Makes room for so many bytes in a `string.buffer`, and gives where the first goes.
    GrowBuffer [changes(In::C_MEMORY)] fn(vm, buffer: StringBuffer, count: usize) -> u64 {
        buffer.reserve(vm, count).map_or(DECLINED, |()| buffer.free_space().0 as u64)
    }
    WriteString [changes(In::C_MEMORY)] fn(_, target: *mut u8, string: Gc<Str>) -> u64 {
        write_text(target, string.bytes())
    }
    WriteInteger [changes(In::C_MEMORY)] fn(_, target: *mut u8, value: i64, style: usize) -> u64 {
        let style = Style::from_word(style);
        target as u64 + style.write_integer(room(target, style.most_bytes()), value) as u64
    }
    WriteFloat [changes(In::C_MEMORY)] fn(_, target: *mut u8, bits: u64, style: usize) -> u64 {
        let style = Style::from_word(style);
        let count = style.write_float(room(target, style.most_bytes()), f64::from_bits(bits));
        count.map_or(DECLINED, |count| target as u64 + count as u64)
    }
    WritePadded [changes(In::C_MEMORY)] fn(_, target: *mut u8, string: Gc<Str>, style: usize) -> u64 {
        let (style, text) = (Style::from_word(style), string.bytes());
        target as u64 + style.write_padded(room(target, text.len() + usize::from(style.width)), false, text) as u64
    }
    /// A string or a number.
    WriteText [changes(In::C_MEMORY)] fn(vm, target: *mut u8, tag: Tag, payload: u64) -> u64 {
        let value = Value { tag, payload };
        match value.as_number() {
            // Longer ones may have an exponent.
            Some(Number::Integer(short)) if i32::try_from(short).is_ok() => {
                target as u64 + Style::DECIMAL.write_integer(room(target, "-2147483648".len()), short) as u64
            }
            Some(number) => write_text(target, NumberText::new(number, vm.options.dialect.float_digits).as_bytes()),
            None => write_text(target, value.string().bytes()),
        }
    }
    /// Declines bytes of the buffer's own, which making room might move.
    AppendToBuffer [changes(In::C_MEMORY)] fn(vm, buffer: StringBuffer, address: u64, count: usize) -> u64 {
        let bytes = Place::at(address).bytes(Some(count));
        if buffer.unread().as_ptr_range().contains(&bytes.as_ptr()) { DECLINED } else { buffer.append(vm, bytes).map_or(DECLINED, |()| 0) }
    }
    SetBuffer [changes(In::C_MEMORY)] fn(vm, buffer: StringBuffer, string: Gc<Str>) -> u64 {
        buffer.borrow_string(vm, string);
        0
    }
    LendToBuffer [changes(In::C_MEMORY)] fn(vm, buffer: StringBuffer, address: u64, count: usize, tag: Tag, payload: u64) -> u64 {
        // SAFETY: the script vouches for its C data.
        unsafe { buffer.borrow(vm, Value { tag, payload }, Place::at(address).bytes(Some(count))) };
        0
    }
    /// The string of up to `most` bytes, from so many after the first unread one.
    PeekInBuffer [changes(In::C_MEMORY)] fn(vm, buffer: StringBuffer, offset: usize, most: usize) -> u64 {
        let rest = buffer.unread().get(offset..).unwrap_or_default();
        object(vm.new_string(&rest[..most.min(rest.len())]))
    }
    TakeFromBuffer [changes(In::C_MEMORY)] fn(vm, buffer: StringBuffer, most: usize) -> u64 {
        object(vm.new_string(&buffer.unread()[..most.min(buffer.unread().len())]).inspect(|_| buffer.skip(most)))
    }
    SkipInBuffer [changes(In::C_MEMORY)] fn(_, buffer: StringBuffer, most: usize) -> u64 {
        buffer.skip(most);
        0
    }
    ResetBuffer [changes(In::C_MEMORY)] fn(vm, buffer: StringBuffer) -> u64 {
        buffer.reset(vm);
        0
    }

    /// The last index of an integer loop that runs at least once.
    LastIndex [PARTIAL] fn(_, start: i64, limit: i64, step: i64) -> u64 {
        number::last_index(start, limit, step).unwrap_or(start) as u64
    }
    IterationsLeft [PURE] fn(_, index: i64, last: i64, step: i64) -> u64 {
        number::iterations_left(index, last, step).unwrap_or(0)
    }
    Power [PURE] fn(_, base: f64, exponent: f64) -> f64 { number::float_power(base, exponent) }
    FloatModulo [PURE] fn(_, dividend: f64, divisor: f64) -> f64 { number::float_modulo(dividend, divisor) }
    FloatRemainder [PURE] fn(_, dividend: f64, divisor: f64) -> f64 { dividend % divisor }
    Sine [PURE] fn(_, angle: f64) -> f64 { angle.sin() }
    Cosine [PURE] fn(_, angle: f64) -> f64 { angle.cos() }
    Tangent [PURE] fn(_, angle: f64) -> f64 { angle.tan() }
    ArcSine [PURE] fn(_, sine: f64) -> f64 { sine.asin() }
    ArcCosine [PURE] fn(_, cosine: f64) -> f64 { cosine.acos() }
    ArcTangent [PURE] fn(_, tangent: f64) -> f64 { tangent.atan() }
    Angle [PURE] fn(_, y: f64, x: f64) -> f64 { y.atan2(x) }
    DecimalLogarithm [PURE] fn(_, number: f64) -> f64 { number.log10() }
    /// `math.pow`, which unlike `^` has no case of its own for squares.
    LibraryPower [PURE] fn(_, base: f64, exponent: f64) -> f64 { base.powf(exponent) }
    RandomFraction [changes(In::NONE)] fn(vm) -> f64 { vm.random_fraction() }
    RandomInteger [changes(In::NONE)] fn(vm, low: i64, high: i64) -> u64 { vm.random_integer(low, high) as u64 }
    Exponential [PURE] fn(_, power: f64) -> f64 { power.exp() }
    Logarithm [PURE] fn(_, number: f64) -> f64 { number.ln() }
}
