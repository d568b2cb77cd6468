//! Packing the tree that `dist` lays out: as it is in a tarball, and in Debian's places in a `.deb`.

use anyhow::{Result, ensure};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::libraries;
use crate::target::Target;
use crate::workspace::{self, build};

const VERSION: &str = env!("CARGO_PKG_VERSION");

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

pub fn copy_folder(source: &Path, target: &Path) -> Result<()> {
    fs::create_dir_all(target)?;
    build(Command::new("cp").arg("-RP").arg(source.join(".")).arg(target))
}

pub fn tarball(target: &Target, dist: &Path) -> Result<PathBuf> {
    let name = format!("gibbous-{VERSION}-{}-linux", target.architecture());
    let path = workspace::target_folder().join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.args(["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--file"]).arg(&path);
    build(tar.arg(format!("--transform=s,^\\.,{name},S")).arg("--directory").arg(dist).arg("."))?;
    Ok(path)
}

pub fn deb(target: &Target, dist: &Path) -> Result<PathBuf> {
    let (architecture, staging) = (target.debian_architecture(), tempfile::tempdir()?);
    let root = staging.path();
    DEBIAN_PLACES.iter().try_for_each(|(source, place)| copy_folder(&dist.join(source), &root.join(place)))?;
    let shared = libraries::all().into_iter().map(|library| library.soname);
    let binaries = shared.chain(["../../../bin/gibbous", libraries::ARCHIVE].map(String::from));
    build(target.tool("strip").arg("--strip-debug").args(binaries).current_dir(root.join("usr/lib/gibbous/lib")))?;
    build(Command::new("gzip").arg("-9n").arg(root.join("usr/share/man/man1/gibbous.1")))?;
    fs::rename(root.join("usr/share/doc/gibbous/LICENSE"), root.join("usr/share/doc/gibbous/copyright"))?;

    fs::create_dir(root.join("DEBIAN"))?;
    fs::write(root.join("DEBIAN/control"), control(target)?)?;
    for (name, script) in [("DEBIAN/postinst", AFTER_INSTALLING), ("DEBIAN/prerm", BEFORE_REMOVING)] {
        fs::write(root.join(name), script)?;
        fs::set_permissions(root.join(name), fs::Permissions::from_mode(0o755))?;
    }
    build(Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(root))?;
    let path = workspace::target_folder().join(format!("gibbous_{VERSION}_{architecture}.deb"));
    build(Command::new("dpkg-deb").args(["--root-owner-group", "-Zgzip", "--build"]).arg(root).arg(&path))?;
    Ok(path)
}

/// What was linked here may need any symbol of the C library that it was linked with.
fn control(target: &Target) -> Result<String> {
    let (architecture, glibc) = (target.debian_architecture(), c_library_version(target)?);
    Ok(format!(
        "Package: gibbous
Version: {VERSION}
Architecture: {architecture}
Maintainer: The Gibbous authors
Depends: libc6 (>= {glibc}), libgcc-s1, libstdc++6
Provides: lua
Section: interpreters
Priority: optional
Description: Lua runtime with an optimizing just-in-time compiler
 The gibbous command takes the place of lua5.4, and is offered as an alternative
 for lua. Replacements for Lua's libraries are in /usr/lib/gibbous, where
 programs use them only when told to.
"
    ))
}
