//! The protocol's messages, and how they travel.

mod requests;
mod wire;

pub use requests::{Filter, Launch, Request, Source, SourceBreakpoint};
pub use wire::{Flaw, Inbox, Outbox};

use serde_json::{Value as Json, json};

/// The body of a response, which may be null, or the message of a refusal.
pub type Reply = Result<Json, String>;

/// What a response must repeat of its request.
#[derive(Clone, Default)]
pub struct Ticket {
    pub seq: i64,
    pub command: String,
}

/// Anything that a client has sent.
pub struct Incoming {
    pub ticket: Ticket,
    pub request: Result<Request, String>,
    /// The message as it came, or null if it is not JSON.
    pub message: Json,
    /// It did not even have the protocol's header.
    pub is_unframed: bool,
}

impl From<Result<Json, Flaw>> for Incoming {
    fn from(received: Result<Json, Flaw>) -> Incoming {
        let is_unframed = matches!(received, Err(Flaw::Header(_)));
        let (message, request) = match received {
            Ok(message) => {
                let request = Request::parse(&message);
                (message, request)
            }
            Err(Flaw::Header(reason) | Flaw::Body(reason)) => (Json::Null, Err(reason)),
        };
        let command = message["command"].as_str().unwrap_or_default().into();
        Incoming {
            ticket: Ticket { seq: message["seq"].as_i64().unwrap_or(0), command },
            request,
            message,
            is_unframed,
        }
    }
}

/// An object of the protocol leaves out what it does not have.
pub fn without_nulls(mut object: Json) -> Json {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}

impl Outbox {
    pub fn event(&mut self, name: &str, body: Json) {
        self.send(without_nulls(json!({ "type": "event", "event": name, "body": without_nulls(body) })));
    }

    pub fn respond(&mut self, ticket: &Ticket, reply: Reply) {
        let (message, body) = match reply {
            Ok(body) => (None, without_nulls(body)),
            // The text goes in a variable, since braces in a format would not stay text.
            Err(text) => {
                let error = json!({ "id": 1, "format": "{reason}", "variables": { "reason": text } });
                (Some(text), json!({ "error": error }))
            }
        };
        self.send(without_nulls(json!({
            "type": "response",
            "request_seq": ticket.seq,
            "command": ticket.command,
            "success": message.is_none(),
            "message": message,
            "body": body,
        })));
    }
}
