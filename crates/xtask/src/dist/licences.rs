//! The licences of the crates that are linked into the command and the C libraries.
//!
//! The notice is made from the crates' own files each time, so it cannot fall behind `Cargo.lock`. Which licences are
//! allowed is for `deny.toml` to say.

use crate::target::TRIPLES;
use crate::workspace;
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

pub const NOTICE: &str = "THIRD-PARTY-LICENSES";

/// What the name of a file with a crate's terms starts with.
const FILE_NAMES: [&str; 6] = ["COPYING", "COPYRIGHT", "LICENCE", "LICENSE", "NOTICE", "UNLICENSE"];

const PREFACE: &str = "\
The licences of what is linked into the gibbous command and the C libraries

The crates come first, and then each text once, under the crates that it covers.
No crate has been changed. Its source is in its repository, and Cargo fetches it
by its name and version.

Rust's standard library is linked in too. It is under the MIT licence, copyright
the Rust Project Contributors. Where RUST-LICENSES.html is installed beside this
file, that has the notices of the version that was used, and of its own crates.
";

fn output_of(command: &mut Command) -> Result<String> {
    let output = command.current_dir(workspace::root()).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}

/// Others' crates in the command and in the libraries, on any processor that is supported, each as `NAME vVERSION`.
/// It asks about the whole workspace, since that is built at once, with every feature that any member wants.
fn linked_crates() -> Result<[BTreeSet<String>; 2]> {
    let mut tree = Command::new(env!("CARGO"));
    tree.args(["tree", "--locked", "--workspace", "--edges=normal,no-proc-macro", "--prefix=none", "--no-dedupe"]);
    let trees = output_of(tree.args(TRIPLES.map(|triple| format!("--target={triple}"))))?;
    Ok(["gibbous-cli ", "gibbous-liblua "].map(|member| {
        let lines = trees.split("\n\n").filter(|tree| tree.starts_with(member)).flat_map(str::lines);
        // Only our own have a path after their version, in brackets.
        lines.filter(|line| !line.contains('(')).map(String::from).collect()
    }))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A package's own files of terms. A few are published with none, and get the standard texts of the licences they name.
fn terms_of(package: &Value) -> Result<Vec<String>> {
    let mut terms = Vec::new();
    for entry in fs::read_dir(Path::new(text(&package["manifest_path"])).with_file_name(""))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_uppercase();
        if FILE_NAMES.iter().any(|start| name.starts_with(start)) {
            terms.push(fs::read_to_string(entry.path())?);
        }
    }
    if terms.is_empty() {
        for named in spdx::Expression::parse_mode(text(&package["license"]), spdx::ParseMode::LAX)?.requirements() {
            terms.push(named.req.license.id().context("its licence has no standard text")?.text().into());
        }
    }
    Ok(terms)
}

fn notice() -> Result<String> {
    let [in_command, in_libraries] = linked_crates()?;
    let mut metadata = Command::new(env!("CARGO"));
    metadata.args(["metadata", "--locked", "--format-version=1"]);
    let metadata: Value =
        output_of(metadata.args(TRIPLES.map(|triple| format!("--filter-platform={triple}"))))?.parse()?;
    let packages = metadata["packages"].as_array().context("Cargo lists no packages")?;
    let name_of = |package: &Value| format!("{} v{}", text(&package["name"]), text(&package["version"]));

    let (mut notice, mut users_by_text) = (String::from(PREFACE), BTreeMap::<String, BTreeSet<&str>>::new());
    for name in in_command.union(&in_libraries) {
        let package = packages.iter().find(|package| name_of(package) == *name);
        let package = package.with_context(|| format!("Cargo does not describe {name}"))?;
        writeln!(notice, "\nCrate: {name}{}", if in_libraries.contains(name) { "" } else { " (only in the command)" })?;
        let authors = package["authors"].as_array().into_iter().flatten();
        for fact in [&package["license"], &package["repository"]].into_iter().chain(authors).filter_map(Value::as_str) {
            writeln!(notice, "  {fact}")?;
        }
        for terms in terms_of(package).with_context(|| format!("cannot read the licence of {name}"))? {
            users_by_text.entry(terms.replace("\r\n", "\n").trim_end().into()).or_default().insert(name);
        }
    }
    for (terms, users) in users_by_text {
        let users = String::from_iter(users.iter().map(|name| format!("Covers: {name}\n")));
        writeln!(notice, "\n{:=<80}\n{users}\n{terms}", "")?;
    }
    Ok(notice)
}

pub fn write(folder: &Path) -> Result<()> {
    fs::write(folder.join(NOTICE), notice()?)?;
    // The Rust project's own toolchains have this file. A distribution's may not.
    let compiler = std::env::var_os("RUSTC").unwrap_or("rustc".into());
    let toolchain = output_of(Command::new(compiler).arg("--print=sysroot"))?;
    let notices = Path::new(toolchain.trim_end()).join("share/doc/rust/COPYRIGHT-library.html");
    if notices.exists() {
        fs::copy(notices, folder.join("RUST-LICENSES.html"))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_linked_crate_has_its_terms_in_the_notice() {
        let notice = notice().unwrap();
        let crates = Vec::from_iter(notice.lines().filter_map(|line| line.strip_prefix("Crate: ")));
        let is_only_in_command = |name: &str| {
            let line = crates.iter().find(|line| line.starts_with(&format!("{name} v")));
            line.map(|line| line.ends_with("(only in the command)"))
        };
        assert_eq!(is_only_in_command("inferno"), Some(true));
        assert_eq!(["libc", "yaxpeax-arm", "yaxpeax-x86"].map(is_only_in_command), [Some(false); 3]);
        // A developer's tool, a test's, a macro, and one of our own.
        assert_eq!(["roff", "proptest", "dynasm", "gibbous-vm"].map(is_only_in_command), [None; 4]);

        for name in crates.iter().map(|line| line.split(" (").next().unwrap()) {
            assert!(notice.contains(&format!("\nCovers: {name}\n")), "{name}");
        }
        let terms_of = |name: &str| notice.split(&format!("\nCovers: {name} v")).nth(1).unwrap()[..200].to_uppercase();
        assert!(terms_of("inferno").contains("COMMON DEVELOPMENT AND DISTRIBUTION LICENSE"));
        // It comes with no file.
        assert!(terms_of("dynasmrt").contains("MOZILLA PUBLIC LICENSE"));
    }
}
