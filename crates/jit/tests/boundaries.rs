//! What each folder of the middle end must not know, as `docs/architecture.md` has it.

use std::fs;
use std::path::{Path, PathBuf};

/// The ways into the live VM. Without one of these names, nothing can get hold of an object or a site.
const LIVE_VM: &[&str] = &["Vm", "Gc", "SitePtr", "SlotPtr", "Ffi"];
/// The modules that come after the passes.
const BACK_END: &[&str] = &["allocate", "arm64", "backend", "lower", "masm", "x64"];

fn crates() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// The Rust files in a folder and below it, with their code. Comments are left out.
fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let mut found = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(sources(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            found.push((path, text.lines().flat_map(|line| [line.split("//").next().unwrap(), "\n"]).collect()));
        }
    }
    found
}

fn is_part_of_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// What comes before each use of a name in some code.
fn uses<'a>(code: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    let around = code.match_indices(name).map(move |(start, _)| (&code[..start], &code[start + name.len()..]));
    around
        .filter(|(before, after)| !before.ends_with(is_part_of_name) && !after.starts_with(is_part_of_name))
        .map(|own| own.0)
}

/// Whether some code names a type. A variant of an enum, such as `Event::Gc`, does not count.
fn names_type(code: &str, name: &str) -> bool {
    let is_variant = |before: &str| {
        let owner =
            before.strip_suffix("::").and_then(|path| path.rsplit(|character| !is_part_of_name(character)).next());
        owner.is_some_and(|owner| owner.starts_with(char::is_uppercase))
            || code[before.len() + name.len()..].starts_with('(')
    };
    uses(code, name).any(|before| !is_variant(before))
}

/// Whether some code names a module of its own crate, alone or in a list of imports.
fn names_module(code: &str, name: &str) -> bool {
    let is_path =
        |before: &str| before.ends_with("crate::") || before.rsplit(';').next().unwrap().contains("use crate::{");
    uses(code, name).any(is_path)
}

fn forbid(folder: &str, names: &[&str], is_named: fn(&str, &str) -> bool) {
    let files = sources(&crates().join("jit/src").join(folder));
    assert!(!files.is_empty());
    for (path, code) in files {
        for name in names {
            assert!(!is_named(&code, name), "{} must not know {name}", path.display());
        }
    }
}

#[test]
fn only_the_oracle_sees_the_live_vm() {
    for folder in ["analysis", "build", "ir", "passes"] {
        forbid(folder, LIVE_VM, names_type);
    }
    let oracle: String = sources(&crates().join("jit/src/oracle")).into_iter().map(|(_, code)| code).collect();
    assert!(["Vm", "Gc", "SitePtr"].iter().all(|name| names_type(&oracle, name)), "the names to look for have changed");
}

#[test]
fn the_ir_and_its_passes_know_nothing_of_how_a_graph_was_built() {
    for folder in ["ir", "passes"] {
        forbid(folder, &["analysis", "build", "oracle"], names_module);
    }
    forbid("ir", &["passes"], names_module);
    forbid("analysis", &["build", "ir", "oracle", "passes"], names_module);
    forbid("oracle", &["build", "passes"], names_module);
}

#[test]
fn the_middle_end_does_not_know_the_target() {
    for folder in ["analysis", "build", "ir", "oracle", "passes"] {
        forbid(folder, BACK_END, names_module);
    }
}

#[test]
fn only_the_policy_counts_failures() {
    for (path, code) in sources(&crates().join("jit/src")) {
        assert_eq!(code.contains("failures_at"), path.ends_with("oracle/policy.rs"), "{}", path.display());
    }
}

#[test]
fn only_the_front_end_and_the_bytecode_crate_know_opcodes() {
    for name in ["vm", "jit", "stdlib", "capi", "ffi", "profiler", "debugger", "gibbous", "cli"] {
        for (path, code) in sources(&crates().join(name).join("src")) {
            assert!(!names_type(&code, "OpCode") && !code.contains(".opcode()"), "{} knows opcodes", path.display());
        }
    }
}

#[test]
fn code_asks_for_a_fact_and_not_for_the_dialect() {
    // These pair each dialect with something of its own, or choose one for a test.
    let may_name_dialects = ["capi/src/abis", "gibbous/src/lua.rs", "debugger/src/lines.rs"];
    for name in ["compiler", "vm", "jit", "stdlib", "capi", "ffi", "profiler", "debugger", "gibbous", "cli"] {
        for (path, code) in sources(&crates().join(name).join("src")) {
            let file = path.strip_prefix(crates()).unwrap();
            let may_name = may_name_dialects.iter().any(|place| file.starts_with(place));
            assert!(may_name || !code.contains("Dialect::Lua5"), "{} names a dialect", file.display());
            let chooses_functions = file == Path::new("stdlib/src/declare.rs");
            assert_eq!(code.contains(".edition"), chooses_functions, "{} and the library's edition", file.display());
            let makes_flag = code.contains("by_edition(call, true") || code.contains("by_edition(call, false");
            assert!(!makes_flag, "{} needs a fact, not the edition", file.display());
        }
    }
}
