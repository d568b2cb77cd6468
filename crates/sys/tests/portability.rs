//! Who may know the processor and the operating system. Each test searches the source of every crate that is shipped, so
//! that a port has only the places named here to visit.

use std::fs;
use std::path::Path;

/// Each Rust file under a crate's `src`, by its path from `crates`.
fn sources() -> Vec<(String, String)> {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    let shipped = entries(crates).into_iter().filter(|folder| !folder.ends_with("xtask"));
    let (mut work, mut found): (Vec<_>, _) = (shipped.map(|folder| folder.join("src")).collect(), Vec::new());
    while let Some(path) = work.pop() {
        if path.is_dir() {
            work.extend(entries(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let name = path.strip_prefix(crates).unwrap().to_str().unwrap().to_owned();
            found.push((name, fs::read_to_string(&path).unwrap()));
        }
    }
    found
}

/// Whether `text` has `phrase`, and not just as a part of a longer name.
fn mentions(text: &str, phrase: &str) -> bool {
    let is_in_name = |character: char| character.is_alphanumeric() || character == '_';
    text.match_indices(phrase).any(|(start, _)| {
        let runs_before = phrase.starts_with(is_in_name) && text[..start].ends_with(is_in_name);
        let runs_after = phrase.ends_with(is_in_name) && text[start + phrase.len()..].starts_with(is_in_name);
        !runs_before && !runs_after
    })
}

/// Each line that mentions one of the phrases, in the files that `is_searched` accepts.
fn search(phrases: &[&str], is_searched: impl Fn(&str) -> bool) -> Vec<String> {
    let mut found = Vec::new();
    for (path, text) in sources().iter().filter(|(path, _)| is_searched(path)) {
        let lines = (1..).zip(text.lines()).filter(|(_, line)| phrases.iter().any(|phrase| mentions(line, phrase)));
        found.extend(lines.map(|(number, line)| format!("{path}:{number}: {}", line.trim())));
    }
    found
}

#[track_caller]
fn only_in(places: &[&str], phrases: &[&str]) {
    let found = search(phrases, |path| !places.iter().any(|place| path.starts_with(place)));
    assert!(found.is_empty(), "only {places:?} may have these:\n{}", found.join("\n"));
    for place in places {
        assert!(!search(phrases, |path| path.starts_with(place)).is_empty(), "{place} needs no permission");
    }
}

#[track_caller]
fn never_in(places: &[&str], phrases: &[&str]) {
    for place in places {
        assert!(sources().iter().any(|(path, _)| path.starts_with(place)), "there is no {place}");
        let found = search(phrases, |path| path.starts_with(place));
        assert!(found.is_empty(), "{place} may not have these:\n{}", found.join("\n"));
    }
}

#[test]
fn assembly_and_registers_belong_to_a_convention_or_a_target() {
    let (intel, arm) =
        (["abi/src/system_v/", "jit/src/x64/", "sys/src/memcheck.rs"], ["abi/src/aapcs64/", "jit/src/arm64/"]);
    only_in(&[&intel[..], &arm, &["sys/src/processor.rs"]].concat(), &["asm!", "naked_asm!", "global_asm!", "dynasm!"]);
    only_in(&intel, &["rax", "rbx", "rcx", "rdx", "rsp", "r14", "r15", "xmm0", "fs:0", "eightbyte", "eightbytes"]);
    only_in(&arm, &["x8", "x16", "x26", "x28", "x30", "xzr", "tpidr_el0", "NEON"]);
}

#[test]
fn one_file_chooses_the_target() {
    only_in(&["jit/src/backend.rs", "jit/src/x64/"], &["x64::", "yaxpeax_x86"]);
    only_in(&["jit/src/backend.rs", "jit/src/arm64/"], &["arm64::", "yaxpeax_arm"]);
    only_in(&["jit/src/masm/operands.rs", "jit/src/x64/", "jit/src/arm64/"], &["dynasmrt"]);
}

#[test]
fn few_files_ask_which_processor_this_is() {
    let switches = ["abi/src/lib.rs", "jit/src/backend.rs", "jit/src/lib.rs", "sys/src/"];
    // Debian's folders of C modules are named for the processor, and `jit.arch` names it.
    let names = ["stdlib/src/package/path.rs", "stdlib/src/jit/mod.rs"];
    only_in(&[&switches[..], &names].concat(), &["target_arch"]);
}

#[test]
fn a_target_knows_no_graph() {
    never_in(
        &["jit/src/x64/", "jit/src/arm64/", "jit/src/masm/"],
        &["Op::", "Graph", "ValueId", "lower::", "runtime::"],
    );
}

#[test]
fn the_back_end_does_not_see_the_live_vm() {
    let back_end = ["jit/src/allocate/", "jit/src/lower/", "jit/src/masm/", "jit/src/x64/", "jit/src/arm64/"];
    never_in(&back_end, &["gibbous_vm::Vm", "&Vm", "&mut Vm", "Gc", "SlotPtr", "Unit", "build::", "oracle::"]);
}

#[test]
fn only_sys_calls_the_operating_system() {
    // Lua defines streams, locales, dates, formats and its default allocator by the C library's, which these wrap.
    let wrappers = [
        "bytecode/src/number/point.rs",
        "capi/src/auxiliary/files.rs",
        "stdlib/src/",
        "vm/src/api/stdio.rs",
        "vm/src/heap/allocator.rs",
        "vm/src/semantics/locale.rs",
    ];
    only_in(&[&wrappers[..], &["sys/src/"]].concat(), &["libc"]);
    let memory = ["libc::mmap", "libc::munmap", "libc::mprotect", "libc::madvise", "libc::sysconf"];
    let linker = ["libc::dlopen", "libc::dlsym", "libc::dladdr", "__errno_location"];
    let signals = ["libc::sigaction", "libc::signal", "libc::timer_create", "libc::pthread_atfork", "libc::fork"];
    only_in(&["sys/src/"], &[&memory[..], &linker, &signals].concat());
}
