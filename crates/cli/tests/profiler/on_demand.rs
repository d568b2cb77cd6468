//! The functions of the module `gibbous`.

use crate::{BUSY, DIALECTS, Folded, Folder, has_all};

#[test]
fn a_profile_has_only_what_ran_between_its_start_and_its_stop() {
    let script = "local gibbous = require 'gibbous'
        local function spin() for i = 1, 1e5 do end end
        local function outside() spin() end
        local function inside() spin() end
        busy(outside) busy(inside)
        assert(gibbous.start_profile())
        assert(select(2, gibbous.start_profile 'memory') == 'a profile is being taken already')
        busy(inside)
        assert(gibbous.write_profile 'early.folded' and gibbous.stop_profile())
        busy(outside)
        assert(gibbous.write_profile 'p.folded' and not gibbous.stop_profile())";
    let folder = Folder::with(&[BUSY, script].concat());
    for dialect in DIALECTS {
        folder.run(&[dialect]);
        for stacks in ["early.folded", "p.folded"].map(|file| Folded(folder.read(file))) {
            stacks.has("inside (s.lua:5);spin (s.lua:3);", 50.0);
            assert_eq!(stacks.share("outside"), 0.0);
        }
    }
}

#[test]
fn memory_can_be_looked_at_from_within_a_coroutine() {
    let script = "local gibbous, grow = require 'gibbous', require 'grow'
        collectgarbage()
        coroutine.wrap(function()
          assert(gibbous.start_profile 'memory')
          local hoard = grow()
          assert(gibbous.write_profile 'm.folded' and gibbous.write_heap_snapshot 'h.txt')
        end)()
        assert(select(2, gibbous.write_heap_snapshot 'h.png'):find 'needs a file ending in .heapsnapshot or .txt')
        assert(select(2, gibbous.write_profile 'absent/p.txt'):find 'cannot write absent/p.txt: No such file')
        assert(not pcall(gibbous.start_profile, 'space'))";
    let folder = Folder::with(script);
    folder.add(
        "grow.lua",
        "local function grow()\n  local list = {} for i = 1, 2e4 do list[i] = { i } end return list\nend\nreturn grow",
    );
    folder.run(&[]);
    // The function's name is in a chunk that has been collected.
    Folded(folder.read("m.folded")).has("grow (./grow.lua:1);at line 2", 90.0);
    has_all(&folder.read("h.txt"), &["running coroutine > local 'hoard'"]);
}

#[test]
fn the_sandbox_has_no_tools() {
    let script = "local ok, gibbous = pcall(require, 'gibbous') assert(not ok or next(gibbous, next(gibbous)) == nil)";
    assert_eq!(Folder::with(script).run(&["--sandbox"]), "");
}
