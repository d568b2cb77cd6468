//! Finding all that a script needs, along the paths that `require` would search. None of the program runs.

use std::collections::{BTreeSet, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use gibbous_bytecode::Prototype;
use gibbous_profiler::printable;
use gibbous_vm::api::{Call, LOADED_TABLE, Loaded, PRELOAD_TABLE};
use walkdir::WalkDir;

use super::archive::Kind;
use super::requires::{Name, requirements};
use super::{Outcome, SCRIPT, Wishes, failure};

/// Every system that can run the command has the dynamic linker, and the libraries with these names after `lib`.
const EVERYWHERE: [&str; 8] = ["c", "m", "dl", "pthread", "rt", "util", "gcc_s", "resolv"];

fn is_everywhere(library: &str) -> bool {
    let name = library.strip_prefix("lib").and_then(|name| name.split('.').next());
    library.starts_with("ld-linux") || name.is_some_and(|name| EVERYWHERE.contains(&name))
}

#[derive(Default)]
pub struct Gathered {
    pub chunks: Vec<(Kind, String, Prototype)>,
    /// Libraries and data, by their names in the archive.
    pub files: BTreeSet<(Kind, String, PathBuf)>,
    pub inputs: Vec<PathBuf>,
}

struct Gatherer<'a> {
    call: &'a mut Call,
    /// The templates for Lua files, and for libraries.
    paths: [Vec<String>; 2],
    found: HashSet<String>,
    gathered: Gathered,
    warn: &'a dyn Fn(&str),
}

/// The name under which a bundle has a data file: its path with no `.` in it, and no `..` that can be taken out.
pub fn name_of_file(path: &Path) -> Option<String> {
    let mut plain = PathBuf::new();
    for part in path.components().filter(|&part| part != Component::CurDir) {
        match part {
            Component::ParentDir if plain.file_name().is_some() => _ = plain.pop(),
            _ => plain.push(part),
        }
    }
    plain.into_os_string().into_string().ok()
}

fn files_in(folder: &Path) -> impl Iterator<Item = walkdir::Result<PathBuf>> {
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    entries
        .filter(|entry| !entry.as_ref().is_ok_and(|entry| !entry.file_type().is_file()))
        .map(|entry| Ok(entry?.into_path()))
}

