//! The command among the operating system's resources: descriptors, standard streams, files in `/tmp` and terminals.

mod common;

use common::GIBBOUS;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::process::{Command, Stdio};
use std::ptr::{null, null_mut};

/// Runs a shell command in which `$0` is Gibbous and `$1` is `script`. Gives both of its output streams.
fn shell(command: &str, script: &str) -> String {
    let mut shell = Command::new("sh");
    shell.args(["-c", command, GIBBOUS, script]).current_dir(env!("CARGO_TARGET_TMPDIR"));
    let output = shell.env_remove("GIBBOUS_OPTIONS").output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn every_way_to_open_a_file_first_takes_back_the_descriptors_of_dropped_ones() {
    let script = "package.path = '/dev/?'
        local function opens(open, ...) return assert(io.close(assert(open(...)))) end
        for name, use in pairs {
          open = function() opens(io.open, '/dev/null') end,
          input = function() opens(io.input, '/dev/null') end,
          output = function() opens(io.output, '/dev/null') end,
          lines = function() io.lines '/dev/null' () end,
          tmpfile = function() opens(io.tmpfile) end,
          popen = function() opens(io.popen, 'true | true') end,
          execute = function() assert(os.execute 'true | true') end,
          tmpname = function() os.remove(os.tmpname()) end,
          loadfile = function() assert(loadfile '/dev/null') end,
          dofile = function() dofile '/dev/null' end,
          require = function() require 'null' end,
          searchpath = function() assert(package.searchpath('null', package.path)) end,
          loadlib = function() assert(package.loadlib('libutil.so.1', '*')) end,
        } do
          local held = {}
          repeat local file = io.open '/dev/null' held[#held + 1] = file until not file
          assert(select(3, io.open '/dev/null') == 24 and #held > 0)
          held = nil
          io.stdout:write(pcall(use) and '.' or name)
        end";
    assert_eq!(shell(r#"ulimit -n 40; exec "$0" -e "$1""#, script), ".".repeat(13));
}

#[test]
fn a_closed_standard_stream_gives_errors_and_its_number_to_no_file() {
    let script = "local file = io.tmpfile() print 'lost' file:seek 'set'
                  io.stderr:write(select(2, io.read()), select(2, io.stdout:write 'x':flush()), file:read 'a')";
    assert_eq!(shell(r#""$0" -e "$1" <&- >&-"#, script), "Bad file descriptor".repeat(2));
    assert_eq!(shell(r#""$0" -e "$1" 2>&-"#, "print(io.stderr:write 'x')"), "nil\tBad file descriptor\t9\n");
}

#[test]
#[cfg(feature = "jit")]
fn the_map_for_perf_is_written_only_to_a_file_of_its_own() {
    let run_after = |preparation: &str| {
        let command = format!(
            r#"other=$(mktemp -p /tmp); export other
               sh -c 'map=/tmp/perf-$$.map; {preparation}; echo $map; exec "$0" --perf-map -e "$1"' "$0" "$1" | {{
                 read -r map; cat; if [ -f "$map" ]; then cut -d' ' -f3 "$map"; fi; rm -f "$map" "$other"
               }}"#
        );
        shell(&command, "for _ = 1, 1e5 do end")
    };
    assert_eq!(run_after("true"), "loop\n");
    for preparation in ["ln -s $other $map", "ln $other $map", "mkfifo $map"] {
        assert_eq!(run_after(preparation), "");
    }
}

/// Reads from a terminal until `wanted` has come.
fn expect(terminal: &mut File, wanted: &str) {
    let mut seen = Vec::new();
    while !seen.ends_with(wanted.as_bytes()) {
        let (mut ready, mut byte) = (libc::pollfd { fd: terminal.as_raw_fd(), events: libc::POLLIN, revents: 0 }, [0]);
        // SAFETY: the list is that one entry.
        let has_more = unsafe { libc::poll(&mut ready, 1, 60_000) } == 1 && terminal.read_exact(&mut byte).is_ok();
        assert!(has_more, "no {wanted:?} in {:?}", String::from_utf8_lossy(&seen));
        seen.push(byte[0]);
    }
}

#[test]
fn the_repl_keeps_lines_typed_ahead_and_reads_on_when_the_window_changes() {
    let (mut ours, mut theirs) = (0, 0);
    // SAFETY: both descriptors are new, and each gets one owner.
    let (mut terminal, theirs) = unsafe {
        assert_eq!(libc::openpty(&mut ours, &mut theirs, null_mut(), null(), null()), 0);
        (File::from_raw_fd(ours), File::from_raw_fd(theirs))
    };
    let stream = || Stdio::from(theirs.try_clone().unwrap());
    let mut command = Command::new(GIBBOUS);
    let mut child = command.env_clear().env("TERM", "xterm").stdin(stream()).stdout(stream()).spawn().unwrap();
    expect(&mut terminal, "> ");
    terminal.write_all(b"total = 40\rfor _ = 1, 2 do\rtotal = total + 1 end\rtotal .. '!'\r").unwrap();
    expect(&mut terminal, "42!");
    terminal.write_all(b"print(io.read():upper())\ntyped ahead\n").unwrap();
    expect(&mut terminal, "TYPED AHEAD");
    terminal.write_all(b"os.execute 'head -n 1 | tr a-z A-Z'\nfor a child\n").unwrap();
    expect(&mut terminal, "FOR A CHILD");
    terminal.write_all(b"print(total + 1) print(io.read():upper())\r").unwrap();
    expect(&mut terminal, "43\r\n");
    for _ in 0..5 {
        std::thread::sleep(std::time::Duration::from_millis(20));
        // SAFETY: the process is our own child, and has not been waited for.
        unsafe { libc::kill(child.id() as i32, libc::SIGWINCH) };
    }
    terminal.write_all(b"still here\ros.exit(0)\r").unwrap();
    expect(&mut terminal, "STILL HERE");
    assert!(child.wait().unwrap().success());
}
