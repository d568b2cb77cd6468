//! `gibbous --dap`: the adapter that an editor starts. It runs the program as a child, whose own server it talks to
//! over a socket, and reports the child's output and its end, however that comes.
//!
//! A client may configure a session before it says what to launch. The launcher answers such requests from a session
//! of its own, and repeats them to the child, whose session then comes to the same state.

mod output;

use crate::protocol::{Inbox, Incoming, Launch, Outbox, Request, Ticket};
use crate::server::lock;
use crate::session::Session;
use gibbous_sys::descriptors;
use gibbous_sys::signals::Signal;
use gibbous_vm::debugging::Endpoint;
use output::Output;
use serde_json::{Value as Json, json};
use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

/// The number of a repeated request, whose response the client has had already.
const REPEATED: i64 = i64::MIN;

#[derive(Default)]
struct Relay {
    session: Session,
    /// The child's number, while it runs.
    child: Option<u32>,
    /// The requests that the child has yet to answer.
    unanswered: Vec<Ticket>,
    outputs: Vec<Output>,
}

impl Relay {
    fn forward_output(&mut self) -> bool {
        self.outputs.iter_mut().fold(false, |any, output| output.forward(&mut self.session) | any)
    }

    /// What the child wrote before a message reaches the client before it.
    fn forward_message(&mut self, message: Json) {
        self.forward_output();
        let answered = self.unanswered.iter().position(|ticket| message["request_seq"] == ticket.seq);
        answered.into_iter().for_each(|index| _ = self.unanswered.remove(index));
        let is_wanted = answered.is_some() || message["type"] == "event" && message["event"] != "initialized";
        if let Some(outbox) = self.session.outbox.as_mut()
            && is_wanted
        {
            outbox.send(message);
        }
    }

    fn signal(&self, signal: Signal) {
        self.child.into_iter().for_each(|child| signal.send_to_group(child));
    }
}

fn pump_output(relay: &Mutex<Relay>, index: usize) {
    let pipe = || lock(relay).outputs[index].pipe.clone();
    while let Some(pipe) = pipe() {
        descriptors::is_readable(pipe.as_fd(), true);
        lock(relay).forward_output();
    }
}

fn follow_child(relay: &Mutex<Relay>, mut child: Child, socket: UnixStream) {
    Inbox::of_responses(socket).flatten().for_each(|message| lock(relay).forward_message(message));
    let status = child.wait().unwrap_or_default();
    let mut relay = lock(relay);
    relay.child = None;
    // The second read finds the end, unless a process that the program started goes on writing.
    _ = relay.forward_output() && relay.forward_output();
    for ticket in std::mem::take(&mut relay.unanswered) {
        relay.session.respond(&ticket, Err("the program has ended".into()));
    }
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    relay.session.event("exited", json!({ "exitCode": code }));
    relay.session.event("terminated", Json::Null);
}

fn spawn(options: &[&OsStr], launch: &Launch) -> Result<(Child, UnixStream), String> {
    let folder = launch.cwd.as_deref().filter(|cwd| *cwd != Path::new("")).unwrap_or(Path::new("."));
    if !folder.is_dir() {
        return Err(format!("'cwd' is not a folder: {}", folder.display()));
    } else if !folder.join(&launch.program).is_file() {
        return Err(format!("'program' is not a file: {}", launch.program));
    }
    let start = || {
        let (near, far) = UnixStream::pair()?;
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(options)
            .args([Endpoint::LAUNCHER_OPTION, "--", &launch.program])
            .args(launch.args.iter().flatten());
        for (name, value) in launch.env.iter().flatten() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.current_dir(folder).stdin(OwnedFd::from(far)).stdout(Stdio::piped()).stderr(Stdio::piped());
        io::Result::Ok((command.process_group(0).spawn()?, near))
    };
    start().map_err(|error| format!("cannot start the program: {error}"))
}

/// The way to a child, and the thread that ends when it has.
struct Link {
    outbox: Outbox,
    follower: JoinHandle<()>,
}

fn launch(relay: &Arc<Mutex<Relay>>, options: &[&OsStr], launch: &Launch) -> Result<Link, String> {
    let mut locked = lock(relay);
    locked.session.check_beginning()?;
    let (mut child, socket) = spawn(options, launch)?;
    let outbox = Outbox::new(socket.try_clone().map_err(|error| error.to_string())?);
    (locked.session.has_begun, locked.child) = (true, Some(child.id()));
    locked.outputs = vec![Output::new("stdout", child.stdout.take()), Output::new("stderr", child.stderr.take())];
    let process = json!({ "name": launch.program, "systemProcessId": child.id(), "startMethod": "launch" });
    locked.session.event("process", process);
    for (index, relay) in (0..locked.outputs.len()).map(|index| (index, relay.clone())) {
        thread::spawn(move || pump_output(&relay, index));
    }
    let relay = relay.clone();
    Ok(Link { outbox, follower: thread::spawn(move || follow_child(&relay, child, socket)) })
}

/// Serves one session on standard input and output. The program is run with `options`.
pub fn serve_standard_streams(options: &[&OsStr]) {
    let relay = Arc::new(Mutex::new(Relay::default()));
    lock(&relay).session.outbox = Some(Outbox::new(io::stdout()));
    let (mut link, mut earlier, mut farewell) = (None::<Link>, Vec::<Json>::new(), None);
    for Incoming { ticket, mut request, mut message, .. } in Inbox::of_requests(io::stdin()).map(Incoming::from) {
        if let Ok(Request::Launch(arguments)) = &request {
            match launch(&relay, options, arguments) {
                Ok(new) => {
                    let outbox = &mut link.insert(new).outbox;
                    earlier.drain(..).for_each(|request| outbox.pass_on(&request));
                }
                Err(reason) => request = Err(reason),
            }
        }
        let mut relay = lock(&relay);
        match (request, &mut link) {
            (Err(reason), _) => relay.session.respond(&ticket, Err(reason)),
            (Ok(Request::Disconnect {}), _) => {
                farewell = Some(ticket);
                break;
            }
            (Ok(Request::Terminate {}), _) => {
                relay.signal(Signal::Terminate);
                relay.session.respond(&ticket, Ok(Json::Null));
            }
            (Ok(_), Some(link)) if relay.child.is_some() => {
                relay.unanswered.push(ticket);
                // The child may be waiting to have its own messages read.
                drop(relay);
                link.outbox.pass_on(&message);
            }
            (Ok(Request::Launch(_)), _) => relay.session.respond(&ticket, Err("the program has ended".into())),
            (Ok(request), link) => {
                relay.session.handle(ticket, request);
                message["seq"] = REPEATED.into();
                earlier.extend(link.is_none().then_some(message));
            }
        }
    }
    lock(&relay).signal(Signal::Kill);
    link.into_iter().for_each(|link| _ = link.follower.join());
    // Holding the lock to the end keeps any other message from being cut short.
    let mut relay = lock(&relay);
    farewell.into_iter().for_each(|ticket| relay.session.respond(&ticket, Ok(Json::Null)));
    std::mem::forget(relay);
}
