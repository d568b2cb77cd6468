//! Runs the project's tests for another processor, under QEMU.
//!
//! Cargo starts each test in the emulator, but a program that a test starts is on its own. So the tests are told of a
//! script that stands for the command, and of the cross compiler.

use crate::target::Target;
use crate::workspace;
use anyhow::{Result, ensure};
use std::fs;
use std::os::unix::fs::PermissionsExt;

/// The tests that cannot tell the emulator from the program in it.
const NEED_A_REAL_PROCESS: &[&str] = &[
    // They choose the command's name, which a script does not pass on.
    "luajits_names_choose_lua_51",
    "the_dialect_comes_from_an_option_the_commands_name_or_the_environment",
    // They start a thread in the child of a process that has several, which QEMU cannot do.
    "a_child_loses_what_was_running_and_starts_threads_of_its_own",
    "children_of_fork_wait_for_no_thread_of_their_parent",
    // QEMU delivers a signal only at a branch, and this needs samples from within straight code.
    "time_is_split_among_inlined_functions_as_it_is_spent",
    // They weigh what a call costs on a real processor against the time of the whole run.
    "each_obstacle_to_inlining_is_told",
    "hot_calls_are_counted_and_the_costliest_comes_first",
    // They limit or measure the memory of the process.
    "running_out_of_address_space_is_an_error",
    "code_that_is_loaded_heated_and_dropped_is_freed",
    "ever_new_shapes_and_metatables_are_freed",
    "a_long_text_is_not_copied_past_the_limit",
    "caches_and_the_optimizer_do_without_what_does_not_fit",
];

/// They name programs for this machine, which cannot load the tests' modules. Nor would they show anything new.
const PEERS: [&str; 4] = ["GIBBOUS_PUC_LUA", "GIBBOUS_PUC_LUA55", "GIBBOUS_PUC_LUA51", "GIBBOUS_LUAJIT"];

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    target: Target,
    /// What `cargo test` is given, after `--`
    #[arg(last = true, value_name = "ARGUMENT")]
    arguments: Vec<String>,
}

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

pub fn run(Options { target, arguments }: &Options) -> Result<()> {
    ensure!(target.is_foreign(), "--target must name another processor than this one");
    let release = std::path::absolute(target.folder().join("release"))?;
    let (script, executable) = (release.join("emulated/gibbous"), quoted(&release.join("gibbous").to_string_lossy()));
    fs::create_dir_all(release.join("emulated"))?;
    // With `-0`, a Lua script that starts its own interpreter again starts this.
    fs::write(&script, format!("#!/bin/sh\nexec {} -0 \"$0\" {executable} \"$@\"\n", target.emulator().join(" ")))?;
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755))?;

    let mut test = target.cargo("test");
    let has = |word: &str| arguments.iter().any(|argument| argument == word);
    if !has("-p") && !has("--package") {
        test.args(["--workspace", "--exclude", "xtask"]);
    }
    test.args(arguments).args((!has("--")).then_some("--"));
    test.args(NEED_A_REAL_PROCESS.iter().flat_map(|name| ["--skip", name]));
    PEERS.iter().for_each(|peer| _ = test.env_remove(peer));
    test.env("GIBBOUS_TEST_COMMAND", script).env("GIBBOUS_TEST_CC", target.c_compiler());
    workspace::build(test.env("GIBBOUS_TEST_IS_EMULATED", "1"))
}
