//! `-b`: saving a chunk as it is, as C source or as a C header, or listing it. The chunk is in Gibbous's own format, which
//! is the same for every processor, so the options that choose one change nothing.

use crate::run::{Runner, report};
use gibbous_bytecode::{chunk, listing};
use gibbous_vm::Result;
use gibbous_vm::api::stdio;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

const USAGE: &str = "Save LuaJIT bytecode: luajit -b[options] input output
  -l        Only list bytecode.
  -L        Only list bytecode with lineinfo.
  -s        Strip debug info (default).
  -g        Keep debug info.
  -W        Generate 32 bit (non-GC64) bytecode.
  -X        Generate 64 bit (GC64) bytecode.
  -d        Generate bytecode in deterministic manner.
  -n name   Set module name (default: auto-detect from input name).
  -t type   Set output file type (default: auto-detect from output name).
  -a arch   Override architecture for object files (default: native).
  -o os     Override OS for object files (default: native).
  -F name   Override filename (default: input filename).
  -e chunk  Use chunk string as input.
  --        Stop handling options.
  -         Use stdin as input and/or stdout as output.

File types: c cc h raw (default)
";

#[derive(Default)]
struct Job<'a> {
    lists: bool,
    keeps_debug_information: bool,
    /// Whether the input is the source itself.
    is_inline: bool,
    module: Option<&'a [u8]>,
    file_type: Option<&'a [u8]>,
    shown_name: Option<&'a [u8]>,
    input: &'a [u8],
    output: &'a [u8],
}

#[derive(Clone, Copy)]
enum Form {
    Raw,
    Source,
    Header,
}

/// The first word starts with `-b`, and may go on with the letters of options.
fn parse(words: &[Vec<u8>]) -> Option<Job<'_>> {
    let (mut job, mut files) = (Job::default(), Vec::new());
    let mut rest = words.iter().map(Vec::as_slice).enumerate();
    while let Some((index, word)) = rest.next() {
        let letters = match word {
            _ if index == 0 => &word[2..],
            b"--" => break,
            [b'-', letters @ ..] if !letters.is_empty() => letters,
            _ => {
                files.push(word);
                continue;
            }
        };
        for (position, letter) in letters.iter().enumerate() {
            let mut operand = || rest.next().filter(|_| position + 1 == letters.len()).map(|(_, word)| word);
            match letter {
                b'l' | b'L' => job.lists = true,
                b's' | b'g' => job.keeps_debug_information = *letter == b'g',
                b'W' | b'X' | b'd' => {}
                b'a' | b'o' => _ = operand()?,
                b'n' => job.module = Some(operand()?),
                b't' => job.file_type = Some(operand()?),
                b'F' => job.shown_name = Some(operand()?),
                b'e' if files.is_empty() => {
                    files.push(operand()?);
                    job.is_inline = true;
                }
                _ => return None,
            }
        }
    }
    files.extend(rest.map(|(_, word)| word));
    (job.input, job.output) = match files[..] {
        [input] if job.lists => (input, &b"-"[..]),
        [input, output] => (input, output),
        _ => return None,
    };
    Some(job)
}

fn is_in_module_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.-".contains(byte)
}

impl Job<'_> {
    fn form(&self) -> std::result::Result<Form, &'static str> {
        let extension = self.output.iter().rposition(|&byte| byte == b'.').map(|dot| &self.output[dot + 1..]);
        match &self.file_type.or(extension).unwrap_or(b"raw").to_ascii_lowercase()[..] {
            b"c" | b"cc" => Ok(Form::Source),
            b"h" => Ok(Form::Header),
            b"o" | b"obj" => Err("cannot write object files: write C source with -t c, and compile that"),
            b"raw" => Ok(Form::Raw),
            _ if self.file_type.is_none() => Ok(Form::Raw),
            _ => Err("unknown file type"),
        }
    }

    /// The name of the array, by which `require` finds a module that is linked into the program.
    fn symbol(&self) -> std::result::Result<String, &'static str> {
        let name = match self.module {
            Some(name) if !name.is_empty() && name.iter().all(is_in_module_name) => name,
            Some(_) => return Err("bad module name"),
            None => {
                let file = self.input.rsplit(|byte| b"/\\".contains(byte)).next().unwrap_or_default();
                let stem = &file[..file.iter().rposition(|&byte| byte == b'.').unwrap_or(file.len())];
                let name = stem.split(|byte| !is_in_module_name(byte)).next().filter(|name| !name.is_empty());
                name.ok_or("cannot derive module name, use -n name")?
            }
        };
        Ok(format!("luaJIT_BC_{}", String::from_utf8_lossy(name).replace(['.', '-'], "_")))
    }

    fn wrap(&self, bytes: Vec<u8>) -> std::result::Result<Vec<u8>, &'static str> {
        let declaration = match (self.form()?, self.symbol()) {
            (Form::Raw, _) => return Ok(bytes),
            (Form::Source, symbol) => format!(
                "#ifdef __cplusplus\nextern \"C\"\n#endif\n__attribute__((visibility(\"default\")))\nconst unsigned char {}",
                symbol?
            ),
            (Form::Header, symbol) => {
                format!("#define {0}_SIZE {1}\nstatic const unsigned char {0}", symbol?, bytes.len())
            }
        };
        let row = |bytes: &[u8]| Vec::from_iter(bytes.iter().map(u8::to_string)).join(",");
        Ok(format!("{declaration}[] = {{\n{}\n}};\n", Vec::from_iter(bytes.chunks(20).map(row)).join(",\n")).into())
    }
}

pub fn save_bytecode(runner: &mut Runner, words: &[Vec<u8>]) -> Result<bool> {
    let Some(job) = parse(words) else {
        stdio::write_error(USAGE.as_bytes());
        return Ok(false);
    };
    let file = Some(job.input).filter(|&input| input != b"-");
    match (job.is_inline, job.shown_name) {
        (true, _) => runner.call.load(job.input, job.input, b"bt")?,
        (false, None) => runner.call.load_file(file, b"bt")?,
        (false, Some(name)) => match std::fs::read(OsStr::from_bytes(file.unwrap_or(b"/dev/stdin"))) {
            Ok(source) => runner.call.load(&source, &[b"@", name].concat(), b"bt")?,
            Err(error) => {
                report(runner.program, &[b"cannot read ", job.input, b": ", &stdio::describe(&error)].concat());
                return Ok(false);
            }
        },
    };
    let Some(prototype) = runner.call.last().prototype() else { return runner.report_top() };
    let contents = match job.lists {
        true => Ok(listing(prototype).into_bytes()),
        false => job.wrap(chunk::write(prototype, !job.keeps_debug_information)),
    };
    let input = if job.is_inline { None } else { Some(file.unwrap_or(b"/dev/stdin")) };
    let contents = contents.inspect_err(|message| report(runner.program, message.as_bytes()));
    Ok(contents.is_ok_and(|contents| runner.write_output(&contents, input, job.output)))
}
