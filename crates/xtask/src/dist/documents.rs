//! What is installed in `share/doc/gibbous`: the manual, all that it links to, and the licences. Each file has the path
//! that it has in the repository, so that the links work in both.

use super::licences;
use crate::workspace::{self, build};
use anyhow::Result;
use std::fs;
use std::path::Path;
use std::process::Command;

/// Of the extension for VS Code, only what is needed to pack it.
const PATHS: [&str; 8] = [
    "README.md",
    "CHANGELOG.md",
    "LICENSE",
    "docs",
    "examples",
    "editors/neovim",
    "editors/vscode/extension.js",
    "editors/vscode/package.json",
];

pub fn write(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let mut copy = Command::new("cp");
    build(copy.args(["-R", "--parents"]).args(PATHS).arg(std::path::absolute(folder)?).current_dir(workspace::root()))?;
    licences::write(folder)
}

#[cfg(test)]
mod tests {
    use super::*;
    use pulldown_cmark::{Event, Options, Parser, Tag};

    /// The paths that a page's links and images name. Those with a scheme, such as `https:`, are not ours.
    fn linked_paths(page: &str) -> Vec<String> {
        let addresses = Parser::new_ext(page, Options::ENABLE_TABLES).filter_map(|event| match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url),
            _ => None,
        });
        let paths = addresses.map(|address| address.split('#').next().unwrap().to_owned());
        paths.filter(|path| !path.is_empty() && !path.contains(':')).collect()
    }

    #[test]
    fn installed_pages_link_only_to_what_is_installed() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap().join("gibbous");
        write(&top).unwrap();
        let (mut followed, mut broken) = (0, Vec::new());
        let files = walkdir::WalkDir::new(&top).into_iter().map(|entry| entry.unwrap().into_path());
        for page in files.filter(|file| file.extension().is_some_and(|extension| extension == "md")) {
            for path in linked_paths(&fs::read_to_string(&page).unwrap()) {
                match page.with_file_name(&path).canonicalize() {
                    Ok(file) if file.starts_with(&top) => followed += 1,
                    _ => broken.push(format!("{}: {path}", page.strip_prefix(&top).unwrap().display())),
                }
            }
        }
        assert!(followed > 0 && broken.is_empty(), "not installed; change the link, or add to PATHS: {broken:#?}");
    }
}
