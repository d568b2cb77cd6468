//! A function's bytecode as loaded into a state, with everything learned about it at run time.

use std::iter::repeat_n;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use gibbous_bytecode::operation::Operation;
use gibbous_bytecode::{self as bytecode, Constant};

use super::tail::Tail;
use super::{Closure, Str, Upvalue};
use crate::cache::{Site, SitePtr, Sites};
use crate::error::Result;
use crate::heap::{Charge, Gc, Header, Kind};
use crate::observation::Event;
use crate::optimized::Tiering;
use crate::state::Vm;
use crate::value::{TagSet, Value};

/// Whether all closures of a prototype have the same upvalue in some position. While they do, optimized code treats
/// that upvalue as a constant. The reference is weak.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SharedUpvalue(usize);

impl SharedUpvalue {
    pub(crate) const UNSET: SharedUpvalue = SharedUpvalue(0);
    pub const VARIES: SharedUpvalue = SharedUpvalue(1);

    #[inline(always)]
    pub(crate) fn one(upvalue: Gc<Upvalue>) -> SharedUpvalue {
        SharedUpvalue(upvalue.address())
    }

    pub fn get(self) -> Option<Gc<Upvalue>> {
        // SAFETY: any other number is the address of an upvalue, which is forgotten when it dies.
        (self.0 > 1).then(|| unsafe { Gc::from_address(self.0) })
    }
}

#[repr(C)]
pub struct Prototype {
    pub(crate) header: Header,
    pub parameter_count: u8,
    pub frame_size: u8,
    pub is_vararg: bool,
    /// Whether `debug.upvaluejoin` or `setfenv` has changed one of its closures.
    pub was_joined: bool,
    /// Where optimized code calls: the function's own code, or a stub that leaves to the interpreter.
    pub entry: usize,
    /// Where the interpreter enters the function's optimized code, or 0.
    pub(crate) direct_entry: usize,
    /// Calls left before the interpreter takes its slow path, which polls and decides whether to compile.
    pub(crate) heat: i32,
    /// How many times the interpreter has started it.
    pub calls: u32,
    /// One for each instruction, from the first call on.
    pub sites: Sites,
    pub parameter_tags: Tail<TagSet>,
    pub constants: Tail<Value>,
    pub children: Tail<Gc<Prototype>>,
    /// For each upvalue, whether it is a register of the enclosing function (or an upvalue of it), and which.
    pub captures: Tail<(bool, u8)>,
    pub shared_upvalues: Tail<SharedUpvalue>,
    /// See [`Vm::stand_in`].
    pub(crate) stand_in: Option<Gc<Closure>>,
    pub bytecode: Arc<bytecode::Prototype>,
    /// The bytes of the bytecode, which count as part of this object.
    pub(crate) bytecode_bytes: usize,
    /// The bytes of the sites, which count only against the memory limit.
    pub(crate) site_bytes: usize,
    /// Counts the chunk's name, which all its functions share and which may be its whole source. A lone function counts
    /// it with its bytecode.
    _name_charge: Option<Rc<Charge>>,
    /// Whether it is the function that loading its chunk gave.
    pub(crate) is_main: bool,
    pub tiering: Tiering,
}

impl Prototype {
    #[inline(always)]
    pub(crate) fn first_site(&self) -> SitePtr {
        // SAFETY: the sites last as long as the prototype.
        unsafe { SitePtr::new(self.sites.as_ptr().cast_mut()) }
    }

    pub fn site(&self, pc: usize) -> SitePtr {
        // SAFETY: the sites last as long as the prototype.
        unsafe { SitePtr::new(self.sites[pc..].as_ptr().cast_mut()) }
    }

    pub fn pc_of(&self, site: SitePtr) -> usize {
        (site.address() - self.sites.as_ptr() as usize) / size_of::<Site>()
    }

    /// Whether this function, or one nested in it, has an instruction that assigns to its upvalue `index`.
    pub(crate) fn assigns_upvalue(&self, index: usize) -> bool {
        let assigns = |(_, operation)| matches!(operation, Operation::SetUpvalue { upvalue, .. } if upvalue == index);
        self.bytecode.operations().any(assigns) || self.lets_child_assign((false, index as u8))
    }

    /// Whether a nested function assigns to the variable that it captures as `capture`.
    pub fn lets_child_assign(&self, capture: (bool, u8)) -> bool {
        self.children.iter().any(|child| {
            child.captures.iter().enumerate().any(|(index, &own)| own == capture && child.assigns_upvalue(index))
        })
    }
}

impl Gc<Prototype> {
    /// The bytecode, which is good for as long as the prototype is.
    pub(crate) fn bytecode<'a>(self) -> &'a bytecode::Prototype {
        // SAFETY: the prototype holds it, and it never changes.
        unsafe { &*Arc::as_ptr(&self.bytecode) }
    }
}

/// What the functions of a chunk share while it is being loaded.
#[derive(Default)]
struct Chunk<'a> {
    name_charge: Option<Rc<Charge>>,
    /// They share each long string, as they do short ones.
    long_strings: HashMap<&'a [u8], Gc<Str>>,
}

