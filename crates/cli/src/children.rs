//! Telling the processes that a script starts where to add their coverage.

use gibbous_vm::api::Settings;

/// Call it before the script or a debugger runs.
pub fn pass_on(options: &[String]) {
    if !options.iter().any(|option| option.contains(['\n', '\0'])) {
        // SAFETY: no other thread reads the environment. The only other one so far waits for a time limit.
        unsafe { std::env::set_var(Settings::COVERAGE_VARIABLE, options.join("\n")) };
    }
}
