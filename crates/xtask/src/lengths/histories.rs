//! Random histories of one list: how it is made, and then what is stored, cleared, read and measured.
//!
//! A history is the body of a function, in what all dialects share. It has the value `v`, the nil `none`, and `note`,
//! which records a length. Where the oracle has them, it also uses `create` and `clear`. Fields are never cleared one by
//! one, as what follows from that changes from run to run.

use fastrand::Rng;
use gibbous_bytecode::dialect::TableRules;

struct History {
    rules: TableRules,
    random: Rng,
    /// About the highest key so far.
    top: usize,
    fields: usize,
}

pub fn generate(rules: TableRules, seed: u64) -> String {
    let mut history = History { rules, random: Rng::with_seed(seed), top: 0, fields: 0 };
    let mut lines = vec![history.construction()];
    if history.top == 0 || history.random.u8(..4) == 0 {
        lines.push(history.growth());
    }
    for _ in 0..history.random.usize(1..6) {
        lines.push(history.step());
    }
    lines.push("note(#t)".into());
    lines.join("\n")
}

impl History {
    fn size(&mut self) -> usize {
        let most = [4, 9, 9, 18, 40, 140][self.random.usize(..6)];
        self.random.usize(1..=most)
    }

    fn key(&mut self) -> usize {
        self.random.usize(1..=self.top.max(1))
    }

    fn value(&mut self, holes: u8) -> &'static str {
        let choices = if self.random.u8(..100) < holes { ["nil", "none"] } else { ["v", "1"] };
        choices[self.random.usize(..2)]
    }

    fn holes(&mut self) -> u8 {
        [0, 0, 15, 40][self.random.usize(..4)]
    }

    fn values(&mut self, count: usize) -> Vec<String> {
        let holes = self.holes();
        (0..count).map(|_| self.value(holes).into()).collect()
    }

    fn field(&mut self) -> String {
        self.fields += 1;
        format!("f{}", self.fields)
    }

    /// Once in so many times, under LuaJIT's rules alone.
    fn is_for_luajit(&mut self, times: u8) -> bool {
        self.rules == TableRules::LuaJit && self.random.u8(..times) == 0
    }

    fn construction(&mut self) -> String {
        if self.rules != TableRules::Lua54 && self.random.u8(..8) == 0 {
            return format!("local t = create({}, {})", self.size() - 1, self.random.usize(..6));
        }
        let fields = if self.random.u8(..3) == 0 { self.random.usize(1..7) } else { 0 };
        let mut items: Vec<_> = (0..fields).map(|_| format!("{} = v", self.field())).collect();
        if self.is_for_luajit(10) {
            items.insert(0, format!("[0] = {}", self.value(0)));
        }
        let kind = self.random.u8(..10);
        self.top = if kind < 5 { 0 } else { self.size().min(60) };
        let values = self.values(self.top);
        match kind {
            0..8 => items.extend(values),
            8 => items.push(format!("spread({})", values.join(", "))),
            _ => items.extend((1..).zip(values).map(|(key, value)| format!("[{key}] = {value}"))),
        }
        format!("local t = {{{}}}", items.join(", "))
    }

    fn growth(&mut self) -> String {
        let (first, count) = (self.top + 1, self.size());
        self.top += count;
        let last = self.top;
        if first == 1 && self.is_for_luajit(6) {
            return format!("for i = 0, {last} do t[i] = v end");
        }
        match self.random.u8(..10) {
            0 | 1 => format!("for i = {first}, {last} do t[i] = v end"),
            2 => format!("for _ = 1, {count} do t[#t + 1] = v end"),
            3 => format!("for _ = 1, {count} do table.insert(t, v) end"),
            4 => format!("for i = {last}, {first}, -1 do t[i] = v end"),
            5 => format!(
                "local from = {{{}}} for i = 1, {count} do t[{} + i] = from[i] end",
                self.values(count).join(", "),
                first - 1
            ),
            6 => format!("for i = {first}, {last} do if i % {} ~= 0 then t[i] = v end end", self.random.usize(2..6)),
            7 if count < 12 => {
                let targets: Vec<_> = (first..=last).map(|key| format!("t[{key}]")).collect();
                format!("{} = {}", targets.join(", "), self.values(count).join(", "))
            }
            kind => {
                let mut keys: Vec<_> = (first..=last).collect();
                if kind == 8 {
                    self.random.shuffle(&mut keys);
                }
                let values = self.values(count);
                keys.iter().zip(values).map(|(key, value)| format!("t[{key}] = {value} ")).collect()
            }
        }
    }

    fn step(&mut self) -> String {
        if self.is_for_luajit(30) {
            return "t[0] = v".into();
        }
        if self.is_for_luajit(15) {
            self.top = 0;
            return format!("clear(t) {}", self.growth());
        }
        let (key, top, few) = (self.key(), self.top, self.random.usize(1..4));
        match self.random.u8(..25) {
            0..5 => format!("t[{key}] = {}", self.value(100)),
            5 => format!("t[{few}] = nil"),
            6 => format!("t[{top}] = nil"),
            7 => format!("for i = {key}, {} do t[i] = nil end", self.key().max(key)),
            8 => format!("for i = {top}, {key}, -1 do t[i] = nil end"),
            9 => format!("for i = {key}, {top}, {} do t[i] = nil end", few + 1),
            10 => format!("for _ = 1, {key} do table.remove(t) end"),
            11 => format!("for _ = 1, {few} do t[#t] = nil end"),
            12 => format!("if #t >= {key} then table.remove(t, {key}) end"),
            13 => format!("if #t >= {key} then table.insert(t, {key}, v) end"),
            14 => format!("t[{key}] = v"),
            15 => {
                self.top += few + 1;
                format!("t[{}] = v", self.top)
            }
            16 => format!("t.{} = v", self.field()),
            17 => "for _ in ipairs(t) do end".into(),
            18 => format!("for i = 1, {} do if t[i] == 0 then return end end", top + few - 1),
            19 | 20 => self.growth(),
            21 => {
                // The list serves as a queue, is drained, and starts again from key 1.
                let (last, waiting) = (top + 3 * self.size(), self.size().min(12));
                self.top = 0;
                let passing = format!("for i = 1, {last} do t[i + {waiting}] = v t[i] = nil end");
                format!("{passing} for i = {last}, {} do t[i] = nil end {}", last + waiting, self.growth())
            }
            _ => "note(#t)".into(),
        }
    }
}
