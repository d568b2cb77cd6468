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
mod varargs;

use gibbous_bytecode::number::ArithOp;
use gibbous_bytecode::operation::Pc;

use crate::cache::{SiteKind, SitePtr};
use crate::call::Step;
use crate::error::Result;
use crate::frame::Link;
use crate::heap::{Gc, Poll};
use crate::hooks::Line;
use crate::object::Closure;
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

    /// The site's kind, even if a trap has taken its place.
    #[inline(always)]
    fn kind(self) -> SiteKind {
        if self.site.kind == SiteKind::Trap { self.trapped_kind() } else { self.site.kind }
    }

    #[cold]
    fn trapped_kind(self) -> SiteKind {
        let prototype = self.closure().prototype;
        prototype.kind_at(Pc(prototype.pc_of(self.site)))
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
        // SAFETY: an interpreted frame's function is a closure.
        unsafe { Gc::from_address((self.base - 1).payload as usize) }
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
        self.site.record_result(value.tag);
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
    if HOOKED {
        // Another thread may have set the hook. It stores the mask last.
        std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
    }
    let mut at = Cursor::of(vm);
    let (mut previous, mut line) = (SitePtr::NULL, Line::UNKNOWN);
    loop {
        if SAMPLED && vm.has_ticks() {
            at.save(vm);
            vm.sample_instruction(previous);
        }
        previous = at.site;
        let mut kind = at.site.kind;
        if HOOKED && !vm.current.hooks.passes_quietly(at.site, &line) && kind != SiteKind::Undecoded {
            at.save(vm);
            if vm.current.hooks.mask() == 0 && kind != SiteKind::Trap {
                return Ok(Step::Interpret);
            }
            vm.trace_instruction(&mut line)?;
            if at.site.kind == SiteKind::Trap || vm.current.hooks.is_traced() {
                vm.report_instruction()?;
            }
            at = Cursor::of(vm);
            kind = at.kind();
        }
        let flow = match kind {
            SiteKind::Move => at.produce(at.b(), 1),
            SiteKind::Load => at.produce(at.site.constant(), 1),
            SiteKind::LoadFalseAndSkip => at.produce(Value::boolean(false), 2),
            SiteKind::LoadNil => at.load_nil(),
            SiteKind::GetUpvalue => at.load(at.upvalue(at.site.b)),
            SiteKind::SetUpvalue => at.set_upvalue(vm),
            SiteKind::GetUpvalueField => at.get_field(vm, at.upvalue(at.site.b)),
            SiteKind::GetField => at.get_field(vm, at.b()),
            SiteKind::GetKeyed => at.get_keyed(vm, at.c()),
            SiteKind::GetElement => at.get_keyed(vm, at.site.integer()),
            SiteKind::GetMethod => at.get_method(vm),
            SiteKind::SetUpvalueField => at.set_field(vm, at.upvalue(at.site.a)),
            SiteKind::SetField => at.set_field(vm, at.a().get()),
            SiteKind::SetKeyed => at.set_keyed(vm, at.b()),
            SiteKind::SetElement => at.set_keyed(vm, at.site.integer()),
            SiteKind::NewTable => Flow::Slow(construct::new_table),
            SiteKind::AddConstant => at.arithmetic(ArithOp::Add, at.b(), at.site.constant()),
            SiteKind::SubConstant => at.arithmetic(ArithOp::Sub, at.b(), at.site.constant()),
            SiteKind::MulConstant => at.arithmetic(ArithOp::Mul, at.b(), at.site.constant()),
            SiteKind::ModConstant => at.arithmetic(ArithOp::Mod, at.b(), at.site.constant()),
            SiteKind::PowConstant => at.arithmetic(ArithOp::Pow, at.b(), at.site.constant()),
            SiteKind::DivConstant => at.arithmetic(ArithOp::Div, at.b(), at.site.constant()),
            SiteKind::IDivConstant => at.arithmetic(ArithOp::IDiv, at.b(), at.site.constant()),
            SiteKind::BAndConstant => at.arithmetic(ArithOp::BAnd, at.b(), at.site.integer()),
            SiteKind::BOrConstant => at.arithmetic(ArithOp::BOr, at.b(), at.site.integer()),
            SiteKind::BXorConstant => at.arithmetic(ArithOp::BXor, at.b(), at.site.integer()),
            SiteKind::ShrConstant => at.arithmetic(ArithOp::Shr, at.b(), at.site.integer()),
            SiteKind::ConstantShl => at.arithmetic(ArithOp::Shl, at.site.integer(), at.b()),
            SiteKind::Add => at.arithmetic(ArithOp::Add, at.b(), at.c()),
            SiteKind::Sub => at.arithmetic(ArithOp::Sub, at.b(), at.c()),
            SiteKind::Mul => at.arithmetic(ArithOp::Mul, at.b(), at.c()),
            SiteKind::Mod => at.arithmetic(ArithOp::Mod, at.b(), at.c()),
            SiteKind::Pow => at.arithmetic(ArithOp::Pow, at.b(), at.c()),
            SiteKind::Div => at.arithmetic(ArithOp::Div, at.b(), at.c()),
            SiteKind::IDiv => at.arithmetic(ArithOp::IDiv, at.b(), at.c()),
            SiteKind::BAnd => at.arithmetic(ArithOp::BAnd, at.b(), at.c()),
            SiteKind::BOr => at.arithmetic(ArithOp::BOr, at.b(), at.c()),
            SiteKind::BXor => at.arithmetic(ArithOp::BXor, at.b(), at.c()),
            SiteKind::Shl => at.arithmetic(ArithOp::Shl, at.b(), at.c()),
            SiteKind::Shr => at.arithmetic(ArithOp::Shr, at.b(), at.c()),
            SiteKind::AddDoubles => at.double_arithmetic(ArithOp::Add, at.b(), at.c()),
            SiteKind::SubDoubles => at.double_arithmetic(ArithOp::Sub, at.b(), at.c()),
            SiteKind::MulDoubles => at.double_arithmetic(ArithOp::Mul, at.b(), at.c()),
            SiteKind::ModDoubles => at.double_arithmetic(ArithOp::Mod, at.b(), at.c()),
            SiteKind::AddDoubleConstant => at.double_arithmetic(ArithOp::Add, at.b(), at.site.constant()),
            SiteKind::SubDoubleConstant => at.double_arithmetic(ArithOp::Sub, at.b(), at.site.constant()),
            SiteKind::MulDoubleConstant => at.double_arithmetic(ArithOp::Mul, at.b(), at.site.constant()),
            SiteKind::ModDoubleConstant => at.double_arithmetic(ArithOp::Mod, at.b(), at.site.constant()),
            SiteKind::DivDoubles => at.double_arithmetic(ArithOp::Div, at.b(), at.c()),
            SiteKind::DivDoubleConstant => at.double_arithmetic(ArithOp::Div, at.b(), at.site.constant()),
            SiteKind::Bits => at.bits(at.c()),
            SiteKind::BitsConstant => at.bits(at.site.constant()),
            SiteKind::UnmDouble => at.negate_double(),
            SiteKind::Fallback | SiteKind::FallbackConstant => Flow::Slow(operators::binary_metamethod),
            SiteKind::Unm => at.unary(ArithOp::Unm),
            SiteKind::BNot => at.unary(ArithOp::BNot),
            SiteKind::Not => at.produce(Value::boolean(!at.b().is_true()), 1),
            SiteKind::Length => at.length(vm),
            SiteKind::Concatenate => Flow::Slow(operators::concatenate),
            SiteKind::Close => at.close(vm),
            SiteKind::DeclareToClose => Flow::Slow(calls::declare_to_close),
            SiteKind::Jump => at.jump(),
            // Comparing long strings, and skipping a table's empty slots, are slow however short the loop is.
            SiteKind::Equal
            | SiteKind::EqualConstant
            | SiteKind::PrepareGenericLoop
            | SiteKind::PrepareGenericLoopInPlace
                if vm.is_stopping() =>
            {
                Flow::Slow(|vm, _| Err(vm.abort()))
            }
            SiteKind::Equal => at.equal(vm),
            SiteKind::EqualConstant | SiteKind::EqualNumber => at.equal_to_constant(),
            SiteKind::Less => at.compare(Less, at.a().get(), at.b()),
            SiteKind::LessOrEqual => at.compare(LessOrEqual, at.a().get(), at.b()),
            SiteKind::LessThanNumber => at.compare(Less, at.a().get(), at.site.constant()),
            SiteKind::AtMostNumber => at.compare(LessOrEqual, at.a().get(), at.site.constant()),
            SiteKind::GreaterThanNumber => at.compare(Less, at.site.constant(), at.a().get()),
            SiteKind::AtLeastNumber => at.compare(LessOrEqual, at.site.constant(), at.a().get()),
            SiteKind::Test => at.test(),
            SiteKind::TestAndSet => at.test_and_set(),
            SiteKind::Call => at.call::<HOOKED>(vm),
            SiteKind::TailCall => Flow::Slow(calls::tail_call),
            SiteKind::Return => at.return_many::<HOOKED>(vm),
            SiteKind::ReturnNothing => at.return_values::<HOOKED>(vm, 0),
            SiteKind::ReturnOne => at.return_values::<HOOKED>(vm, 1),
            SiteKind::PrepareNumericLoop => at.prepare_numeric_loop::<false>(),
            SiteKind::StepNumericLoop => at.step_numeric_loop::<false>(),
            SiteKind::PrepareGenericLoop => at.prepare_generic_loop::<false, HOOKED>(),
            SiteKind::CallIterator => at.call_iterator::<false, HOOKED>(vm),
            SiteKind::StepGenericLoop => at.step_generic_loop::<false>(),
            SiteKind::PrepareNumericLoopInPlace => at.prepare_numeric_loop::<true>(),
            SiteKind::StepNumericLoopInPlace => at.step_numeric_loop::<true>(),
            SiteKind::PrepareGenericLoopInPlace => at.prepare_generic_loop::<true, HOOKED>(),
            SiteKind::CallIteratorInPlace => at.call_iterator::<true, HOOKED>(vm),
            SiteKind::StepGenericLoopInPlace => at.step_generic_loop::<true>(),
            SiteKind::SetList => Flow::Slow(construct::set_list),
            SiteKind::NewClosure => Flow::Slow(construct::new_closure),
            SiteKind::Varargs => Flow::Slow(varargs::spread),
            SiteKind::VarargsFromTable => Flow::Slow(varargs::spread_table),
            SiteKind::GetVararg => at.get_vararg(vm),
            SiteKind::PrepareVarargs => Flow::Slow(varargs::prepare),
            SiteKind::PrepareVarargParameter => Flow::Slow(varargs::prepare_parameter),
            SiteKind::CheckUndefined => Flow::Slow(access::check_undefined),
            SiteKind::Probe => {
                vm.count(at.site.counter());
                at.advance(1)
            }
            SiteKind::Nothing => at.advance(1),
            SiteKind::Trap => Flow::Slow(|vm, _| dispatch::<true, true>(vm)),
            SiteKind::Undecoded => Flow::Slow(|vm, at| {
                vm.decode_next_window(at.closure().prototype);
                Ok(Step::Interpret)
            }),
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
