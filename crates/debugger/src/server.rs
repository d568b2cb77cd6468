//! The threads that talk to clients from inside the debugged process, and what they share with the agent.

use crate::protocol::{Inbox, Incoming, Outbox, Request};
use crate::session::{Role, Session};
use gibbous_bytecode::Dialect;
use gibbous_sys::descriptors;
use gibbous_sys::signals::Signal;
use gibbous_vm::api::stdio::Stream;
use gibbous_vm::debugging::Doorbell;
use serde_json::{Value as Json, json};
use std::io::{self, Read};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// How long a client is given to leave, before the next one is turned away or the program ends without it.
const GRACE: Duration = Duration::from_millis(500);

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Shared {
    session: Mutex<Session>,
    changed: Condvar,
    doorbell: Doorbell,
}

impl Shared {
    fn new(role: Role, dialect: Dialect, doorbell: Doorbell) -> Arc<Shared> {
        let mut session = Session::default();
        (session.role, session.dialect) = (role, dialect);
        Arc::new(Shared { session: Mutex::new(session), changed: Condvar::new(), doorbell })
    }

    pub fn session(&self) -> MutexGuard<'_, Session> {
        lock(&self.session)
    }

    pub fn wait_until(&self, is_ready: impl Fn(&Session) -> bool) -> MutexGuard<'_, Session> {
        self.changed.wait_while(self.session(), |session| !is_ready(session)).unwrap_or_else(PoisonError::into_inner)
    }

    pub fn wait_until_configured(&self) {
        drop(self.wait_until(|session| session.has_begun && session.is_configured));
    }

    fn let_client_leave(&self) -> MutexGuard<'_, Session> {
        let waited = self.changed.wait_timeout_while(self.session(), GRACE, |session| session.outbox.is_some());
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    fn announce_change(&self) {
        self.changed.notify_all();
        self.doorbell.ring();
    }

    /// Serves one connection until its client leaves.
    fn converse(&self, reader: impl Read, mut outbox: Outbox) {
        let mut messages = Inbox::of_requests(reader).map(Incoming::from).peekable();
        // Only a real request takes the session. A web page can send this port HTTP, and must get no further.
        while let Some(stray) = messages.next_if(|message| message.request.is_err()) {
            outbox.respond(&stray.ticket, stray.request.map(|_| Json::Null));
            if stray.is_unframed {
                return;
            }
        }
        let Some(first) = messages.peek() else { return };
        match self.let_client_leave() {
            session if session.outbox.is_some() => {
                return outbox.respond(&first.ticket, Err("another client is attached".into()));
            }
            mut session => session.outbox = Some(outbox),
        }
        for Incoming { ticket, request, .. } in messages {
            let is_last = matches!(request, Ok(Request::Disconnect {}));
            match request {
                Ok(request) => self.session().handle(ticket, request),
                Err(reason) => self.session().respond(&ticket, Err(reason)),
            }
            if is_last {
                break;
            }
            self.announce_change();
        }
        self.session().end();
        self.announce_change();
    }
}

struct Port {
    listener: TcpListener,
    is_closing: AtomicBool,
}

impl Port {
    fn accept_clients(&self, shared: &Shared) {
        thread::scope(|scope| {
            let mut open: Vec<Weak<TcpStream>> = Vec::new();
            while !self.is_closing.load(Ordering::SeqCst) {
                let Ok((writer, reader)) =
                    self.listener.accept().and_then(|(stream, _)| Ok((stream.try_clone()?, stream)))
                else {
                    // The process may be out of descriptors for a while.
                    thread::park_timeout(GRACE);
                    continue;
                };
                writer.set_nodelay(true).ok();
                let reader = Arc::new(reader);
                open.retain(|stream| stream.strong_count() > 0);
                open.push(Arc::downgrade(&reader));
                // Where there is no thread for it, the connection is dropped.
                thread::Builder::new().spawn_scoped(scope, move || shared.converse(&*reader, Outbox::new(writer))).ok();
            }
            open.iter().filter_map(Weak::upgrade).for_each(|stream| _ = stream.shutdown(Shutdown::Both));
        });
    }
}

fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    gibbous_sys::threads::spawn_background("gibbous-debug", work)
}

/// Dropping this tells the client, and frees the port.
pub struct Server {
    shared: Arc<Shared>,
    port: Option<(Arc<Port>, JoinHandle<()>)>,
    process: u32,
}

impl Server {
    pub fn listen(port: u16, dialect: Dialect, doorbell: Doorbell) -> io::Result<(Server, SocketAddr)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let (address, shared) = (listener.local_addr()?, Shared::new(Role::Listening, dialect, doorbell));
        let port = Arc::new(Port { listener, is_closing: false.into() });
        let (own_port, own_shared) = (port.clone(), shared.clone());
        let thread = spawn(move || own_port.accept_clients(&own_shared))?;
        Ok((Server { shared, port: Some((port, thread)), process: std::process::id() }, address))
    }

    /// Serves the launcher that started this process, whose socket is the standard input. The two end together.
    pub fn for_launcher(dialect: Dialect, doorbell: Doorbell) -> io::Result<Server> {
        let stream = UnixStream::from(descriptors::take_standard_input()?);
        stream.peer_addr()?;
        // The output is a pipe, but a person is watching it.
        Stream::output().buffer_lines()?;
        let (shared, outbox) = (Shared::new(Role::Launched, dialect, doorbell), Outbox::new(stream.try_clone()?));
        let own_shared = shared.clone();
        spawn(move || {
            own_shared.converse(stream, outbox);
            Signal::Kill.send_to_group(std::process::id());
        })?;
        Ok(Server { shared, port: None, process: std::process::id() })
    }

    pub fn shared(&self) -> &Shared {
        &self.shared
    }

    /// Whether this is a copy that `fork` has made. It has none of the server's threads, and its locks may be held.
    pub fn is_orphaned(&self) -> bool {
        self.process != std::process::id()
    }

    /// Tells an attached client that the program is over. A launcher sees that for itself.
    pub fn take_leave(&self, exit_code: Option<i32>) {
        if self.port.is_some() && !self.is_orphaned() {
            let mut session = self.shared.session();
            exit_code.into_iter().for_each(|code| session.event("exited", json!({ "exitCode": code })));
            session.event("terminated", Json::Null);
            drop(session);
            self.shared.let_client_leave().end();
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.take_leave(None);
        match self.port.take() {
            port if self.is_orphaned() => std::mem::forget(port),
            Some((port, thread)) => {
                port.is_closing.store(true, Ordering::SeqCst);
                descriptors::stop_listening(port.listener.as_fd());
                thread.thread().unpark();
                thread.join().ok();
            }
            None => {}
        }
    }
}
