//! The three searches for a border. Each looks in the nominal array part first, and goes beyond it only if that ends
//! with a value.

use gibbous_bytecode::dialect::TableRules;

use super::Nominal;

impl Nominal {
    /// The border that `#` gives.
    #[inline]
    pub fn measure(&mut self, has: impl Fn(usize) -> bool) -> usize {
        match self.rules() {
            TableRules::Lua54 => self.measure_from_reach(has),
            TableRules::Lua55 => {
                let border = self.search_near(self.hint().unwrap_or(self.size() / 2), has);
                self.reach = border.min(self.size()) as u32 | Nominal::HINT;
                border
            }
            TableRules::LuaJit => self.search_from_end(has),
        }
    }

    #[inline]
    fn measure_from_reach(&mut self, has: impl Fn(usize) -> bool) -> usize {
        let (size, start) = (self.size(), self.start());
        let border = if start > 0 && !has(start) {
            if start > 1 && has(start - 1) { start - 1 } else { bisect(0, start, &has) }
        } else if !has(start + 1) {
            start
        } else if start < size && !has(size) {
            bisect(start, size, &has)
        } else if start < size && !has(size + 1) {
            size
        } else {
            search_upward(size.max(1), &has)
        };
        let is_remembered = size.is_power_of_two() && size / 2 < border && border < size;
        self.reach = if is_remembered { border } else { start } as u32;
        border
    }

    /// A border, looked for first among the few keys next to `start`, then in the rest of the array part, and
    /// last beyond that.
    fn search_near(self, start: usize, has: impl Fn(usize) -> bool) -> usize {
        const NEARBY: usize = 4;
        let size = self.size();
        if size > 0 {
            let start = start.max(1);
            if !has(start) {
                let lowest = start.saturating_sub(NEARBY).max(1);
                return (lowest..start).rfind(|&key| has(key)).unwrap_or_else(|| bisect(0, lowest, &has));
            }
            let highest = size.min(start + NEARBY);
            if let Some(border) = (start..highest).find(|&key| !has(key + 1)) {
                return border;
            }
            if !has(size) {
                return bisect(highest, size, &has);
            }
        }
        if !has(size + 1) {
            return size;
        }
        if !has(size + 2) {
            return size + 1;
        }
        // Keys that are all powers of two would lead the doubling to an enormous border. Lua defeats that by chance, and we
        // by not believing in a list that is longer than the table has room for.
        let border = search_upward(size + 2, &has);
        let is_plausible = border <= 2 * (self.last_followed() + self.nodes());
        if is_plausible { border } else { (size + 1..border).find(|&key| !has(key + 1)).unwrap_or(border) }
    }

    fn search_from_end(self, has: impl Fn(usize) -> bool) -> usize {
        /// From here, the next doubling would overflow an `int`.
        const TOO_FAR: usize = (1 << 30) - 1;
        let size = self.size();
        if size > 0 && !has(size) {
            return bisect(0, size, has);
        }
        let (mut present, mut probe) = (size, size + 1);
        while has(probe) {
            if probe >= TOO_FAR {
                return (1..).take_while(|&key| has(key)).count();
            }
            (present, probe) = (probe, 2 * probe);
        }
        bisect(present, probe, has)
    }
}

/// A border from `present`, which has a value or is 0, up to before `absent`.
fn bisect(mut present: usize, mut absent: usize, has: impl Fn(usize) -> bool) -> usize {
    while absent - present > 1 {
        let middle = present.midpoint(absent);
        *if has(middle) { &mut present } else { &mut absent } = middle;
    }
    present
}

/// A border at or above `present`, found by doubling.
fn search_upward(mut present: usize, has: impl Fn(usize) -> bool) -> usize {
    const LARGEST_KEY: usize = i64::MAX as usize;
    while present < LARGEST_KEY {
        let probe = LARGEST_KEY.min(2 * present);
        if !has(probe) {
            return bisect(present, probe, has);
        }
        present = probe;
    }
    present
}
