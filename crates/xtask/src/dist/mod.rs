//! Lays out what is installed: the command and its manual, the libraries, headers and pkg-config files.

mod libraries;
mod manual;
mod packages;

pub use libraries::headers;

use crate::target::Target;
use crate::workspace;
use anyhow::Result;
use std::fs;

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
    #[command(flatten)]
    target: Target,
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
    packages::copy_folder(&root.join("include"), &dist.join("include"))?;
    libraries::write(target, &release.join("liblua.a"), &dist.join("lib"))?;
    manual::write(&target.engine(dist.join("bin/gibbous"))?, &dist.join("share"))?;
    let documents = dist.join("share/doc/gibbous");
    packages::copy_folder(&root.join("docs"), &documents.join("docs"))?;
    for name in ["README.md", "CHANGELOG.md", "LICENSE"] {
        fs::copy(root.join(name), documents.join(name))?;
    }
    println!("{}", dist.display());
    // A tree for another processor is of use only once it is packed.
    let packs_both = target.is_foreign() && !options.tarball && !options.deb;
    if options.tarball || packs_both {
        println!("{}", packages::tarball(target, &dist)?.display());
    }
    if options.deb || packs_both {
        println!("{}", packages::deb(target, &dist)?.display());
    }
    Ok(())
}
