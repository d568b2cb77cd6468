//! The C libraries, and their pkg-config files.
//!
//! Rust compiles one archive, which has every interface. A library is that archive, one or two tiny objects that say
//! how it is to behave, and a list of the names to export. The C compiler links it, because Rust gives a shared
//! library's symbols no versions.

use crate::target::Target;
use crate::workspace::{self, build};
use anyhow::Result;
use gibbous_bytecode::Dialect;
use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

/// With no other object it is Lua 5.4's.
const ARCHIVE: &str = "liblua5.4.a";
/// What `gibbous --host` loads into a program.
const HOST_SHIM: &str = "libgibbous-host.so";
const SYSTEM_LIBRARIES: &str = "-lm -ldl -lpthread";
/// By its full name, which a system without a C++ compiler has too.
const CXX_RUNTIME: &str = "-l:libstdc++.so.6";

struct Library {
    soname: String,
    dialect: Dialect,
    /// Whether an error crosses C frames as an exception with a C++ type.
    is_cxx: bool,
    /// Whether its symbols have Debian's version, such as `LUA_5.4`.
    is_versioned: bool,
    /// What programs are built against. None for a library that is only there to be swapped for another.
    package: Option<Package>,
}

struct Package {
    /// As after `-l`.
    library: String,
    /// For pkg-config.
    names: Vec<String>,
    release: &'static str,
}

/// The folder of a dialect's headers, in the source and in what is installed.
pub fn headers(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Lua54 => "include",
        Dialect::Lua55 => "include/lua5.5",
        Dialect::Lua51 | Dialect::Lua51Puc => "include/luajit-2.1",
    }
}

fn all() -> Vec<Library> {
    let mut libraries = Vec::new();
    for (dialect, release) in [
        (Dialect::Lua54, Dialect::Lua54.release),
        (Dialect::Lua55, Dialect::Lua55.release),
        (Dialect::Lua51Puc, "5.1.5"),
    ] {
        let version = dialect.version;
        // Debian's.
        for (suffix, is_cxx) in [("", false), ("-c++", true)] {
            let library = format!("lua{version}{suffix}");
            let mut names = vec![library.clone(), format!("lua-{version}{suffix}"), library.replace('.', "")];
            names.extend((dialect == Dialect::default()).then(|| format!("gibbous{suffix}")));
            let soname = format!("lib{library}.so.0");
            let package = Some(Package { library, names, release });
            libraries.push(Library { soname, dialect, is_cxx, is_versioned: true, package });
        }
        // conda-forge's.
        if dialect != Dialect::Lua51Puc {
            let soname = format!("liblua.so.{version}");
            libraries.push(Library { soname, dialect, is_cxx: false, is_versioned: false, package: None });
        }
    }
    let (library, names) = ("luajit-5.1".into(), vec!["luajit".into()]);
    libraries.push(Library {
        soname: "libluajit-5.1.so.2".into(),
        dialect: Dialect::Lua51,
        is_cxx: false,
        is_versioned: false,
        package: Some(Package { library, names, release: "2.1.1776221388" }),
    });
    libraries
}

fn exports(dialect: Dialect) -> Result<BTreeSet<String>> {
    let list = workspace::root().join(format!("crates/capi/exports/{}.txt", dialect.version));
    Ok(fs::read_to_string(list)?.split_whitespace().map(String::from).collect())
}

/// Copies Rust's archive, with all the objects that define the API made into one. A linker takes only the objects that
/// a host needs, but the modules that the host loads may need any function.
fn write_archive(target: &Target, source: &Path, archive: &Path) -> Result<()> {
    let lists = all().iter().map(|library| exports(library.dialect)).collect::<Result<Vec<_>>>()?;
    let names: BTreeSet<_> = lists.iter().flatten().map(String::as_str).collect();
    // Rust's own library comes with bitcode, which `ar` would give to whatever plug-in for LLVM the system has.
    build(
        target.tool("objcopy").args(["--remove-section=.llvmbc", "--remove-section=.llvmcmd"]).args([source, archive]),
    )?;
    let index = String::from_utf8(target.tool("nm").arg("--print-armap").arg(archive).output()?.stdout)?;
    let definitions = index.lines().filter_map(|line| line.split_once(" in "));
    let members: BTreeSet<_> = definitions.filter(|(name, _)| names.contains(name)).map(|(_, member)| member).collect();
    // A host may have its own function by a name that only another dialect uses, such as `luaL_register`.
    let partial = names.iter().filter(|&&name| lists.iter().any(|list| !list.contains(name)));
    let scratch = tempfile::tempdir()?;
    let run = |command: &mut Command| build(command.current_dir(&scratch));
    run(target.tool("ar").arg("x").arg(archive).args(&members))?;
    run(target.tool("ld").args(["--relocatable", "-o", "api.o"]).args(&members))?;
    run(target.tool("objcopy").args(partial.map(|name| format!("--weaken-symbol={name}"))).arg("api.o"))?;
    run(target.tool("ar").arg("dS").arg(archive).args(&members))?;
    run(target.tool("ar").arg("rs").arg(archive).arg("api.o"))
}

