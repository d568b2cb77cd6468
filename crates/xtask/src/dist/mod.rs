//! Lays out what is installed: the command and its manual, the libraries, headers and pkg-config files.

mod libraries;
mod manual;
mod packages;

pub use libraries::headers;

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
    packages::copy_folder(&root.join("include"), &dist.join("include"))?;
    libraries::write(&release.join("liblua.a"), &dist.join("lib"))?;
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