impl Gatherer<'_> {
    fn add_chunk(&mut self, (kind, name): (Kind, &str), path: &Path, shown: &Path) -> Outcome {
        let loaded = self.call.load_file(Some(path.as_os_str().as_bytes()), b"bt");
        let Some(function) = self.call.last().prototype().filter(|_| loaded == Ok(Loaded::Function)) else {
            let message = if loaded.is_ok() { self.call.last().as_bytes() } else { None };
            return Err(message.map_or_else(
                || format!("cannot load {}", path.display()),
                |text| String::from_utf8_lossy(text).into(),
            ));
        };
        fn renamed(function: &Prototype, source: &std::sync::Arc<[u8]>) -> Prototype {
            let children = function.children.iter().map(|child| renamed(child, source).into()).collect();
            Prototype { source: function.source.as_ref().map(|_| source.clone()), children, ..function.clone() }
        }
        // The folders of the machine that made the bundle mean nothing where it runs.
        let source = [b"@", shown.as_os_str().as_bytes()].concat().into();
        self.gathered.chunks.push((
            kind,
            name.into(),
            renamed(function.without_probes.as_deref().unwrap_or(function), &source),
        ));
        self.gathered.inputs.push(path.into());
        self.call.pop(1);
        Ok(())
    }

    fn add_library(&mut self, name: &str, path: PathBuf) {
        let needs = crate::host::direct_needs(&path).unwrap_or_default();
        if self.gathered.files.insert((Kind::Library, name.into(), path.clone())) {
            for other in needs.iter().filter(|other| !is_everywhere(other)) {
                (self.warn)(&format!("module '{name}' needs {other}, which must be installed where the bundle runs"));
            }
            self.gathered.inputs.push(path);
        }
    }

    /// The file, and its path from the folder that its template names.
    fn search(&self, templates: usize, name: &str) -> Option<(PathBuf, PathBuf)> {
        self.paths[templates].iter().find_map(|template| {
            let path = template.replace('?', &name.replace('.', "/"));
            let folder = template.split('?').next()?.rfind('/').map_or(0, |slash| slash + 1);
            Path::new(&path).is_file().then(|| (path.clone().into(), path[folder..].into()))
        })
    }

    /// Tells whether `require` will find it.
    fn add_module(&mut self, name: &str) -> Outcome<bool> {
        let call = &*self.call;
        let is_in = |table| {
            call.raw_get_field(call.registry(), table)
                .as_table()
                .is_some_and(|own| !call.raw_get_field(own, name).is_nil())
        };
        if self.found.contains(name) || is_in(LOADED_TABLE) || is_in(PRELOAD_TABLE) {
            return Ok(true);
        }
        let root = name.split('.').next().unwrap_or(name);
        if let Some((path, shown)) = self.search(0, name) {
            self.add_chunk((Kind::Module, name), &path, &shown)?;
        } else if let Some((library, (path, _))) =
            [name, root].into_iter().find_map(|own| Some((own, self.search(1, own)?)))
        {
            self.add_library(library, path);
        } else {
            return Ok(gibbous_stdlib::is_built_in(self.call, name.as_bytes()));
        }
        Ok(self.found.insert(name.into()))
    }

    /// Adds the modules whose names start with a package's and perhaps more, such as `plugins.` or `lang.en_`. Tells whether there
    /// is any.
    fn add_modules_starting(&mut self, start: &str) -> Outcome<bool> {
        let Some((package, _)) = start.rsplit_once('.').filter(|parts| !parts.0.is_empty()) else { return Ok(false) };
        let mut names = BTreeSet::new();
        for (before, after) in self.paths.iter().flatten().filter_map(|template| template.split_once('?')) {
            for path in files_in(format!("{before}{}", package.replace('.', "/")).as_ref()).flatten() {
                let middle = path.to_str().and_then(|path| path.strip_prefix(before)?.strip_suffix(after));
                names.extend(middle.filter(|middle| !middle.contains('.')).map(|middle| middle.replace('/', ".")));
            }
        }
        names.retain(|name| name.starts_with(start));
        let outcomes = Vec::from_iter(names.iter().map(|name| self.add_module(name)));
        outcomes.into_iter().try_for_each(|outcome| outcome.map(drop)).map(|()| !names.is_empty())
    }

    fn add_wished_module(&mut self, wish: &str) -> Outcome {
        let is_found = match wish.split_once('=').map(|(name, file)| (name, Path::new(file))) {
            Some((name, file)) if !file.is_file() => {
                return Err(format!("there is no file {} for module '{name}'", file.display()));
            }
            Some((name, file)) if file.extension().is_some_and(|extension| extension == "so") => {
                self.add_library(name, file.into());
                self.found.insert(name.into());
                true
            }
            Some((name, file)) => {
                self.found.insert(name.into());
                self.add_chunk((Kind::Module, name), file, file.file_name().map_or(file, Path::new)).map(|()| true)?
            }
            None if wish.ends_with('*') => self.add_modules_starting(wish.trim_end_matches('*'))?,
            None => self.add_module(wish)?,
        };
        if is_found {
            Ok(())
        } else {
            Err(format!("no module '{wish}' is on the paths: name its file with --bundle-module=NAME=FILE"))
        }
    }

    fn add_requirements_of(&mut self, chunk: usize) -> Outcome {
        let function = &self.gathered.chunks[chunk].2;
        let file = printable(&function.short_name());
        for requirement in requirements(function) {
            let problem = match &requirement.name {
                Name::Whole(name) => match (self.add_module(name), printable(name.as_bytes())) {
                    (Ok(is_found), _) if is_found || requirement.is_optional => continue,
                    (Ok(_), name) => {
                        format!("module '{name}' is not on the paths: add it with --bundle-module={name}=FILE")
                    }
                    // It may be meant for another dialect.
                    (Err(problem), name) => format!("module '{name}' is left out: {problem}"),
                },
                Name::Starting(start) => match self.add_modules_starting(start) {
                    Ok(true) => continue,
                    Ok(false) => {
                        "this module's name is computed: add those that it may be with --bundle-module=NAME".into()
                    }
                    Err(problem) => format!("a module is left out: {problem}"),
                },
                Name::Hidden => {
                    "'require' is renamed or passed on here: add what it loads with --bundle-module=NAME".into()
                }
                Name::File(path)
                    if self.gathered.files.iter().any(|own| Some(&own.1) == name_of_file(path.as_ref()).as_ref()) =>
                {
                    continue;
                }
                Name::File(path) => format!(
                    "this file will be read from disk: add it with --bundle-file={}",
                    printable(path.as_bytes())
                ),
            };
            (self.warn)(&format!("{file}:{}: {problem}", requirement.line));
        }
        Ok(())
    }

    fn add_data(&mut self, wish: &Path) -> Outcome {
        for path in files_in(wish) {
            let path = path.map_err(|error| {
                failure("read", wish, &error.into_io_error().unwrap_or(std::io::ErrorKind::InvalidInput.into()))
            })?;
            let name = name_of_file(&path)
                .ok_or_else(|| format!("cannot bundle {}: its name is not UTF-8", path.display()))?;
            self.gathered.files.insert((Kind::File, name, path.clone()));
            self.gathered.inputs.push(path);
        }
        Ok(())
    }
}

impl Gathered {
    /// The state's libraries must be open. The script's own folder is searched after the paths.
    pub fn starting_at(call: &mut Call, script: &Path, wishes: &Wishes, warn: &dyn Fn(&str)) -> Outcome<Gathered> {
        let package = call.globals().as_table().and_then(|globals| call.raw_get_field(globals, "package").as_table());
        let folder = script.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref()).display();
        let paths = [("path", format!("{folder}/?.lua;{folder}/?/init.lua")), ("cpath", format!("{folder}/?.so"))].map(
            |(field, own)| {
                let setting =
                    package.and_then(|package| call.raw_get_field(package, field).as_bytes()).unwrap_or_default();
                let all = format!("{};{own}", String::from_utf8_lossy(setting));
                all.split(';').filter(|template| template.contains('?')).map(String::from).collect()
            },
        );
        let mut gatherer = Gatherer { call, paths, found: HashSet::new(), gathered: Gathered::default(), warn };
        gatherer.add_chunk(SCRIPT, script, script.file_name().map_or(script, Path::new))?;
        // A file that is named for a module comes before any that a pattern would find.
        let (named, others): (Vec<_>, Vec<_>) = wishes.modules.iter().partition(|wish| wish.contains('='));
        named.into_iter().chain(others).try_for_each(|wish| gatherer.add_wished_module(wish))?;
        wishes.files.iter().try_for_each(|wish| gatherer.add_data(wish))?;
        let mut next = 0;
        while next < gatherer.gathered.chunks.len() {
            gatherer.add_requirements_of(next)?;
            next += 1;
        }
        Ok(gatherer.gathered)
    }
}