impl Vm {
    /// Makes a function of verified bytecode. Its first upvalue, if it has any, is `environment`; the others are nil.
    pub(crate) fn load_prototype(
        &mut self,
        bytecode: &Arc<bytecode::Prototype>,
        environment: Value,
    ) -> Result<Gc<Closure>> {
        let probed = self.with_probes(bytecode);
        let bytecode = probed.as_ref().unwrap_or(bytecode);
        let mut name_bytes = bytecode.source.as_ref().map_or(0, |name| name.len());
        let mut chunk = Chunk::default();
        if !bytecode.children.is_empty() {
            self.grow_metadata(name_bytes);
            chunk.name_charge = Some(Rc::new(Charge::new(&self.heap.allocator, std::mem::take(&mut name_bytes))?));
        }
        let mut prototype = self.new_prototype(bytecode, name_bytes, &mut chunk)?;
        prototype.is_main = true;
        self.notice(|| Event::Loaded(&prototype));
        self.note_new_chunk(bytecode);
        self.new_closure(prototype, |vm, index| {
            vm.new_closed_upvalue(if index == 0 { environment } else { Value::NIL })
        })
    }

    fn new_prototype<'a>(
        &mut self,
        bytecode: &'a Arc<bytecode::Prototype>,
        name_bytes: usize,
        chunk: &mut Chunk<'a>,
    ) -> Result<Gc<Prototype>> {
        let children = bytecode.children.iter().map(|child| self.new_prototype(child, 0, chunk));
        let children = children.collect::<Result<Vec<_>>>()?;
        let (upvalues, parameters) = (&bytecode.upvalues, usize::from(bytecode.parameter_count));
        let tail = bytecode.constants.len() * size_of::<Value>()
            + size_of_val(&children[..])
            + upvalues.len() * (size_of::<SharedUpvalue>() + size_of::<(bool, u8)>())
            + parameters * size_of::<TagSet>();
        let bytecode_bytes = bytecode.size_in_bytes() + name_bytes;
        self.heap.reserve(bytecode_bytes)?;
        let entry = self.optimized.stubs.interpret;
        let created = self.heap.create(Kind::Prototype, tail, |header| Prototype {
            header,
            parameter_count: bytecode.parameter_count,
            frame_size: bytecode.max_stack_size,
            is_vararg: bytecode.is_vararg,
            was_joined: false,
            entry,
            direct_entry: 0,
            heat: 0,
            calls: 0,
            sites: Sites::default(),
            parameter_tags: Tail::EMPTY,
            constants: Tail::EMPTY,
            children: Tail::EMPTY,
            captures: Tail::EMPTY,
            shared_upvalues: Tail::EMPTY,
            stand_in: None,
            bytecode: bytecode.clone(),
            bytecode_bytes,
            site_bytes: 0,
            _name_charge: chunk.name_charge.clone(),
            is_main: false,
            tiering: Tiering::default(),
        });
        let mut prototype = created.inspect_err(|_| self.heap.unreserve(bytecode_bytes))?;
        let next = &mut prototype.tail();
        // SAFETY: these are the lists that the tail was measured for, and none needs more alignment than the one before.
        unsafe {
            prototype.constants = Tail::write(next, repeat_n(Value::NIL, bytecode.constants.len()));
            prototype.children = Tail::write(next, children.into_iter());
            prototype.shared_upvalues = Tail::write(next, repeat_n(SharedUpvalue::UNSET, upvalues.len()));
            prototype.parameter_tags = Tail::write(next, repeat_n(TagSet::EMPTY, parameters));
            prototype.captures = Tail::write(next, upvalues.iter().map(|upvalue| (upvalue.in_stack, upvalue.index)));
        }
        let filled = self.fill_constants(&mut prototype.constants, bytecode, chunk);
        // Prototypes start old, so that only full collections have to look at the list of them.
        self.heap.mark(prototype.object());
        self.heap.spend(bytecode_bytes);
        self.heap.bytecode_bytes += bytecode_bytes;
        self.collector.prototypes.push(prototype);
        filled.map(|()| prototype)
    }

    fn fill_constants<'a>(
        &mut self,
        values: &mut [Value],
        bytecode: &'a bytecode::Prototype,
        chunk: &mut Chunk<'a>,
    ) -> Result<()> {
        for (value, constant) in values.iter_mut().zip(&bytecode.constants) {
            self.check_abort()?;
            *value = match *constant {
                Constant::Nil => Value::NIL,
                Constant::Boolean(value) => Value::boolean(value),
                Constant::Integer(value) => Value::integer(value),
                Constant::Float(value) => Value::float(value),
                Constant::Signed(_) | Constant::Unsigned(_) | Constant::Imaginary(_) => {
                    let Some(make) = self.foreign.ffi.make_literal else {
                        return Err(self.runtime_error("C data needs the FFI"));
                    };
                    make(self, constant)?
                }
                Constant::String(ref bytes) => {
                    let string = self.new_string(bytes)?;
                    if string.is_short() { string } else { *chunk.long_strings.entry(bytes).or_insert(string) }.into()
                }
            };
        }
        self.check_abort()
    }

    /// Frees what a dead prototype holds outside the heap.
    pub(crate) fn destroy_prototype(&mut self, prototype: Gc<Prototype>) {
        self.notice(|| Event::Reviewed { prototype: &prototype, shapes: None });
        self.heap.unreserve(prototype.bytecode_bytes + prototype.site_bytes);
        self.heap.bytecode_bytes -= prototype.bytecode_bytes;
        // SAFETY: the prototype is unreachable, and has left the list from which this is called.
        unsafe { prototype.as_ptr().drop_in_place() }
    }
}
