//! The bottom layers of the VM name nothing above them.

use std::fs;
use std::path::{Path, PathBuf};

const MEMORY: [&str; 4] = ["error", "heap", "slot", "value"];

fn files_in(folder: &Path) -> Option<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).ok()?.map(|entry| entry.unwrap().path());
    Some(entries.flat_map(|path| files_in(&path).unwrap_or_else(|| vec![path])).collect())
}

/// The source of a module, which is a file or a folder of files.
fn source_of(module: &str) -> Vec<(String, String)> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module);
    let files = files_in(&path).unwrap_or_else(|| vec![path.with_extension("rs")]);
    files.iter().map(|file| (file.display().to_string(), fs::read_to_string(file).unwrap())).collect()
}

#[track_caller]
fn check(module: &str, below: &[&str]) {
    for (file, text) in source_of(module) {
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        for line in code {
            let mut named = line.split("crate::").skip(1).map(|path| path.split([':', ';', ')']).next().unwrap());
            let is_allowed = named.all(|name| name == module || below.contains(&name));
            assert!(is_allowed && !line.contains("super::super"), "{file} may name only {below:?}:\n{line}");
        }
    }
}

#[test]
fn values_and_the_heap_know_no_kind_of_object() {
    MEMORY.iter().for_each(|module| check(module, &MEMORY));
}

#[test]
fn strings_know_only_memory() {
    check("string", &MEMORY);
}

#[test]
fn tables_know_only_memory_and_strings() {
    check("table", &[&MEMORY[..], &["string"]].concat());
}
