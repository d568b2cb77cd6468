//! What the JIT prints on request: IR, machine code, sequence points, and names for `perf`.

use std::io::Write;

use gibbous_vm::object::Prototype;
use gibbous_vm::optimized::Code;
use gibbous_vm::sequence_points::Point;

fn place(prototype: &Prototype, line: Option<u32>) -> String {
    let source = prototype.bytecode.short_name();
    format!(
        "{}:{}",
        String::from_utf8_lossy(&source).replace(char::is_control, " "),
        line.unwrap_or(prototype.bytecode.line_defined)
    )
}

pub fn name(prototype: &Prototype, loop_pc: Option<usize>) -> String {
    match loop_pc {
        Some(pc) => format!("loop at {}", place(prototype, prototype.bytecode.line_at(pc))),
        None => format!("function {}", place(prototype, None)),
    }
}

fn describe(code: &Code, point: &Point) -> String {
    let places = code.inline_chain(point).map(|(function, pc)| {
        let prototype = code.functions[function as usize].prototype;
        format!("{} [{}]", place(&prototype, prototype.bytecode.line_at(pc as usize)), pc + 1)
    });
    let flags = [(Point::STATEMENT, " statement"), (Point::LOOP_HEAD, " loop"), (Point::CLOSES, " closes")];
    let flags: String = flags.iter().filter(|flag| point.flags & flag.0 != 0).map(|flag| flag.1).collect();
    let exit = code
        .points
        .exit_at(point.offset)
        .filter(|_| point.flags & Point::EXIT != 0)
        .map(|exit| format!(" {:?}", code.exits[exit].reason));
    let successors: String = point.successors.iter().map(|pc| format!(" ->[{}]", pc + 1)).collect();
    format!("{}{flags}{}{successors}", places.collect::<Vec<_>>().join(" in "), exit.unwrap_or_default())
}

pub fn points(code: &Code) -> String {
    code.points.iter().map(|point| format!("{:6x}  {}\n", point.offset, describe(code, &point))).collect()
}

/// Instructions, each after the sequence points at its offset.
pub fn listing(code: &Code, instructions: impl Iterator<Item = (usize, String)>) -> String {
    let (mut text, mut points) = (String::new(), code.points.iter().peekable());
    for (offset, instruction) in instructions {
        while let Some(point) = points.next_if(|point| point.offset as usize <= offset) {
            text += &format!("        ; {}\n", describe(code, &point));
        }
        text += &format!("{offset:6x}  {instruction}\n");
    }
    text
}

/// Prints on standard error. A closed stream is no reason to stop the program.
pub fn print(heading: &str, name: &str, text: &str) {
    write!(std::io::stderr(), "-- {heading} of {name}\n{text}").ok();
}

/// Appends to the file in which `perf` looks for the names of generated code.
pub fn name_for_perf(start: usize, size: usize, name: &str) {
    if let Some(mut file) = gibbous_sys::process::open_own_file(&format!("/tmp/perf-{}.map", std::process::id())) {
        file.write_all(format!("{start:x} {size:x} {name}\n").as_bytes()).ok();
    }
}
