//! Packing the tree that `dist` lays out in two tarballs, of which one has the debug symbols. They unpack to the same
//! folder.

use super::{VERSION, symbols};
use crate::target::Target;
use crate::workspace::{self, build};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn write(target: &Target, dist: &Path) -> Result<[PathBuf; 2]> {
    let name = format!("gibbous-{VERSION}-{}-linux", target.architecture());
    let pack = |ending: &str, members: [String; 2]| {
        let path = workspace::target_folder().join(format!("{name}{ending}"));
        let mut tar = Command::new("tar");
        tar.args(["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--file"]);
        tar.arg(&path).arg(format!("--transform=s,^\\.,{name},S")).arg("--directory").arg(dist);
        build(tar.args(members)).map(|()| path)
    };
    Ok([
        pack(".tar.gz", [format!("--exclude={}", symbols::FOLDER), ".".into()])?,
        // With this ending, `gibbous-*.tar.gz` names only the other.
        pack("-debug.tgz", ["./bin", "./lib"].map(|folder| format!("{folder}/{}", symbols::FOLDER)))?,
    ])
}
