//! A dialect's own implementation, as a child process that runs `scripts/peer.lua`. It is given fuzzed arguments for
//! library functions, but never fuzzed code.

use gibbous_bytecode::Dialect;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

/// The operand of `-e` must not start with a dash, as the script's first comment does.
const SERVER: &str = concat!(" ", include_str!("../scripts/peer.lua"));

pub struct Peer {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Peer {
    /// Starts the program that a variable such as `GIBBOUS_PEER_5_4` names, if there is one. `script` gives a function.
    pub fn start(dialect: Dialect, script: &str) -> Option<Peer> {
        // The libraries of 5.1-puc are a blend of two implementations.
        if !Dialect::ALL.contains(&dialect) {
            return None;
        }
        let mut command = Command::new(std::env::var_os(dialect.variable("GIBBOUS_PEER"))?);
        command.args(["-E", "-e", SERVER]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().expect("the peer starts");
        let answers = BufReader::new(child.stdout.take().expect("it is a pipe"));
        let mut peer = Peer { child, answers };
        peer.send(&[script.as_bytes()]);
        Some(peer)
    }

    /// What the function gives for these arguments, or nothing if a signal has ended the peer.
    pub fn call(&mut self, kind: &str, input: &[u8]) -> Option<Vec<u8>> {
        self.send(&[kind.as_bytes(), input]);
        let mut length = String::new();
        if self.answers.read_line(&mut length).expect("the pipe can be read") == 0 {
            let status = self.child.wait().expect("the peer has ended");
            assert!(status.code().is_none(), "the peer cannot run the script");
            return None;
        }
        let mut answer = vec![0; length.trim().parse().expect("an answer starts with its length")];
        self.answers.read_exact(&mut answer).expect("the answer is whole");
        Some(answer)
    }

    fn send(&mut self, strings: &[&[u8]]) {
        let framed = strings.iter().map(|string| [format!("{}\n", string.len()).as_bytes(), string].concat());
        let requests = self.child.stdin.as_mut().expect("it is a pipe");
        requests.write_all(&Vec::from_iter(framed).concat()).expect("the peer is reading");
    }
}
