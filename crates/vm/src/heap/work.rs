//! How much a step of the collector may still do. The unit is the time that it takes to mark a byte of small objects.

#[derive(Clone, Copy, Default)]
pub struct Work(isize);

impl Work {
    pub const UNLIMITED: Work = Work(isize::MAX);

    pub fn new(amount: usize) -> Work {
        Work(amount.try_into().unwrap_or(isize::MAX))
    }

    #[inline(always)]
    pub fn is_left(self) -> bool {
        self.0 > 0
    }

    #[inline(always)]
    pub fn left(self) -> usize {
        self.0.max(0) as usize
    }

    #[inline(always)]
    pub fn spend(&mut self, amount: usize) {
        self.0 -= amount as isize;
    }
}
