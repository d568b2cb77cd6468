//! Profiles, snapshots and coverage in a host.

use gibbous::{Lua, Profile, Table};
use std::path::{Path, PathBuf};

fn file(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(&path, "").unwrap();
    path
}

#[track_caller]
fn has(file: &Path, part: &str) {
    let text = std::fs::read_to_string(file).unwrap();
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[test]
fn a_host_profiles_a_sandbox_whose_scripts_cannot() {
    let (lua, report) = (Lua::sandboxed(), file("host-profile.txt"));
    assert!(lua.stop_profile().is_err());
    lua.start_profile(Profile::Memory).unwrap();
    let _held: Table = lua.load("local list = {} for i = 1, 2e4 do list[i] = {} end return list").eval().unwrap();
    lua.write_profile(&report).unwrap();
    has(&report, "Still live, by line");
    lua.stop_profile().unwrap();
    lua.write_heap_snapshot(&report).unwrap();
    has(&report, "%  host's handle\n");

    lua.start_profile(Profile::Time).unwrap();
    lua.load("local function spin() for i = 1, 1e5 do end end local stop = os.clock() + 0.3 while os.clock() < stop do spin() end").exec().unwrap();
    // The timer is this thread's, and the state may still go to another.
    std::thread::scope(|scope| scope.spawn(|| lua.stop_profile().and_then(|()| lua.write_profile(&report))).join())
        .unwrap()
        .unwrap();
    has(&report, "Profile: ");
}

#[test]
fn coverage_is_written_when_a_state_is_dropped() {
    let (script, report) = (file("covered.lua"), file("covered.info"));
    std::fs::write(&script, "for i = 1, 3 do\n  total = i\nend").unwrap();
    for _ in 0..2 {
        let lua = Lua::with_options(&format!("--coverage={}", report.display())).unwrap();
        lua.load(&format!("dofile [[{}]]", script.display())).exec().unwrap();
    }
    has(&report, "\nDA:2,6,");
}
