//! The interpreter. The dispatch loop keeps the frame's base and the current site in locals, and runs the common case
//! of each instruction inline, recording feedback as it goes. Anything else is a slow path: a method of the VM that
//! finds its state in the thread, may do anything, and says which step comes next.

mod access;
mod calls;
mod construct;
mod loops;
mod metamethods;
mod operators;
mod table_sizes;

use gibbous_bytecode::OpCode;
use gibbous_bytecode::number::ArithOp;

use crate::cache::{Site, SitePtr};
use crate::call::Step;
use crate::error::Result;
use crate::frame::Link;
use crate::heap::Gc;
use crate::hooks::Line;
use crate::object::Closure;
use crate::poll::Poll;
use crate::semantics::Comparison::{Less, LessOrEqual};
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::value::Value;

/// The frame being interpreted and the instruction that it has reached.
#[derive(Clone, Copy)]
struct Cursor {
    base: SlotPtr,
    site: SitePtr,
}

type SlowPath = fn(&mut Vm, Cursor) -> Result<Step>;

/// How an inline handler ends.
enum Flow {
    /// The cursor is at the next instruction to run.
    Continue,
    Slow(SlowPath),
    /// The frame is over, and its caller is not an interpreted call. This many results start in its function's slot.
    Leave(Link, usize),
}

impl Cursor {
    #[inline(always)]
    fn of(vm: &Vm) -> Cursor {
        Cursor { base: vm.current.base, site: vm.current.site }
    }

    #[inline(always)]
    fn save(self, vm: &mut Vm) {
        (vm.current.base, vm.current.site) = (self.base, self.site);
    }

    /// The instruction's opcode, even if a trap has taken its place.
    #[inline(always)]
    fn op(self) -> OpCode {
        if self.site.op == Site::TRAP { self.trapped_op() } else { self.site.op }
    }

    #[cold]
    fn trapped_op(self) -> OpCode {
        let prototype = self.closure().prototype;
        Site::operation(prototype.bytecode.code[prototype.pc_of(self.site)])
    }

    #[inline(always)]
    fn a(self) -> SlotPtr {
        self.base.at_byte(self.site.a)
    }

    #[inline(always)]
    fn b(self) -> Value {
        self.base.at_byte(self.site.b).get()
    }

    #[inline(always)]
    fn c(self) -> Value {
        self.base.at_byte(self.site.c).get()
    }

    #[inline(always)]
    fn closure(self) -> Gc<Closure> {
        Gc::from_address((self.base - 1).payload as usize)
    }

    #[inline(always)]
    fn upvalue(self, index: u16) -> Value {
        self.closure().upvalue(index as usize).get()
    }

    #[inline(always)]
    fn go_to(&mut self, site: SitePtr) -> Flow {
        self.site = site;
        Flow::Continue
    }

    #[inline(always)]
    fn advance(&mut self, count: isize) -> Flow {
        self.go_to(self.site.offset(count))
    }

    /// Puts `value` in register A and moves on by `count` instructions.
    #[inline(always)]
    fn produce(&mut self, value: Value, count: isize) -> Flow {
        self.a().set(value);
        self.advance(count)
    }

    /// Produces a value that came from memory, whose tag is worth knowing.
    #[inline(always)]
    fn load(&mut self, value: Value) -> Flow {
        self.site.first.insert(value.tag);
        self.produce(value, 1)
    }
}

impl Vm {
    /// Runs the top frame, and whatever interpreted code follows, until some other step is due.
    #[inline(always)]
    pub(crate) fn interpret(&mut self) -> Result<Step> {
        match (self.current.hooks.mask(), self.is_observed()) {
            (0, false) => dispatch::<false, false>(self),
            (0, true) => dispatch::<false, true>(self),
            _ => dispatch::<true, true>(self),
        }
    }

    /// Before the top frame returns to something that may be optimized, makes sure that it is still valid.
    #[inline(always)]
    fn review_before_leaving(&mut self) -> Result<()> {
        if self.heap.poll.take(Poll::REVIEW_FRAMES) { self.review_frames() } else { Ok(()) }
    }

