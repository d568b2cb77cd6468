//! A program compiles to the same IR on every run, though each has its own addresses and its own seed for hashes.

#![cfg(feature = "jit")]

mod common;

use common::GIBBOUS;
use std::process::Command;

/// It has more names of fields than there are alias classes, and every kind of object constant.
const PROGRAM: &str = r#"
    local ffi = require("ffi")
    ffi.cdef("int abs(int); size_t strlen(const char *);")
    local numbers, abs = ffi.new("struct { double x, y, z; }[8]"), ffi.C.abs
    local text, strlen = ffi.cast("const char *", "four"), ffi.C.strlen
    local loads, stores, fields = {}, {}, {}
    for i = 1, 60 do
        loads[i], stores[i], fields[i] = "p.a" .. i, "q.b" .. i .. " = s + p.a" .. i, "a" .. i .. " = 1"
    end
    local mix = load("local p, q = ... local s = " .. table.concat(loads, " + ") .. " " .. table.concat(stores, " "))
    local p, q = load("return { " .. table.concat(fields, ", ") .. " }")(), {}
    local Point, count = {}, 0
    Point.__index = Point
    function Point:moved(by) count = count + 1 return setmetatable({ x = self.x + by, {} }, Point) end
    local point = setmetatable({ x = 0 }, Point)
    for i = 1, 20000 do
        mix(p, q)
        point = point:moved(abs(-i) + strlen(text))
        numbers[i % 8].y = numbers[1].x + #tostring(function() return i end):upper()
    end
"#;

fn dump(mode: &str) -> String {
    let mut command = Command::new(GIBBOUS);
    let output = command.args([mode, "--dump=ir", "-E", "-e", PROGRAM]).env_remove("GIBBOUS_OPTIONS").output().unwrap();
    let text = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{text}");
    text
}

#[test]
fn five_runs_give_the_same_ir() {
    for mode in ["--jit=on", "--jit=eager"] {
        let first = dump(mode);
        assert!(["in Field b60", "CallC", "Allocate", "in CMemory"].iter().all(|text| first.contains(text)), "{first}");
        for _ in 1..5 {
            let again = dump(mode);
            assert_eq!(first.lines().zip(again.lines()).find(|(one, other)| one != other), None);
            assert_eq!(first.len(), again.len());
        }
    }
}
