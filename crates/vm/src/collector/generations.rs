//! Lists of objects that need work when they die. A young collection looks only at the members added since the last.

/// A list whose first `old` members survived the last collection.
pub(crate) struct Generations<T> {
    pub all: Vec<T>,
    old: usize,
}

impl<T> Default for Generations<T> {
    fn default() -> Self {
        Generations { all: Vec::new(), old: 0 }
    }
}

impl<T: Copy> Generations<T> {
    pub fn push(&mut self, member: T) {
        self.all.push(member);
    }

    pub(super) fn young(&self) -> &[T] {
        &self.all[self.old..]
    }

    /// Makes every member young, for a full collection to judge.
    pub(super) fn rejuvenate(&mut self) {
        self.old = 0;
    }

    /// Removes and returns the young members that are not to be kept. The others become old.
    pub(super) fn sweep(&mut self, mut keep: impl FnMut(T) -> bool) -> Vec<T> {
        let removed = self.all.extract_if(self.old.., |member| !keep(*member)).collect();
        self.old = self.all.len();
        removed
    }
}
