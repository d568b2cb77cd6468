//! Packing the tree that `dist` lays out in Debian's places, as `gibbous` and, for the debug symbols, `gibbous-dbgsym`.

use super::{VERSION, copy_folder, licences, symbols};
use crate::target::Target;
use crate::workspace::{self, build};
use anyhow::{Result, ensure};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use walkdir::WalkDir;

const AUTHORS: &str = "The Gibbous authors";
const REPOSITORY: &str = env!("CARGO_PKG_REPOSITORY");

/// The priority is below those of Debian's own interpreters, so installing does not change what `lua` runs.
const AFTER_INSTALLING: &str = r#"#!/bin/sh -e
if [ "$1" = configure ]; then
  update-alternatives --install /usr/bin/lua lua-interpreter /usr/bin/gibbous 10 \
    --slave /usr/share/man/man1/lua.1.gz lua-manual /usr/share/man/man1/gibbous.1.gz
fi
"#;
const BEFORE_REMOVING: &str = r#"#!/bin/sh -e
if [ "$1" = remove ]; then
  update-alternatives --remove lua-interpreter /usr/bin/gibbous
fi
"#;

/// What goes where. The libraries stay off the loader's path, where they would replace Debian's.
const DEBIAN_PLACES: [(&str, &str); 8] = [
    ("bin", "usr/bin"),
    ("lib", "usr/lib/gibbous/lib"),
    ("include", "usr/lib/gibbous/include"),
    ("share/bash-completion", "usr/share/bash-completion"),
    ("share/doc", "usr/share/doc"),
    ("share/fish", "usr/share/fish"),
    ("share/man", "usr/share/man"),
    ("share/zsh/site-functions", "usr/share/zsh/vendor-completions"),
];

/// The version of the C library that the target's compiler links with, such as `2.36`.
fn c_library_version(target: &Target) -> Result<String> {
    let mut preprocess = Command::new(target.c_compiler());
    preprocess.args(["-E", "-P", "-"]);
    let output = crate::process::run(preprocess, b"#include <features.h>\n__GLIBC__ __GLIBC_MINOR__", 60)?;
    ensure!(output.status.success(), "the C compiler failed: {}", output.ending());
    Ok(Vec::from_iter(String::from_utf8(output.stdout)?.split_whitespace()).join("."))
}

/// `binaries` are those in `dist` that have debug symbols.
pub fn write(target: &Target, dist: &Path, binaries: &[PathBuf]) -> Result<[PathBuf; 2]> {
    Ok([main_package(target, dist)?, symbols_package(target, binaries)?])
}

fn main_package(target: &Target, dist: &Path) -> Result<PathBuf> {
    let staging = tempfile::tempdir()?;
    let root = staging.path();
    for (source, place) in DEBIAN_PLACES {
        copy_folder(&dist.join(source), &root.join(place))?;
    }
    for place in ["usr/bin", "usr/lib/gibbous/lib"] {
        fs::remove_dir_all(root.join(place).join(symbols::FOLDER))?;
    }
    build(Command::new("gzip").arg("-9n").arg(root.join("usr/share/man/man1/gibbous.1")))?;
    // A system that is set up to leave out documents still installs the file of this name.
    let documents = root.join("usr/share/doc/gibbous");
    let terms = [fs::read(documents.join("LICENSE"))?, fs::read(documents.join(licences::NOTICE))?];
    fs::write(documents.join("copyright"), terms.join(&b'\n'))?;

    fs::create_dir(root.join("DEBIAN"))?;
    for (name, script) in [("DEBIAN/postinst", AFTER_INSTALLING), ("DEBIAN/prerm", BEFORE_REMOVING)] {
        fs::write(root.join(name), script)?;
        fs::set_permissions(root.join(name), fs::Permissions::from_mode(0o755))?;
    }
    // What was linked here may need any symbol of the C library that it was linked with.
    let glibc = c_library_version(target)?;
    let fields = format!(
        "Depends: libc6 (>= {glibc}), libgcc-s1, libstdc++6
Provides: lua
Section: interpreters
Description: Lua runtime with an optimizing just-in-time compiler
 The gibbous command takes the place of lua5.4, lua5.5 or luajit, and is offered
 as an alternative for lua. Replacements for Lua's libraries are in
 /usr/lib/gibbous, where programs use them only when told to.
"
    );
    pack(target, "gibbous", root, &fields)
}

fn symbols_package(target: &Target, binaries: &[PathBuf]) -> Result<PathBuf> {
    let staging = tempfile::tempdir()?;
    let (root, mut ids) = (staging.path(), Vec::new());
    for binary in binaries {
        let id = symbols::build_id(binary)?;
        let folder = root.join("usr/lib/debug/.build-id").join(&id[..2]);
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("{}.debug", &id[2..])), fs::read(symbols::file_of(binary))?)?;
        ids.push(id);
    }
    fs::create_dir_all(root.join("usr/share/doc"))?;
    std::os::unix::fs::symlink("gibbous", root.join("usr/share/doc/gibbous-dbgsym"))?;
    let fields = format!(
        "Source: gibbous
Depends: gibbous (= {VERSION})
Section: debug
Build-Ids: {}
Description: debug symbols for gibbous
 The names and source lines of the code in the gibbous command and its shared
 libraries, for debuggers and profilers.
",
        ids.join(" ")
    );
    pack(target, "gibbous-dbgsym", root, &fields)
}

/// Makes a package of what is under `root`. `fields` are those of its control file that are its own.
fn pack(target: &Target, name: &str, root: &Path, fields: &str) -> Result<PathBuf> {
    let architecture = target.debian_architecture();
    let mut kilobytes = 0;
    for entry in WalkDir::new(root.join("usr")) {
        kilobytes += entry?.metadata()?.len().div_ceil(1024);
    }
    // Debian's own tools take the address of whoever makes a package from this variable.
    let maintainer = match std::env::var("DEBEMAIL") {
        Ok(name_and_address) if name_and_address.contains('<') => name_and_address,
        Ok(address) => format!("{AUTHORS} <{address}>"),
        Err(_) => AUTHORS.into(),
    };
    let homepage = match REPOSITORY {
        "" => String::new(),
        url => format!("Homepage: {url}\n"),
    };
    let control = format!(
        "Package: {name}
Version: {VERSION}
Architecture: {architecture}
Maintainer: {maintainer}
Installed-Size: {kilobytes}
Priority: optional
{homepage}{fields}"
    );
    fs::create_dir_all(root.join("DEBIAN"))?;
    fs::write(root.join("DEBIAN/control"), control)?;
    build(Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(root))?;
    let path = workspace::target_folder().join(format!("{name}_{VERSION}_{architecture}.deb"));
    build(Command::new("dpkg-deb").args(["--root-owner-group", "-Zgzip", "--build"]).arg(root).arg(&path))?;
    Ok(path)
}
