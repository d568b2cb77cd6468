//! Counts the instructions in the compiled loops of each program, for this processor and for another.
//!
//! The counts are to compare back ends, so only the graphs that both builds compile count. Those are nearly all, but
//! the size of code has a say in when it is retired. A loop is the code from its head to the first jump back there,
//! which leaves out its slow paths, exits and cold blocks. Each instruction counts once, however often it runs, and
//! padding does not count.

use super::suite::{self, Program};
use crate::engines::{Engine, Locations};
use crate::process;
use anyhow::{Result, ensure};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Options {
    /// A folder of programs, or the Lua folder of Are We Fast Yet
    folder: PathBuf,
    /// Run only these programs
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "NAME")]
    only: Vec<String>,
    /// Fail if any program's loops have more than this many times the instructions that they have here
    #[arg(long, default_value_t = 1.15, value_name = "RATIO")]
    at_most: f64,
    #[command(flatten)]
    locations: Locations,
}

struct Instruction<'a> {
    offset: usize,
    text: &'a str,
    is_loop_head: bool,
}

/// Reads what `--dump=asm` prints of one piece of code.
fn instructions(listing: &str) -> Vec<Instruction<'_>> {
    let (mut instructions, mut is_loop_head) = (Vec::new(), false);
    for line in listing.lines().map(str::trim_start) {
        if let Some(point) = line.strip_prefix("; ") {
            is_loop_head |= point.split(' ').any(|word| word == "loop");
        } else if let Some((offset, text)) = line.split_once("  ")
            && let Ok(offset) = usize::from_str_radix(offset, 16)
        {
            instructions.push(Instruction { offset, text, is_loop_head: std::mem::take(&mut is_loop_head) });
        }
    }
    instructions
}

/// The offset to which an instruction jumps back, if it does. x86-64 counts from where it ends, and Arm from its start.
fn backward_target(jump: &Instruction, next: &Instruction) -> Option<usize> {
    let distance = usize::from_str_radix(jump.text.split_once("$-0x")?.1, 16).ok()?;
    match jump.text.split(' ').next()? {
        "call" | "bl" | "adr" => None,
        mnemonic if mnemonic.starts_with('j') => next.offset.checked_sub(distance),
        _ => jump.offset.checked_sub(distance),
    }
}

fn count_in_loops(listing: &str) -> usize {
    let all = instructions(listing);
    let mut is_in_loop = vec![false; all.len()];
    for (head, instruction) in all.iter().enumerate().filter(|(_, instruction)| instruction.is_loop_head) {
        let jumps_back = |pair: &[Instruction]| backward_target(&pair[0], &pair[1]) == Some(instruction.offset);
        if let Some(length) = all[head..].windows(2).position(jumps_back) {
            is_in_loop[head..=head + length].fill(true);
        }
    }
    all.iter().zip(is_in_loop).filter(|(instruction, counts)| *counts && !instruction.text.starts_with("nop")).count()
}

/// The count for each graph that is compiled, by its text.
fn count(engine: &Engine, folder: &Path, program: &Program) -> Result<HashMap<String, usize>> {
    let mut command = engine.with("--threads=off --dump=ir,asm").command();
    command.args(&program.arguments).current_dir(folder);
    let outcome = process::run(command, b"", super::CPU_SECONDS)?;
    ensure!(outcome.status.success(), "{} failed: {}", program.name, outcome.status);
    let dump = String::from_utf8_lossy(&outcome.stderr);
    let pieces = dump.split("-- IR").filter_map(|piece| piece.split_once("-- machine code"));
    Ok(pieces.map(|(graph, listing)| (graph.into(), count_in_loops(listing))).collect())
}

pub fn run(Options { folder, only, at_most, locations }: &Options) -> Result<()> {
    ensure!(locations.target.is_foreign(), "--target must name another processor than this one");
    let (own, other) = (locations.native_gibbous()?, locations.gibbous()?);
    println!("{:16} {:>8} {:>8}  Ratio", "Program", std::env::consts::ARCH, locations.target.architecture());
    let mut ratios = Vec::new();
    for program in suite::programs(folder, only)? {
        let (own, other) = (count(&own, folder, &program)?, count(&other, folder, &program)?);
        let shared = Vec::from_iter(own.iter().filter_map(|(graph, &here)| Some((here, *other.get(graph)?))));
        let (here, there): (usize, usize) = shared.iter().fold((0, 0), |sums, pair| (sums.0 + pair.0, sums.1 + pair.1));
        let ratio = (here > 0).then(|| there as f64 / here as f64);
        let shown = ratio.map_or("no loop".into(), |ratio| format!("{ratio:.3}"));
        println!("{:16} {here:8} {there:8}  {shown}, in {} of {} graphs", program.name, shared.len(), own.len());
        ratios.extend(ratio);
    }
    ensure!(!ratios.is_empty(), "no loop was compiled");
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    println!("{:34}  {mean:.3}", "Geometric mean");
    ensure!(ratios.iter().all(|ratio| ratio <= at_most), "some program's ratio is above {at_most}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_ends_at_its_first_jump_back_on_either_processor() {
        let listing = |lines: [&str; 6]| lines.join("\n").replace("HEAD", "        ; a.lua:1 [2] loop ->[3]\n");
        let arm = ["0  nop", "HEAD4  cbnz x1, $+0xc", "8  nop", "c  b.ne $-0x8", "10  b $-0xc", "14  ret"];
        let intel = ["0  nop", "HEAD1  add rax, 0x1", "5  call $-0x9", "a  jnz $-0xf", "10  jmp $-0x14", "15  ret"];
        assert_eq!([arm, intel].map(|lines| count_in_loops(&listing(lines))), [2, 3]);
    }
}