    /// Ends a slow path by going on at `site`.
    #[inline(always)]
    fn go_on_at(&mut self, site: SitePtr) -> Result<Step> {
        self.current.site = site;
        Ok(Step::Interpret)
    }
}

#[inline(never)]
fn dispatch<const HOOKED: bool, const SAMPLED: bool>(vm: &mut Vm) -> Result<Step> {
    let mut at = Cursor::of(vm);
    let (mut previous, mut line) = (SitePtr::NULL, Line::UNKNOWN);
    loop {
        if SAMPLED && vm.has_ticks() {
            at.save(vm);
            vm.sample_instruction(previous);
        }
        previous = at.site;
        let mut op = at.site.op;
        if HOOKED && !vm.current.hooks.passes_quietly(at.site, &line) && op != Site::UNDECODED {
            at.save(vm);
            if vm.current.hooks.mask() == 0 && op != Site::TRAP {
                return Ok(Step::Interpret);
            }
            vm.trace_instruction(&mut line)?;
            if at.site.op == Site::TRAP || vm.current.hooks.is_traced() {
                vm.report_instruction()?;
            }
            at = Cursor::of(vm);
            op = at.op();
        }
        let flow = match op {
            OpCode::Move => at.produce(at.b(), 1),
            OpCode::LoadK => at.produce(at.site.constant(), 1),
            OpCode::LFalseSkip => at.produce(Value::boolean(false), 2),
            OpCode::LoadNil => at.load_nil(),
            OpCode::GetUpval => at.load(at.upvalue(at.site.b)),
            OpCode::SetUpval => at.set_upvalue(vm),
            OpCode::GetTabUp => at.get_field(vm, at.upvalue(at.site.b)),
            OpCode::GetField => at.get_field(vm, at.b()),
            OpCode::GetTable => at.get_keyed(vm, at.c()),
            OpCode::GetI => at.get_keyed(vm, Value::integer(at.site.data as i64)),
            OpCode::SelfOp => at.get_method(vm),
            OpCode::SetTabUp => at.set_field(vm, at.upvalue(at.site.a)),
            OpCode::SetField => at.set_field(vm, at.a().get()),
            OpCode::SetTable => at.set_keyed(vm, at.b()),
            OpCode::SetI => at.set_keyed(vm, Value::integer(at.site.data as i64)),
            OpCode::NewTable => Flow::Slow(construct::new_table),
            OpCode::AddK => at.arithmetic(ArithOp::Add, at.b(), at.site.constant()),
            OpCode::SubK => at.arithmetic(ArithOp::Sub, at.b(), at.site.constant()),
            OpCode::MulK => at.arithmetic(ArithOp::Mul, at.b(), at.site.constant()),
            OpCode::ModK => at.arithmetic(ArithOp::Mod, at.b(), at.site.constant()),
            OpCode::PowK => at.arithmetic(ArithOp::Pow, at.b(), at.site.constant()),
            OpCode::DivK => at.arithmetic(ArithOp::Div, at.b(), at.site.constant()),
            OpCode::IDivK => at.arithmetic(ArithOp::IDiv, at.b(), at.site.constant()),
            OpCode::BAndK => at.arithmetic(ArithOp::BAnd, at.b(), at.immediate()),
            OpCode::BOrK => at.arithmetic(ArithOp::BOr, at.b(), at.immediate()),
            OpCode::BXorK => at.arithmetic(ArithOp::BXor, at.b(), at.immediate()),
            OpCode::ShrI => at.arithmetic(ArithOp::Shr, at.b(), at.immediate()),
            OpCode::ShlI => at.arithmetic(ArithOp::Shl, at.immediate(), at.b()),
            OpCode::Add => at.arithmetic(ArithOp::Add, at.b(), at.c()),
            OpCode::Sub => at.arithmetic(ArithOp::Sub, at.b(), at.c()),
            OpCode::Mul => at.arithmetic(ArithOp::Mul, at.b(), at.c()),
            OpCode::Mod => at.arithmetic(ArithOp::Mod, at.b(), at.c()),
            OpCode::Pow => at.arithmetic(ArithOp::Pow, at.b(), at.c()),
            OpCode::Div => at.arithmetic(ArithOp::Div, at.b(), at.c()),
            OpCode::IDiv => at.arithmetic(ArithOp::IDiv, at.b(), at.c()),
            OpCode::BAnd => at.arithmetic(ArithOp::BAnd, at.b(), at.c()),
            OpCode::BOr => at.arithmetic(ArithOp::BOr, at.b(), at.c()),
            OpCode::BXor => at.arithmetic(ArithOp::BXor, at.b(), at.c()),
            OpCode::Shl => at.arithmetic(ArithOp::Shl, at.b(), at.c()),
            OpCode::Shr => at.arithmetic(ArithOp::Shr, at.b(), at.c()),
            OpCode::MmBin | OpCode::MmBinI | OpCode::MmBinK => Flow::Slow(operators::binary_metamethod),
            OpCode::Unm => at.unary(ArithOp::Unm),
            OpCode::BNot => at.unary(ArithOp::BNot),
            OpCode::Not => at.produce(Value::boolean(!at.b().is_true()), 1),
            OpCode::Len => at.length(vm),
            OpCode::Concat => Flow::Slow(operators::concatenate),
            OpCode::Close => at.close(vm),
            OpCode::Tbc => Flow::Slow(calls::declare_to_close),
            OpCode::Jmp => at.jump(),
            // Comparing long strings, and skipping a table's empty slots, are slow however short the loop is.
            OpCode::Eq | OpCode::EqK | OpCode::TForPrep if vm.is_stopping() => Flow::Slow(|vm, _| Err(vm.abort())),
            OpCode::Eq => at.equal(vm),
            OpCode::EqK | OpCode::EqI => at.equal_to_constant(),
            OpCode::Lt => at.compare(Less, at.a().get(), at.b()),
            OpCode::Le => at.compare(LessOrEqual, at.a().get(), at.b()),
            OpCode::LtI => at.compare(Less, at.a().get(), at.site.constant()),
            OpCode::LeI => at.compare(LessOrEqual, at.a().get(), at.site.constant()),
            OpCode::GtI => at.compare(Less, at.site.constant(), at.a().get()),
            OpCode::GeI => at.compare(LessOrEqual, at.site.constant(), at.a().get()),
            OpCode::Test => at.test(),
            OpCode::TestSet => at.test_and_set(),
            OpCode::Call => at.call::<HOOKED>(vm),
            OpCode::TailCall => Flow::Slow(calls::tail_call),
            OpCode::Return => at.return_many::<HOOKED>(vm),
            OpCode::Return0 => at.return_values::<HOOKED>(vm, 0),
            OpCode::Return1 => at.return_values::<HOOKED>(vm, 1),
            OpCode::ForPrep => at.prepare_numeric_loop(),
            OpCode::ForLoop => at.step_numeric_loop(),
            OpCode::TForPrep => at.prepare_generic_loop::<HOOKED>(),
            OpCode::TForCall => at.call_iterator::<HOOKED>(vm),
            OpCode::TForLoop => at.step_generic_loop(),
            OpCode::SetList => Flow::Slow(construct::set_list),
            OpCode::Closure => Flow::Slow(construct::new_closure),
            OpCode::Vararg => Flow::Slow(calls::spread_varargs),
            OpCode::VarargPrep => Flow::Slow(calls::prepare_varargs),
            OpCode::ExtraArg => at.advance(1),
            Site::TRAP => Flow::Slow(|vm, _| dispatch::<true, true>(vm)),
            Site::UNDECODED => Flow::Slow(|vm, at| {
                vm.decode_next_window(at.closure().prototype);
                Ok(Step::Interpret)
            }),
            OpCode::LoadF | OpCode::LoadFalse | OpCode::LoadTrue | OpCode::AddI => {
                unreachable!("decoded as another opcode")
            }
        };
        if let Flow::Leave(link, count) = flow {
            return Ok(vm.step_to_return(at.base - 1, link, count));
        }
        if let Flow::Slow(slow_path) = flow {
            at.save(vm);
            let step = slow_path(vm, at)?;
            if !matches!(step, Step::Interpret) || HOOKED != (vm.current.hooks.mask() != 0) {
                return Ok(step);
            }
            vm.check_abort()?;
            at = Cursor::of(vm);
        }
    }
}
