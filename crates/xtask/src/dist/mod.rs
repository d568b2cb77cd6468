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

const SYSTEM_LIBRARIES: &str = "-lm -ldl -lpthread";
/// By its full name, which a system without a C++ compiler has too.
const CXX_RUNTIME: &str = "-l:libstdc++.so.6";
/// What the library for C++ has besides the archive.
const CXX_OBJECT: &str = "liblua5.4-c++.o";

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
    write_library(&lib, "", &[], SYSTEM_LIBRARIES)?;
    let mut compile = Command::new("cc");
    compile.args(["-c", "-O2", "-fPIC", "-fexceptions"]).arg(root.join("crates/liblua/cxx.c"));
    workspace::build(compile.arg("-o").arg(lib.join(CXX_OBJECT)))?;
    // Linkers take a script in the place of an archive, which saves a second copy.
    fs::write(lib.join("liblua5.4-c++.a"), format!("INPUT(\"{CXX_OBJECT}\" liblua5.4.a)\n"))?;
    write_library(&lib, "-c++", &[CXX_OBJECT], &format!("{SYSTEM_LIBRARIES} {CXX_RUNTIME}"))?;
    manual::write(&dist.join("bin/gibbous"), &dist.join("share"))?;
    let documents = dist.join("share/doc/gibbous");
    packages::copy_folder(&root.join("docs"), &documents.join("docs"))?;
    for name in ["README.md", "CHANGELOG.md", "LICENSE"] {
        fs::copy(root.join(name), documents.join(name))?;
    }
    println!("{}", dist.display());
    if options.tarball {
        println!("{}", packages::tarball(&dist)?.display());
    }
    if options.deb {
        println!("{}", packages::deb(&dist)?.display());
    }
    Ok(())
}

/// Makes `liblua5.4` with `suffix` after its name, as a shared library and for pkg-config.
///
/// The C compiler links it, because Rust gives a shared library's symbols no versions. The library is never unloaded:
/// the C library may still hold destructors of its thread-local values.
fn write_library(lib: &Path, suffix: &str, objects: &[&str], needed: &str) -> Result<()> {
    let soname = format!("liblua5.4{suffix}.so.0");
    let mut link = Command::new("cc");
    link.current_dir(lib).args(["-shared", "-o", &soname, &format!("-Wl,-soname,{soname}")]).args(objects);
    link.args(["-Wl,--whole-archive", "liblua5.4.a", "-Wl,--no-whole-archive"]).args(needed.split(' '));
    link.arg("-Wl,--gc-sections,-Bsymbolic-functions,--no-undefined,-z,nodelete");
    link.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(workspace::root().join("crates/liblua/exports.map"));
    workspace::build(&mut link)?;
    symlink(&soname, lib.join(format!("liblua5.4{suffix}.so")))?;
    let (folder, description) = (lib.join("pkgconfig"), format!("lua5.4{suffix}.pc"));
    fs::write(folder.join(&description), package_description(suffix, needed))?;
    for alias in ["lua-5.4", "lua54", "gibbous"] {
        symlink(&description, folder.join(format!("{alias}{suffix}.pc")))?;
    }
    Ok(())
}

/// It names its folders relative to itself, so the tree can be moved.
fn package_description(suffix: &str, needed: &str) -> String {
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
Libs: -L${{libdir}} -llua5.4{suffix}
Libs.private: {needed}
Cflags: -I${{includedir}}
"
    )
}
