//! The cost of crossing between Rust and Lua, beside `mlua` on Lua 5.4, and of keeping many states. An argument
//! selects one row by its name.

use cpu_time::ThreadTime;
use std::hint::black_box;
use std::time::Duration;

const PAIRS: usize = 31;
const CALLS: i64 = 1_000_000;
const FUNCTION_LOOP: &str = "local add, n = ... local sum = 0 for i = 1, n do sum = add(sum, i) end return sum";
const METHOD_LOOP: &str = "local counter, n = ... for i = 1, n do counter:add(i) end";
const TEXT_LOOP: &str = "local f, n = ... for i = 1, n do f('some text') end";
const TABLE_LOOP: &str = "local f, n = ... local t = {x = 1} for i = 1, n do f(t) end";

struct Counter(i64);

impl Counter {
    fn add(&mut self, amount: i64) -> i64 {
        self.0 += amount;
        self.0
    }
}

struct TypedCounter(Counter);

impl gibbous::UserData for TypedCounter {
    fn register(registry: &mut gibbous::Registry<Self>) {
        registry.add_typed_method_mut("add", |counter, amount| Ok(counter.0.add(amount)));
    }
}

impl gibbous::UserData for Counter {
    fn register(registry: &mut gibbous::Registry<Self>) {
        registry.add_method_mut("add", |_, counter, amount| Ok(counter.add(amount)));
    }
}

impl mlua::UserData for Counter {
    fn add_methods<M: mlua::UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method_mut("add", |_, counter, amount| Ok(counter.add(amount)));
    }
}

fn is_selected(name: &str) -> bool {
    std::env::args().nth(1).is_none_or(|selected| name == selected)
}

/// Runs the two sides, which each do `count` operations, in turn. Prints the pair of runs whose ratio of CPU times is the
/// median, and the range of the middle half of the ratios.
fn compare(name: &str, count: i64, mut sides: [&mut dyn FnMut(); 2]) {
    if !is_selected(name) {
        return;
    }
    let nanoseconds = |side: &mut &mut dyn FnMut()| {
        let start = ThreadTime::now();
        side();
        start.elapsed().as_secs_f64() * 1e9 / count as f64
    };
    let speed = |[ours, theirs]: [f64; 2]| theirs / ours;
    let mut pairs: Vec<[f64; 2]> = (0..PAIRS).map(|_| sides.each_mut().map(nanoseconds)).collect();
    pairs.sort_by(|a, b| speed(*a).total_cmp(&speed(*b)));
    let [low, median, high] = [1, 2, 3].map(|quarter| speed(pairs[PAIRS * quarter / 4]));
    let [ours, theirs] = pairs[PAIRS / 2];
    println!("{name:34} gibbous {ours:9.1} ns   mlua {theirs:9.1} ns   {median:5.2}x ({low:.2}–{high:.2})");
}

fn main() {
    let (ours, theirs) = (gibbous::Lua::new(), mlua::Lua::new());
    macro_rules! each {
        ($name:literal, $source:expr, $our_value:expr, $their_value:expr) => {
            let (our_loop, our_value) = (ours.load($source).into_function().unwrap(), $our_value.unwrap());
            let (their_loop, their_value) = (theirs.load($source).into_function().unwrap(), $their_value.unwrap());
            let mut our_side = || our_loop.call((&our_value, CALLS)).unwrap();
            compare($name, CALLS, [&mut our_side, &mut || their_loop.call((&their_value, CALLS)).unwrap()]);
        };
    }
    let their_add = || theirs.create_function(|_, (a, b): (i64, i64)| Ok(a + b));
    let their_counter = || theirs.create_userdata(Counter(0));
    let typed = ours.create_typed_function(|(a, b): (i64, i64)| Ok(a + b));
    each!("create_typed_function", FUNCTION_LOOP, typed, their_add());
    each!("add_typed_method_mut", METHOD_LOOP, ours.create_userdata(TypedCounter(Counter(0))), their_counter());
    let general = ours.create_function(|_, (a, b): (i64, i64)| Ok(a + b));
    each!("create_function", FUNCTION_LOOP, general, their_add());
    each!("add_method_mut", METHOD_LOOP, ours.create_userdata(Counter(0)), their_counter());
    let our_echo = ours.create_function(|_, text: String| Ok(text));
    each!("create_function, on a String", TEXT_LOOP, our_echo, theirs.create_function(|_, text: String| Ok(text)));
    let our_reader = ours.create_function(|_, table: gibbous::Table| table.get::<i64>("x"));
    let their_reader = theirs.create_function(|_, table: mlua::Table| table.get::<i64>("x"));
    each!("create_function, reading a field", TABLE_LOOP, our_reader, their_reader);

    let source = "function(a, b) return a + b end";
    let our_add: gibbous::Function = ours.load(source).eval().unwrap();
    let their_add: mlua::Function = theirs.load(source).eval().unwrap();
    let mut our_side = || (0..CALLS / 4).for_each(|i| _ = black_box(our_add.call::<i64>((i, 1)).unwrap()));
    let mut their_side = || (0..CALLS / 4).for_each(|i| _ = black_box(their_add.call::<i64>((i, 1)).unwrap()));
    compare("Rust calls Lua", CALLS / 4, [&mut our_side, &mut their_side]);
    ours.set_time_limit(Some(Duration::from_secs(1)));
    compare("The same, with our time limit", CALLS / 4, [&mut our_side, &mut their_side]);

    let mut our_side = || (0..200).for_each(|_| drop(gibbous::Lua::new()));
    compare("Make and drop a state", 200, [&mut our_side, &mut || (0..200).for_each(|_| drop(mlua::Lua::new()))]);
    println!("A new state counts {} KB", gibbous::Lua::new().used_memory().unwrap() / 1024);
    if is_selected("Many states") {
        keep_many_states();
    }
}

fn keep_many_states() {
    let warm = |_| {
        let lua = gibbous::Lua::new();
        lua.load("local sum = 0 for i = 1, 1e5 do sum = sum + i end").exec().unwrap();
        lua
    };
    let states: Vec<_> = (0..10_000).map(warm).collect();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let size = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        Some(usize::from_str_radix(end, 16).ok()? - usize::from_str_radix(start, 16).ok()?)
    };
    let code: usize = maps.lines().filter(|line| line.contains("r-xp 00000000 00:00")).filter_map(size).sum();
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let resident = status.lines().find(|line| line.starts_with("VmRSS")).unwrap();
    println!(
        "{} states: {} mappings, {} KB mapped for code, {resident}",
        states.len(),
        maps.lines().count(),
        code / 1024
    );
}
