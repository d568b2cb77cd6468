//! Lays out what is installed: the command and its manual, the libraries under Debian's names, headers and pkg-config
//! files.

mod manual;
mod packages;

use crate::workspace;
use anyhow::Result;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

const SONAME: &str = "liblua5.4.so.0";
const SYSTEM_LIBRARIES: &str = "-lm -ldl -lpthread";

#[derive(clap::Args)]
pub struct Options {
    /// Use what is in target/release as it is
    #[arg(long)]
    no_build: bool,
    /// Also pack the tree as target/gibbous-VERSION-ARCH-linux.tar.gz
    #[arg(long)]
    tarball: bool,
    /// Also make target/gibbous_VERSION_ARCH.deb
    #[arg(long)]
    deb: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let (root, release) = (workspace::root(), workspace::target_folder().join("release"));
    if !options.no_build {
        workspace::build_release(&["--lib", "--bin", "gibbous"])?;
    }
    let dist = workspace::target_folder().join("dist");
    if dist.exists() {
        fs::remove_dir_all(&dist)?;
    }
    ["bin", "include", "lib/pkgconfig"].into_iter().try_for_each(|folder| fs::create_dir_all(dist.join(folder)))?;
    fs::copy(release.join("gibbous"), dist.join("bin/gibbous"))?;
    for header in root.join("include").read_dir()? {
        let header = header?;
        fs::copy(header.path(), dist.join("include").join(header.file_name()))?;
    }
    let lib = dist.join("lib");
    fs::copy(release.join("liblua.a"), lib.join("liblua5.4.a"))?;
    link_shared_library(&lib)?;
    fs::write(lib.join("pkgconfig/lua5.4.pc"), package_description())?;
    for alias in ["lua-5.4.pc", "lua54.pc", "gibbous.pc"] {
        symlink("lua5.4.pc", lib.join("pkgconfig").join(alias))?;
    }
    manual::write(&dist.join("bin/gibbous"), &dist.join("share"))?;
    let documents = dist.join("share/doc/gibbous");
    packages::copy_folder(&root.join("docs"), &documents.join("docs"))?;
    ["README.md", "LICENSE"].iter().try_for_each(|name| fs::copy(root.join(name), documents.join(name)).map(drop))?;
    println!("{}", dist.display());
    if options.tarball {
        println!("{}", packages::tarball(&dist)?.display());
    }
    if options.deb {
        println!("{}", packages::deb(&dist)?.display());
    }
    Ok(())
}

/// The C compiler does this, because Rust gives a shared library's symbols no versions. The library is never unloaded:
/// the C library may still hold destructors of its thread-local values.
fn link_shared_library(lib: &Path) -> Result<()> {
    let mut link = Command::new("cc");
    link.current_dir(lib).args(["-shared", "-o", SONAME, &format!("-Wl,-soname,{SONAME}")]);
    link.args(["-Wl,--whole-archive", "liblua5.4.a", "-Wl,--no-whole-archive"]).args(SYSTEM_LIBRARIES.split(' '));
    link.arg("-Wl,--gc-sections,-Bsymbolic-functions,--no-undefined,-z,nodelete");
    link.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(workspace::root().join("crates/liblua/exports.map"));
    workspace::build(&mut link)?;
    Ok(symlink(SONAME, lib.join("liblua5.4.so"))?)
}

/// It names its folders relative to itself, so the tree can be moved.
fn package_description() -> String {
    format!(
        "prefix=${{pcfiledir}}/../..
libdir=${{prefix}}/lib
includedir=${{prefix}}/include
major_version=5.4
INSTALL_LMOD=${{prefix}}/share/lua/5.4
INSTALL_CMOD=${{prefix}}/lib/lua/5.4

Name: Gibbous
Description: A Lua 5.4 runtime with an optimizing JIT
Version: 5.4.8
Libs: -L${{libdir}} -llua5.4
Libs.private: {SYSTEM_LIBRARIES}
Cflags: -I${{includedir}}
"
    )
}
