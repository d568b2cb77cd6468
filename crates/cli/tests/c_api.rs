//! Compiles `tests/c` against each dialect's headers into a module, and runs its tests in every execution mode. They
//! expect what the dialect's own implementation does; set that one's variable to run the same binary on it too.

mod common;

use common::{C_COMPILER, EXECUTABLE, GIBBOUS};
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::OnceLock;

struct Interface {
    version: &'static str,
    headers: &'static str,
    sources: &'static str,
    /// The variable that names the dialect's own interpreter.
    peer: &'static str,
    module: OnceLock<PathBuf>,
}

static INTERFACES: [Interface; 3] = [
    Interface::new("5.4", "include", "tests/c", "GIBBOUS_PUC_LUA"),
    Interface::new("5.5", "include/lua5.5", "tests/c", "GIBBOUS_PUC_LUA55"),
    Interface::new("5.1", "include/luajit-2.1", "tests/c/lua51", "GIBBOUS_LUAJIT"),
];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn succeed(command: &mut Command) -> Output {
    let output = command.output().expect("the program starts");
    let [printed, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?}: {}\n{printed}{errors}", output.status);
    output
}

impl Interface {
    const fn new(version: &'static str, headers: &'static str, sources: &'static str, peer: &'static str) -> Self {
        Interface { version, headers, sources, peer, module: OnceLock::new() }
    }

    fn compile(&self, name: &str, files: impl IntoIterator<Item = PathBuf>) -> PathBuf {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(self.version);
        std::fs::create_dir_all(&folder).unwrap();
        let mut compile = Command::new(C_COMPILER);
        compile.args(["-shared", "-fPIC", "-fexceptions", "-g", "-O1", "-Wall", "-Wextra", "-Werror", "-I"]);
        succeed(compile.arg(root().join(self.headers)).args(files).arg("-o").arg(folder.join(name)));
        folder.join(name)
    }

    fn module(&self) -> &Path {
        self.module.get_or_init(|| {
            let files = root().join(self.sources).read_dir().unwrap().map(|entry| entry.unwrap().path());
            self.compile("api.so", files.filter(|file| file.extension() == Some(OsStr::new("c"))))
        })
    }

    /// The options come from the environment, which a peer ignores.
    fn run(&self, interpreter: impl AsRef<OsStr>, options: &str, tests: &[&str]) -> Output {
        let mut command = Command::new(interpreter);
        command.arg(root().join(self.sources).join("run.lua")).args(tests);
        for suffix in [String::new(), format!("_{}", self.version.replace('.', "_"))] {
            command.env(format!("LUA_CPATH{suffix}"), self.module().with_file_name("?.so"));
            command.env(format!("LUA_INIT{suffix}"), "");
        }
        succeed(command.env("GIBBOUS_OPTIONS", format!("--lua={} {options}", self.version)))
    }
}

fn run_all(options: &str) {
    INTERFACES.iter().for_each(|interface| _ = interface.run(GIBBOUS, options, &[]));
}

#[test]
fn on_the_peers() {
    for interface in &INTERFACES {
        if let Some(peer) = std::env::var_os(interface.peer) {
            interface.run(peer, "", &[]);
        }
    }
}

#[test]
fn interpreted() {
    run_all("--jit=off");
}

#[test]
fn compiled_when_hot() {
    run_all("--jit=on");
}

#[test]
fn compiled_eagerly() {
    run_all("--jit=eager");
}

#[test]
fn compiled_eagerly_under_stress() {
    run_all("--jit=eager --stress=deopt,gc");
}

#[test]
fn statistics_count_native_calls() {
    let output = INTERFACES[0].run(GIBBOUS, "--stats", &["closures_keep_their_upvalues"]);
    let statistics: serde_json::Value = serde_json::from_slice(&output.stderr).unwrap();
    let calls = statistics["native_calls"].as_object().unwrap();
    assert_eq!(calls["luaopen_api"], 1);
    let is_counter = |name: &str| name.starts_with("api.so+0x") && name.ends_with(" (next)");
    assert_eq!(calls.iter().find(|(name, _)| is_counter(name)).unwrap().1, 2001);
}

#[test]
fn a_module_of_another_dialect_is_refused() {
    for built in &INTERFACES {
        let module = built.compile("registry.so", [root().join("tests/c/foreign/registry.c")]);
        for running in &INTERFACES {
            let script = format!(
                "print(pcall(function() return assert(package.loadlib({module:?}, 'luaopen_registry'))() end))"
            );
            let output = succeed(Command::new(GIBBOUS).args([&format!("--lua={}", running.version), "-e", &script]));
            let printed = String::from_utf8(output.stdout).unwrap();
            if built.version == running.version {
                assert_eq!(printed, "true\ttable\n");
            } else {
                let (before, after) = printed.split_once(", but this is ").expect(&printed);
                assert!(
                    before.starts_with("false") && before.contains(&format!(" Lua {}", built.version)),
                    "{printed}"
                );
                assert_eq!(after, format!("Lua {}\n", running.version));
            }
        }
    }
}

#[test]
fn a_state_that_a_module_makes_has_the_commands_options() {
    let [lua54, lua55, lua51] =
        INTERFACES.each_ref().map(|interface| interface.compile("apart.so", [root().join("tests/c/foreign/apart.c")]));
    let run = |module: &Path, options: &[&str], source: &str| {
        let script = format!("io.write(assert(package.loadlib({module:?}, 'run_apart')) [[{source}]])");
        let mut command = Command::new(GIBBOUS);
        let output = command.env("GIBBOUS_OPTIONS", "--jit=on").args(options).args(["-e", &script]).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    for (module, options, source, expected) in [
        (&lua54, &["--lua=5.4"][..], "return _VERSION", "Lua 5.4"),
        (&lua55, &["--lua=5.5"], "return _VERSION", "Lua 5.5"),
        (&lua51, &["--lua=5.1"], "return type(math.mod) .. tostring(jit.status())", "niltrue"),
        (&lua51, &["--lua=5.1-puc"], "return type(math.mod)", "function"),
        (&lua51, &["--lua=5.1", "--jit=off"], "return tostring(jit.status())", "false"),
        (&lua54, &["--max-memory=8M"], "return #('x'):rep(16 << 20)", "not enough memory"),
    ] {
        assert_eq!(run(module, options, source), (0, expected.into()), "{options:?}");
    }
    assert_eq!(run(&lua54, &["--timeout=0.5"], "while true do end").0, 124);
}

fn api_symbols(file: impl AsRef<OsStr>, selection: &str) -> BTreeSet<String> {
    let listing = String::from_utf8(succeed(Command::new("nm").args(["-D", selection]).arg(file)).stdout).unwrap();
    let names = listing.lines().filter_map(|line| line.split(' ').next_back());
    names.filter(|name| name.starts_with("lua") || name.starts_with("gibbous_")).map(String::from).collect()
}

#[test]
fn the_modules_use_everything_that_is_exported() {
    let mut all = BTreeSet::new();
    for interface in &INTERFACES {
        let list = std::fs::read_to_string(root().join(format!("crates/capi/exports/{}.txt", interface.version)));
        let listed = BTreeSet::from_iter(list.unwrap().split_whitespace().map(String::from));
        let used = api_symbols(interface.module(), "--undefined-only");
        let differing = Vec::from_iter(listed.symmetric_difference(&used).filter(|name| name.starts_with("lua")));
        assert!(differing.is_empty(), "Lua {}: {differing:?}", interface.version);
        all.extend(used);
    }
    assert_eq!(api_symbols(EXECUTABLE, "--defined-only"), all);
}
