//! Where optimized code keeps the results of an inner loop that it has run ahead of time. The JIT's `ir/look_ahead.rs` explains
//! them. They are numbers, and the tables are only compared, so the collector need not know of either.

#[repr(C)]
pub struct LookAheadRoom {
    /// The outer loop's index for the first column, and the one at which the next window is due.
    pub first: i64,
    pub next: i64,
    pub targets: [usize; LookAheadRoom::TARGETS],
    pub results: [[u64; LookAheadRoom::COLUMNS]; LookAheadRoom::ROWS],
}

impl LookAheadRoom {
    pub const TARGETS: usize = 4;
    pub const COLUMNS: usize = 33;
    pub const ROWS: usize = 6;
}

impl Default for LookAheadRoom {
    fn default() -> LookAheadRoom {
        LookAheadRoom { first: 0, next: 0, targets: [0; _], results: [[0; _]; _] }
    }
}