/// Gives the paths of the shared libraries.
pub fn write(target: &Target, archive: &Path, lib: &Path) -> Result<Vec<PathBuf>> {
    write_archive(target, archive, &std::path::absolute(lib.join(ARCHIVE))?)?;
    all().iter().try_for_each(|library| library.write(target, lib))?;
    // The shared libraries have their copies of its debug information. No tool could find the archive's own, if it
    // were kept apart.
    build(target.tool("objcopy").arg("--strip-debug").arg(lib.join(ARCHIVE)))?;
    let mut shim = Command::new(target.c_compiler());
    shim.args(["-shared", "-O2", "-fPIC", "-o"]).arg(lib.join(HOST_SHIM));
    build(shim.arg(workspace::root().join("crates/liblua/host.c")).arg("-ldl"))?;
    Ok(all().iter().map(|library| lib.join(&library.soname)).chain([lib.join(HOST_SHIM)]).collect())
}

impl Library {
    fn write(&self, target: &Target, lib: &Path) -> Result<()> {
        let objects = self.compile_objects(target, lib)?;
        let needed = if self.is_cxx { &format!("{SYSTEM_LIBRARIES} {CXX_RUNTIME}") } else { SYSTEM_LIBRARIES };
        self.link(target, lib, &objects, needed)?;
        let Some(package) = &self.package else { return Ok(()) };
        symlink(&self.soname, lib.join(format!("lib{}.so", package.library)))?;
        if !objects.is_empty() {
            // Linkers take a script in the place of an archive, which saves another copy.
            let objects = String::from_iter(objects.iter().map(|object| format!("\"{object}\" ")));
            fs::write(lib.join(format!("lib{}.a", package.library)), format!("INPUT({objects}{ARCHIVE})\n"))?;
        }
        let file = |name: &String| format!("{name}.pc");
        let (folder, description) = (lib.join("pkgconfig"), file(&package.names[0]));
        fs::write(folder.join(&description), package.describe(self.dialect, needed))?;
        Ok(package.names[1..].iter().try_for_each(|alias| symlink(&description, folder.join(file(alias))))?)
    }

    /// Gives their names.
    fn compile_objects(&self, target: &Target, lib: &Path) -> Result<Vec<String>> {
        let compile = |source: &str, object: String| {
            let mut compile = Command::new(target.c_compiler());
            compile.args(["-c", "-O2", "-fPIC", "-fexceptions", "-o", &object]);
            compile.arg(format!("-DDIALECT=\"{}\"", self.dialect.name));
            build(compile.arg(workspace::root().join("crates/liblua").join(source)).current_dir(lib)).map(|()| object)
        };
        let mut objects = Vec::new();
        if self.dialect != Dialect::default() {
            objects.push(compile("abi.c", format!("abi{}.o", self.dialect.name))?);
        }
        if self.is_cxx {
            objects.push(compile("cxx.c", "liblua5.4-c++.o".into())?);
        }
        Ok(objects)
    }

    /// The library is never unloaded: the C library may still hold destructors of its thread-local values.
    fn link(&self, target: &Target, lib: &Path, objects: &[String], needed: &str) -> Result<()> {
        let names = String::from_iter(exports(self.dialect)?.iter().map(|name| format!("{name}; ")));
        let script = tempfile::NamedTempFile::new()?;
        let versions = match self.is_versioned {
            true => {
                format!("LUA_{} {{ global: {names}local: *; }}; GIBBOUS_0.1 {{ gibbous_*; }};", self.dialect.version)
            }
            false => format!("{{ global: {names}gibbous_*; local: *; }};"),
        };
        fs::write(&script, versions)?;
        let mut link = Command::new(target.c_compiler());
        link.current_dir(lib).args(["-shared", "-o", &self.soname, &format!("-Wl,-soname,{}", self.soname)]);
        link.args(objects).args(["-Wl,--whole-archive", ARCHIVE, "-Wl,--no-whole-archive"]).args(needed.split(' '));
        link.arg("-Wl,--gc-sections,-Bsymbolic-functions,--no-undefined,--no-undefined-version,-z,nodelete");
        build(link.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(script.path()))
    }
}

impl Package {
    /// It names its folders relative to itself, so the tree can be moved.
    fn describe(&self, dialect: Dialect, needed: &str) -> String {
        let (Package { library, release, .. }, version, headers) = (self, dialect.version, headers(dialect));
        format!(
            "prefix=${{pcfiledir}}/../..
libdir=${{prefix}}/lib
includedir=${{prefix}}/{headers}
major_version={version}
INSTALL_LMOD=${{prefix}}/share/lua/{version}
INSTALL_CMOD=${{prefix}}/lib/lua/{version}

Name: Gibbous
Description: A {dialect} runtime with an optimizing JIT
Version: {release}
Libs: -L${{libdir}} -l{library}
Libs.private: {needed}
Cflags: -I${{includedir}}
"
        )
    }
}
