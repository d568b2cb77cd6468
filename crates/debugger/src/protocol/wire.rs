//! The base protocol: a header that gives a length, an empty line, and that many bytes of JSON.

use serde_json::Value as Json;
use std::io::{BufRead, BufReader, Read, Write};

const LENGTH_FIELD: &str = "Content-Length:";
const LONGEST_HEADER_LINE: u64 = 1024;
const LONGEST_REQUEST: u64 = 16 << 20;

#[derive(Debug, PartialEq)]
pub enum Flaw {
    Header(String),
    Body(String),
}

/// The messages on a stream, until it ends or fails.
pub struct Inbox<R> {
    reader: BufReader<R>,
    longest: u64,
    /// The last header was bad, so the next message starts wherever its length field does.
    is_lost: bool,
}

impl<R: Read> Inbox<R> {
    pub fn of_requests(reader: R) -> Inbox<R> {
        Inbox { reader: BufReader::new(reader), longest: LONGEST_REQUEST, is_lost: false }
    }

    pub fn of_responses(reader: R) -> Inbox<R> {
        Inbox { longest: u64::MAX, ..Inbox::of_requests(reader) }
    }

    fn skip_past_length_field(&mut self) -> Option<()> {
        let (field, mut matched) = (LENGTH_FIELD.as_bytes(), 0);
        while matched < field.len() {
            let byte = self.reader.by_ref().bytes().next()?.ok()?;
            matched = if byte == field[matched] { matched + 1 } else { usize::from(byte == field[0]) };
        }
        Some(())
    }

    /// The length of the body.
    fn read_header(&mut self) -> Option<Result<u64, String>> {
        let (mut length, mut has_fields, mut line) = (None, false, Vec::new());
        if self.is_lost {
            self.skip_past_length_field()?;
            line.extend(LENGTH_FIELD.bytes());
        }
        loop {
            self.reader
                .by_ref()
                .take(LONGEST_HEADER_LINE)
                .read_until(b'\n', &mut line)
                .ok()
                .filter(|&read| read > 0)?;
            let text = String::from_utf8_lossy(&line);
            let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
            match text.split_once(':').filter(|(name, _)| is_name(name) && text.ends_with('\n')) {
                Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => {
                    length = value.trim().parse().ok()
                }
                Some(_) => {}
                None if !text.trim().is_empty() => return Some(Err("a message must start with a header".into())),
                None if has_fields => break,
                None => {}
            }
            has_fields |= !text.trim().is_empty();
            line.clear();
        }
        Some(match length {
            None => Err("the header has no valid Content-Length".into()),
            Some(length) if length > self.longest => Err(format!("a request may have {} bytes at most", self.longest)),
            Some(length) => Ok(length),
        })
    }
}

impl<R: Read> Iterator for Inbox<R> {
    type Item = Result<Json, Flaw>;

    fn next(&mut self) -> Option<Self::Item> {
        let header = self.read_header()?;
        self.is_lost = header.is_err();
        let length = match header {
            Ok(length) => length,
            Err(reason) => return Some(Err(Flaw::Header(reason))),
        };
        let mut body = Vec::new();
        self.reader.by_ref().take(length).read_to_end(&mut body).ok().filter(|&read| read as u64 == length)?;
        Some(serde_json::from_slice(&body).map_err(|error| Flaw::Body(format!("the message is not JSON: {error}"))))
    }
}

pub struct Outbox {
    writer: Box<dyn Write + Send>,
    sent: u64,
}

impl Outbox {
    pub fn new(writer: impl Write + Send + 'static) -> Outbox {
        Outbox { writer: Box::new(writer), sent: 0 }
    }

    /// Sends an object as the next in this side's sequence.
    pub fn send(&mut self, mut message: Json) {
        self.sent += 1;
        message["seq"] = self.sent.into();
        self.pass_on(&message);
    }

    /// Sends a message as it is. If the other side has gone, whoever reads from it finds that out.
    pub fn pass_on(&mut self, message: &Json) {
        let body = message.to_string();
        let whole = format!("{LENGTH_FIELD} {}\r\n\r\n{body}", body.len());
        self.writer.write_all(whole.as_bytes()).and_then(|()| self.writer.flush()).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each message as JSON, or the kind of its flaw.
    fn read(stream: &str) -> Vec<String> {
        let show = |message: Result<Json, Flaw>| match message {
            Ok(json) => json.to_string(),
            Err(Flaw::Header(_)) => "header".into(),
            Err(Flaw::Body(_)) => "body".into(),
        };
        Inbox::of_requests(stream.as_bytes()).map(show).collect()
    }

    #[test]
    fn lengths_count_bytes_and_other_fields_are_ignored() {
        assert_eq!(
            read("Content-Type: x\r\ncontent-length:4\r\n\r\n\"é\"\r\nContent-Length: 1\r\n\r\n7"),
            ["\"é\"", "7"]
        );
    }

    #[test]
    fn the_message_after_a_bad_one_is_found() {
        for bad in ["POST /a: HTTP/1.1\r\n", "Content-Length: -1\r\n\r\n{}", "Content-Length: 99999999999\r\n\r\nCon"] {
            assert_eq!(read(&format!("{bad}Content-Length: 1\r\n\r\n7")), ["header", "7"]);
        }
        assert_eq!(read("Content-Length: 1\r\n\r\n{Content-Length: 1\r\n\r\n7"), ["body", "7"]);
    }

    #[test]
    fn a_message_that_is_cut_short_ends_the_stream() {
        assert!(read("Content-Length: 3\r\n\r\n12").is_empty());
    }
}
