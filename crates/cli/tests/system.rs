//! The command among the operating system's resources: descriptors, standard streams and files in `/tmp`.

mod common;

use common::GIBBOUS;
use std::process::Command;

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
