//! Which crates may depend on which, as the table in `docs/architecture.md` has it.

use std::fs;
use std::path::Path;

/// The crates of this workspace that a crate depends on directly, its tests aside.
fn dependencies(name: &str) -> Vec<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("Cargo.toml");
    let manifest = fs::read_to_string(path).unwrap();
    let sections = manifest.split("\n[").filter(|section| !section.starts_with("dev-dependencies"));
    let lines = sections.flat_map(str::lines).filter_map(|line| line.strip_prefix("gibbous-"));
    lines.map(|line| line.split([' ', '.']).next().unwrap().to_owned()).collect()
}

fn reaches(name: &str, other: &str) -> bool {
    dependencies(name).iter().any(|dependency| dependency == other || reaches(dependency, other))
}

#[test]
fn the_system_and_the_conventions_know_no_lua() {
    assert!(dependencies("sys").is_empty());
    assert_eq!(dependencies("abi"), ["sys"]);
}

#[test]
fn the_front_end_knows_no_heap() {
    assert!(reaches("vm", "bytecode"));
    assert!(!reaches("bytecode", "vm") && !reaches("compiler", "vm"));
}

#[test]
fn only_the_command_links_what_is_under_the_cddl() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let links = |folder: &Path| fs::read_to_string(folder.join("Cargo.toml")).unwrap().contains("inferno");
    let folders = fs::read_dir(crates).unwrap().map(|entry| entry.unwrap().path());
    assert_eq!(Vec::from_iter(folders.filter(|folder| links(folder))), [crates.join("cli")]);
}

#[test]
fn only_the_entry_points_know_the_jit() {
    for name in ["vm", "stdlib", "ffi", "profiler", "debugger"] {
        assert!(!reaches(name, "jit"), "{name}");
    }
    assert!(["cli", "liblua", "gibbous"].iter().all(|name| reaches(name, "jit")));
}
