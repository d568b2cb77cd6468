//! Packing the tree that `dist` lays out: as it is in a tarball, and in Debian's places in a `.deb`.

use anyhow::Result;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::libraries;
use crate::workspace::build;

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

fn output_of(program: &str, argument: &str) -> Result<String> {
    let output = Command::new(program)
        .arg(argument)
        .output()
        .map_err(|error| anyhow::anyhow!("cannot run {program}: {error}"))?;
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

pub fn copy_folder(source: &Path, target: &Path) -> Result<()> {
    fs::create_dir_all(target)?;
    build(Command::new("cp").arg("-RP").arg(source.join(".")).arg(target))
}

pub fn tarball(dist: &Path) -> Result<PathBuf> {
    let name = format!("gibbous-{VERSION}-{}-linux", std::env::consts::ARCH);
    let path = dist.with_file_name(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.args(["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--file"]).arg(&path);
    build(tar.arg(format!("--transform=s,^\\.,{name},S")).arg("--directory").arg(dist).arg("."))?;
    Ok(path)
}

pub fn deb(dist: &Path) -> Result<PathBuf> {
    let (architecture, staging) = (output_of("dpkg", "--print-architecture")?, tempfile::tempdir()?);
    let root = staging.path();
    DEBIAN_PLACES.iter().try_for_each(|(source, target)| copy_folder(&dist.join(source), &root.join(target)))?;
    let shared = libraries::all().into_iter().map(|library| library.soname);
    let binaries = shared.chain(["../../../bin/gibbous", libraries::ARCHIVE].map(String::from));
    build(Command::new("strip").arg("--strip-debug").args(binaries).current_dir(root.join("usr/lib/gibbous/lib")))?;
    build(Command::new("gzip").arg("-9n").arg(root.join("usr/share/man/man1/gibbous.1")))?;
    fs::rename(root.join("usr/share/doc/gibbous/LICENSE"), root.join("usr/share/doc/gibbous/copyright"))?;

    fs::create_dir(root.join("DEBIAN"))?;
    fs::write(root.join("DEBIAN/control"), control(&architecture)?)?;
    for (name, script) in [("DEBIAN/postinst", AFTER_INSTALLING), ("DEBIAN/prerm", BEFORE_REMOVING)] {
        fs::write(root.join(name), script)?;
        fs::set_permissions(root.join(name), fs::Permissions::from_mode(0o755))?;
    }
    build(Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(root))?;
    let path = dist.with_file_name(format!("gibbous_{VERSION}_{architecture}.deb"));
    build(Command::new("dpkg-deb").args(["--root-owner-group", "-Zgzip", "--build"]).arg(root).arg(&path))?;
    Ok(path)
}

/// What was linked here may need any symbol of this machine's C library.
fn control(architecture: &str) -> Result<String> {
    let glibc = output_of("getconf", "GNU_LIBC_VERSION")?.replace("glibc ", "");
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
