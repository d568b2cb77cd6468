//! What a vector loop does: the iterations of a loop that counts, [`LANES`] at a time, for as long as nothing unusual happens.
//!
//! It runs just before the loop proper, and gives the index at which that is to start. It has no exits. Where a tag is not
//! the one expected, a guard would fail or the poll word is set, it stops before it has changed anything of those
//! iterations, and leaves them to the loop proper. It never does the iteration in which the loop ends, so all that the code after the
//! loop uses is computed there.

use gibbous_vm::value::Tag;

use super::{Condition, Op};

/// How many iterations make one *step*. A target with narrower vectors uses several for each value.
pub const LANES: usize = 4;

/// One of the instruction's operands. The first two are the first index and the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Input(pub u8);

impl Input {
    pub const FIRST: Input = Input(0);
}

/// The value of one of the loop's nodes, with a lane for each iteration of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes(pub u16);

impl Lanes {
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// A number that moves in step with the index, as it is in the first iteration: these inputs, each added or, if its flag
/// is set, subtracted.
pub type Start = Vec<(Input, bool)>;

/// Words that the loop goes through in order. In the first iteration it is at `base + 8 * start`.
#[derive(Debug, PartialEq)]
pub struct Stream {
    pub base: Input,
    pub start: Start,
}

/// The word that lies so many bytes from where a stream is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub stream: u8,
    pub offset: i32,
}

/// The tag of the element that lies so many keys from where a stream is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TagAccess {
    pub stream: u8,
    pub tag: Tag,
    pub key: i32,
}

/// The loop stops before `start + constant`, which moves with the index, is negative or no longer below the limit.
#[derive(Debug, PartialEq)]
pub struct Bound {
    pub start: Start,
    pub constant: i64,
    pub limit: Input,
}

/// A *mask* is all ones in the lanes where something holds, and zero in the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    /// The same in every lane.
    Splat(Input),
    /// What starts as this input, and moves with the index.
    Counter(Input),
    /// What the reduction with this number has come to before the step.
    Partial(u8),
    Load(Access),
    Unary(Op, Lanes),
    Binary(Op, Lanes, Lanes),
    /// [`Op::ShiftLeft`], or [`Op::FloorDivide`] by 2 to this power.
    Shift(Op, Lanes, i8),
    /// A mask.
    Compare(Condition, Lanes, Lanes),
    /// By a mask: the second operand where it holds, and the third elsewhere.
    Select(Lanes, Lanes, Lanes),
    Store(Access, Lanes),
    /// Ends the loop before this step if the mask holds in any lane. No store comes before it.
    Stop(Lanes),
    /// The same, unless each lane has at most so many bits with its sign.
    StopUnlessNarrow(Lanes, u8),
}

impl Node {
    /// With so many bits in each, any sum of a step's lanes fits the integer form of a double.
    pub const NARROW_BITS: u32 = gibbous_bytecode::number::doubles::INTEGER_BITS - LANES.ilog2() - 1;

    pub fn operands(self) -> impl Iterator<Item = Lanes> {
        use Node::*;
        let operands = match self {
            Splat(_) | Counter(_) | Partial(_) | Load(_) => [None; 3],
            Unary(_, a) | Shift(_, a, _) | Store(_, a) | Stop(a) | StopUnlessNarrow(a, _) => [Some(a), None, None],
            Binary(_, a, b) | Compare(_, a, b) => [Some(a), Some(b), None],
            Select(mask, a, b) => [Some(mask), Some(a), Some(b)],
        };
        operands.into_iter().flatten()
    }

    pub fn is_stop(self) -> bool {
        matches!(self, Node::Stop(_) | Node::StopUnlessNarrow(..))
    }

    /// Whether it has an effect, and no value.
    pub fn acts(self) -> bool {
        self.is_stop() || matches!(self, Node::Store(..))
    }
}

/// How a variable that goes round the loop is worked out.
#[derive(Clone, Copy, Debug)]
pub enum Reduction {
    /// It moves with the index.
    Counter,
    /// An integer. Each lane has a total of its own, which is `next` after a step, and `op` combines those at the end.
    ByLanes { op: Op, next: Lanes },
    /// A float, for which the order matters. It is combined with one lane after another, as the left operand of `op` or
    /// the right.
    InOrder { op: Op, term: Lanes, is_left: bool },
}

impl Reduction {
    /// What it reads when a step ends.
    pub fn operand(self) -> Option<Lanes> {
        match self {
            Reduction::Counter => None,
            Reduction::ByLanes { next: lanes, .. } | Reduction::InOrder { term: lanes, .. } => Some(lanes),
        }
    }
}

#[derive(Default)]
pub struct Body {
    pub nodes: Vec<Node>,
    /// The nodes that a step runs, in order, and those that are computed once before the steps.
    pub step: Vec<Lanes>,
    pub invariants: Vec<Lanes>,
    /// The vector register of each node, by number. Each total has the register of its own number.
    pub registers: Vec<u8>,
}

impl Body {
    pub fn node(&self, lanes: Lanes) -> Node {
        self.nodes[lanes.index()]
    }

    /// A node that only computes is shared with any that is equal.
    pub fn add(&mut self, node: Node) -> Lanes {
        let earlier = self.nodes.iter().position(|&own| own == node && !node.acts() && !matches!(node, Node::Load(_)));
        if earlier.is_none() {
            self.nodes.push(node);
        }
        Lanes(earlier.unwrap_or(self.nodes.len() - 1) as u16)
    }

    pub fn has(&self, test: impl Fn(Node) -> bool) -> bool {
        self.nodes.iter().copied().any(test)
    }
}

#[derive(Default)]
pub struct VectorLoop {
    pub is_downward: bool,
    pub streams: Vec<Stream>,
    pub bounds: Vec<Bound>,
    /// The zero-based indices of the stores that may append. In the place of a limit, each has its table.
    pub appends: Vec<Bound>,
    /// The inputs that come as tables, and stand for the array parts that those have once there is room.
    pub arrays: Vec<Input>,
    /// Accesses in the order of the body, which must not be so near that an iteration depends on an earlier one of its step.
    pub distances: Vec<[Access; 2]>,
    /// Arrays that must not be the same one.
    pub distinct: Vec<[Input; 2]>,
    /// Sorted. They are checked before a step starts.
    pub expected_tags: Vec<TagAccess>,
    /// They are written as a step ends.
    pub stored_tags: Vec<TagAccess>,
    pub body: Body,
    /// Each starts as its input, and its result is left where [`VectorLoop::place_of`] that input says.
    pub reductions: Vec<(Input, Reduction)>,
}

impl VectorLoop {
    /// What the reductions read when a step ends.
    pub fn results(&self) -> Vec<Lanes> {
        self.reductions.iter().filter_map(|own| own.1.operand()).collect()
    }

    /// What every target has room for.
    pub const MOST_REGISTERS: usize = 14;
    pub const MOST_STREAMS: usize = 7;
    pub const MOST_INPUTS: usize = 48;
    /// With fewer iterations to do, starting it costs more than it saves.
    pub const FEWEST_ITERATIONS: usize = 2 * LANES;

    /// The offset in the VM of the word that holds an input while the loop runs. Exits save registers there, so nothing
    /// else is using it.
    pub fn place_of(input: Input) -> i32 {
        crate::layout::VM_SAVED_REGISTERS + 8 * i32::from(input.0)
    }

    /// Whether two accesses in the order of the body, of which the later is so many bytes further along the loop's way,
    /// would come in another order in a step.
    pub fn is_too_near(distance: i64) -> bool {
        (1..8 * LANES as i64).contains(&distance)
    }
}
