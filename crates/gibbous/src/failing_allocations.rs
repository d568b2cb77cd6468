//! Tests that fail each allocation of a varied script in turn, in every mode. They are here because no public function
//! can make an allocation fail.

use crate::{Error, Function, Lua, Registry, Result, UserData, Variadic};
use gibbous_vm::heap::{AllocFunction, Allocator};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Range;

const SCRIPT: &str = include_str!("../tests/api/varied.lua");

thread_local! {
    /// The bytes that this thread has taken from Rust's allocator or for a state's heap, and not given back.
    static LIVE: Cell<isize> = const { Cell::new(0) };
    /// The requests that the state's own allocator is to refuse, and how many it has had.
    static REFUSED: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
    static REQUESTS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it is the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE.set(LIVE.get() + layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        LIVE.set(LIVE.get() - layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// A `lua_Alloc` whose data is the one that it stands in front of.
unsafe extern "C" fn refusing(inner: *mut c_void, old: *mut c_void, old_size: usize, size: usize) -> *mut c_void {
    let (start, end) = REFUSED.get();
    if size > 0 && (start..end).contains(&REQUESTS.replace(REQUESTS.get() + 1)) {
        return std::ptr::null_mut();
    }
    LIVE.set(LIVE.get() + size as isize - old_size as isize);
    // SAFETY: `stand_in_front` made the data of the default allocator, which needs none itself.
    unsafe { std::mem::transmute::<*mut c_void, AllocFunction>(inner)(std::ptr::null_mut(), old, old_size, size) }
}

fn stand_in_front(allocator: &mut Allocator) {
    (allocator.data, allocator.function) = (allocator.function as *mut c_void, refusing);
}

fn with_allocator<T>(lua: &Lua, action: impl FnOnce(&mut Allocator) -> T) -> T {
    action(&mut lua.enter().unwrap().inside().vm().heap.allocator)
}

struct Note(String);

impl UserData for Note {
    fn register(registry: &mut Registry<Self>) {
        registry.add_field_method_get("text", |_, note| Ok(note.0.clone()));
        registry
            .add_method("each", |_, note, visit: Function| visit.call::<Vec<String>>((note.0.as_str(), vec![1, 2])));
    }
}

fn run_script(lua: &Lua) -> Result<String> {
    let note = lua.create_function(|_, words: Variadic<String>| Ok(Note(words.concat())))?;
    let (thread, numbers) = (lua.create_thread(lua.load(SCRIPT).set_name("varied").into_function()?)?, vec![3, 1, 2]);
    thread.resume::<()>((note, lua.to_value(&numbers)?))?;
    thread.resume("again")
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Level {
    /// Each object, and each question to the memory limit.
    Objects,
    /// Each call of the state's `lua_Alloc`.
    Allocator,
}

/// Runs the script in a new state with some requests failing, and gives the number of requests.
fn attempt(mode: &str, level: Level, failing: Range<usize>, expected: &str) -> usize {
    let lua = Lua::with_options(mode).unwrap();
    with_allocator(&lua, stand_in_front);
    with_allocator(&lua, |allocator| {
        allocator.plan_failures(if level == Level::Objects { failing.clone() } else { 0..0 })
    });
    REFUSED.set(if level == Level::Allocator { (failing.start, failing.end) } else { (0, 0) });
    REQUESTS.set(0);
    match run_script(&lua) {
        Ok(result) => assert_eq!(result, expected, "{mode} {level:?} {failing:?}"),
        Err(Error::Memory) => assert!(!failing.is_empty()),
        Err(error) => {
            assert!(error.to_string().contains("not enough memory"), "{mode} {level:?} {failing:?}: {error:#}")
        }
    }
    let (calls, objects) = (REQUESTS.get(), with_allocator(&lua, Allocator::end_plan));
    REFUSED.set((0, 0));
    lua.gc_collect().unwrap();
    assert_eq!(lua.load("#table.concat({('x'):rep(50), 1})").eval::<i64>().unwrap(), 51);
    if level == Level::Objects { objects } else { calls }
}

/// Under `--stress=alloc`, every object is a request of its own.
fn fail_each_in_turn(mode: &str) {
    let expected = run_script(&Lua::new()).unwrap();
    let growth = |level, failing| {
        let before = LIVE.get();
        (attempt(mode, level, failing, &expected), LIVE.get() - before)
    };
    // The heap's first blocks are taken before the count begins, and given back within it.
    let (_, (_, usual)) = (growth(Level::Objects, 0..0), growth(Level::Objects, 0..0));
    for level in [Level::Objects, Level::Allocator] {
        let (requests, _) = growth(level, 0..0);
        println!("{mode}: {requests} requests at the level of {level:?}");
        assert!(requests > if level == Level::Objects { 300 } else { 3 });
        for first in 0..requests {
            // The retry after an emergency collection succeeds, or everything fails from then on.
            for failing in [first..first + 1, first..usize::MAX] {
                assert_eq!(growth(level, failing.clone()).1, usual, "a leak with {mode} {level:?} {failing:?}");
            }
        }
    }
}

#[test]
fn interpreted() {
    fail_each_in_turn("--jit=off --stress=alloc");
}

#[test]
fn compiled_when_hot() {
    fail_each_in_turn("--jit=on --stress=alloc");
}

#[test]
fn compiled_eagerly() {
    fail_each_in_turn("--jit=eager --stress=alloc");
}

#[test]
fn compiled_eagerly_under_stress() {
    fail_each_in_turn("--jit=eager --stress=deopt,alloc");
}

#[test]
fn optimized_code_outlasts_an_allocator_that_keeps_refusing() {
    let lua = Lua::with_options("--jit=eager").unwrap();
    let script = "local list
        local function grow(count) for _ = 1, count do list = {list} end end
        for _ = 1, 5 do grow(10) end
        return function() for _ = 1, 5 do pcall(grow, 1e9) end list = nil end";
    let fill: Function = lua.load(script).eval().unwrap();
    with_allocator(&lua, stand_in_front);
    REFUSED.set((0, usize::MAX));
    assert!(matches!(fill.call(()), Ok(()) | Err(Error::Memory)));
    REFUSED.set((0, 0));
    assert_eq!(lua.load("#('x'):rep(50)").eval::<i64>().unwrap(), 50);
}
