//! A server for the Debug Adapter Protocol.
//!
//! A debugged process has two threads at work. The [`server`] reads requests, and answers from the [`session`] those
//! that need no Lua state, so a program that is blocked never blocks its client. The [`agent`] runs on the state's own
//! thread, whenever the VM calls it, and does the rest. `gibbous --dap` is a third party, the [`launcher`]: it starts
//! the program in a process of its own and relays for it, so that nothing the program does can reach the protocol.
//!
//! This crate is a part of Gibbous, and makes no promise of stability. Hosts use the `gibbous` crate or the C API.

#![forbid(unsafe_code)]

mod agent;
mod launcher;
mod lines;
mod protocol;
mod server;
mod session;

use gibbous_vm::api::{Call, Settings, stdio};
use gibbous_vm::debugging::{Debuggee, Endpoint};
use std::rc::Rc;

pub use launcher::serve_standard_streams;

use agent::Agent;
use server::Server;

/// Gives a new state the debugger that the settings ask for, if any. The error is a message for the user.
pub fn install(call: &Call, settings: &Settings) -> Result<(), String> {
    settings.check_debugger()?;
    let Some(endpoint) = settings.debugger else { return Ok(()) };
    let doorbell = Debuggee(call).doorbell();
    let server = match endpoint {
        Endpoint::StandardStreams => unreachable!("the settings have been checked"),
        Endpoint::Launcher => Server::for_launcher(call.dialect(), doorbell)
            .map_err(|error| format!("cannot reach the adapter: {error}"))?,
        Endpoint::Port(port) => {
            let (server, address) = Server::listen(port, call.dialect(), doorbell)
                .map_err(|error| format!("cannot listen for a debugger on port {port}: {error}"))?;
            if port == 0 || settings.waits_for_debugger {
                stdio::write_error(format!("gibbous: listening for a debugger on {address}\n").as_bytes());
            }
            server
        }
    };
    if endpoint == Endpoint::Launcher || settings.waits_for_debugger {
        server.shared().wait_until_configured();
    }
    Debuggee(call).install(Rc::new(Agent::new(server)));
    Ok(())
}
