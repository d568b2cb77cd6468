//! Lays out what is installed: the command and its manual, the libraries, headers and pkg-config files.

mod debian;
mod documents;
mod libraries;
mod licences;
mod manual;
mod symbols;
mod tarballs;

pub use libraries::headers;

use crate::target::Target;
use crate::workspace::{self, build};
use anyhow::Result;
use std::fs;
use std::path::Path;
use std::process::Command;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(clap::Args)]
pub struct Options {
    /// Use what is in target/release as it is
    #[arg(long)]
    no_build: bool,
    /// Also pack the tree as target/gibbous-VERSION-ARCH-linux.tar.gz, and its debug symbols apart
    #[arg(long)]
    tarball: bool,
    /// Also make target/gibbous_VERSION_ARCH.deb, and gibbous-dbgsym
    #[arg(long)]
    deb: bool,
    #[command(flatten)]
    target: Target,
}

fn copy_folder(source: &Path, target: &Path) -> Result<()> {
    fs::create_dir_all(target)?;
    build(Command::new("cp").arg("-RP").arg(source.join(".")).arg(target))
}

pub fn run(options: &Options) -> Result<()> {
    let (root, target) = (workspace::root(), &options.target);
    let (release, dist) = (target.folder().join("release"), target.folder().join("dist"));
    if !options.no_build {
        target.build_release(&["--lib", "--bin", "gibbous"])?;
    }
    if dist.exists() {
        fs::remove_dir_all(&dist)?;
    }
    ["bin", "include", "lib/pkgconfig"].into_iter().try_for_each(|folder| fs::create_dir_all(dist.join(folder)))?;
    fs::copy(release.join("gibbous"), dist.join("bin/gibbous"))?;
    copy_folder(&root.join("include"), &dist.join("include"))?;
    let mut binaries = libraries::write(target, &release.join("liblua.a"), &dist.join("lib"))?;
    binaries.push(dist.join("bin/gibbous"));
    binaries.iter().try_for_each(|binary| symbols::split(target, binary))?;
    manual::write(&target.engine(dist.join("bin/gibbous"))?, &dist.join("share"))?;
    documents::write(&dist.join("share/doc/gibbous"))?;
    println!("{}", dist.display());
    // A tree for another processor is of use only once it is packed.
    let packs_both = target.is_foreign() && !options.tarball && !options.deb;
    if options.tarball || packs_both {
        tarballs::write(target, &dist)?.iter().for_each(|path| println!("{}", path.display()));
    }
    if options.deb || packs_both {
        debian::write(target, &dist, &binaries)?.iter().for_each(|path| println!("{}", path.display()));
    }
    Ok(())
}
