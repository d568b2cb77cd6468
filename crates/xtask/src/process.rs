//! Runs a child process under limits, and reports what it wrote and what it used.

use anyhow::{Context, Result};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

/// Enough for any of our programs, and little enough that a runaway one cannot take the machine down.
const MEMORY_LIMIT: u64 = 4 << 30;
const OUTPUT_LIMIT: u64 = 256 << 20;

pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub wall_time: Duration,
    /// Of all its threads.
    pub cpu_time: Duration,
    pub peak_bytes: u64,
}

impl Outcome {
    pub fn agrees_with(&self, other: &Outcome) -> bool {
        self.status == other.status && self.stdout == other.stdout
    }

    pub fn timed_out(&self) -> bool {
        self.status.signal() == Some(libc::SIGXCPU)
    }

    /// How the process ended, with the start of its complaint.
    pub fn ending(&self) -> String {
        let complaint = String::from_utf8_lossy(&self.stderr);
        let lines = complaint.lines().filter(|line| !line.is_empty()).take(3);
        lines.fold(self.status.to_string(), |ending, line| format!("{ending}\n    {line}"))
    }

    /// How this outcome departs from `expected`.
    pub fn difference(&self, expected: &Outcome) -> String {
        if self.status != expected.status {
            return self.ending();
        }
        let lines = |text: &[u8]| -> Vec<String> {
            let lines = text.split(|&byte| byte == b'\n').map(|line| String::from_utf8_lossy(line).into_owned());
            lines.chain(["(the end)".to_owned()]).collect()
        };
        match lines(&expected.stdout).into_iter().zip(lines(&self.stdout)).find(|(expected, found)| expected != found) {
            Some((expected, found)) => format!("different output\n    expected: {expected}\n    found:    {found}"),
            None => "different bytes in the output".to_owned(),
        }
    }
}

/// The limit is on processor time, so that a busy machine does not make a sound program look stuck.
pub fn run(mut command: Command, input: &[u8], cpu_seconds: u64) -> Result<Outcome> {
    let (mut stdin, stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input)?;
    stdin.rewind()?;
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let limits = [
        (libc::RLIMIT_CPU, cpu_seconds),
        (libc::RLIMIT_DATA, MEMORY_LIMIT),
        (libc::RLIMIT_FSIZE, OUTPUT_LIMIT),
        (libc::RLIMIT_CORE, 0),
    ];
    // SAFETY: between `fork` and `exec` the closure only makes system calls, on memory that it owns. A limit that
    // cannot be set is already lower than the one asked for.
    unsafe {
        command.pre_exec(move || {
            for (resource, limit) in limits {
                libc::setrlimit(resource, &libc::rlimit { rlim_cur: limit, rlim_max: limit + 1 });
            }
            Ok(())
        })
    };
    let start = Instant::now();
    let child = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let (status, usage) = wait(child.id())?;
    let wall_time = start.elapsed();
    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    Ok(Outcome {
        status,
        stdout: contents(stdout)?,
        stderr: contents(stderr)?,
        wall_time,
        cpu_time: duration(usage.ru_utime) + duration(usage.ru_stime),
        peak_bytes: usage.ru_maxrss as u64 * 1024,
    })
}

fn wait(id: u32) -> io::Result<(ExitStatus, libc::rusage)> {
    // SAFETY: `rusage` is plain integers, and `wait4` writes only through the two pointers to locals.
    unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed());
        match libc::wait4(id as libc::pid_t, &mut status, 0, &mut usage) {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok((ExitStatus::from_raw(status), usage)),
        }
    }
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streams_and_status_are_reported() {
        let outcome = run(Command::new("sh"), b"echo out; echo err >&2; exit 3", 5).unwrap();
        assert_eq!((&outcome.stdout[..], outcome.ending()), (&b"out\n"[..], "exit status: 3\n    err".to_owned()));
    }

    #[test]
    fn an_endless_loop_is_stopped() {
        assert!(run(Command::new("sh"), b"while :; do :; done", 1).unwrap().timed_out());
    }
}
