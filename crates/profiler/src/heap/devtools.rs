//! The `.heapsnapshot` format of Chrome's DevTools: JSON, with five numbers for each node, three for each edge, and a list of
//! strings for those to name.
//!
//! It is written in passes over the heap, so that nothing is kept for each object. The list has first the contents of the heap's
//! own strings, in the order of their nodes, and then every other name.

use std::io::{Result, Write};
use std::rc::Rc;

use foldhash::HashMap;
use gibbous_vm::api::Val;
use gibbous_vm::observation::graph::{Edge, Link, Nature, Node};
use serde_json::json;

use super::Snapshot;

const NODE_FIELDS: [&str; 5] = ["type", "name", "id", "self_size", "edge_count"];
const NODE_TYPES: [&str; 10] =
    ["hidden", "array", "string", "object", "code", "closure", "regexp", "number", "native", "synthetic"];
const EDGE_TYPES: [&str; 7] = ["context", "element", "property", "internal", "hidden", "shortcut", "weak"];

/// A string is cut after so many bytes.
const LONGEST_STRING: usize = 512;
/// Past so many names, keys that are neither strings nor indices are named by their type.
const MOST_NAMES: usize = 1 << 16;

fn code(types: &[&str], name: &str) -> usize {
    types.iter().position(|&own| own == name).expect("it is one of them")
}

fn cut(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST_STRING)])
}

#[derive(Default)]
struct Strings {
    /// For each 64 nodes, which are strings, and how many strings come before them.
    of_nodes: Vec<(u64, usize)>,
    in_heap: usize,
    others: Vec<Rc<str>>,
    numbers: HashMap<Rc<str>, usize>,
}

impl Strings {
    fn add_node(&mut self, number: usize, is_string: bool) {
        self.of_nodes.resize(number / 64 + 1, (0, self.in_heap));
        self.of_nodes[number / 64].0 |= u64::from(is_string) << (number % 64);
        self.in_heap += usize::from(is_string);
    }

    fn of_node(&self, number: usize) -> usize {
        let (bits, before) = self.of_nodes[number / 64];
        before + (bits & ((1 << (number % 64)) - 1)).count_ones() as usize
    }

    fn of_name(&mut self, name: &str) -> usize {
        self.numbers.get(name).copied().unwrap_or_else(|| {
            let (name, number) = (Rc::<str>::from(name), self.in_heap + self.others.len());
            self.others.push(name.clone());
            self.numbers.insert(name, number);
            number
        })
    }

    fn of_key(&mut self, snapshot: &Snapshot, key: Val) -> usize {
        if let Some(bytes) = key.as_bytes() {
            let number = Node::of(key).and_then(|node| snapshot.census.number(node));
            return number.map(|number| self.of_node(1 + number)).unwrap_or_else(|| self.of_name(&cut(bytes)));
        }
        let spelled = super::retainers::spell_scalar(key).filter(|_| self.others.len() < MOST_NAMES);
        self.of_name(&format!("[{}]", spelled.as_deref().unwrap_or(key.type_name())))
    }

    /// The type of an edge, and its name or its index.
    fn of_edge(&mut self, snapshot: &Snapshot, edge: Edge, is_from_root: bool) -> (&'static str, usize) {
        let (kind, name) = match edge.link {
            Link::Value(key) => match key.as_integer().and_then(|index| i32::try_from(index).ok()) {
                Some(index @ 0..) if !edge.is_weak => ("element", index as usize),
                _ => ("property", self.of_key(snapshot, key)),
            },
            Link::Key => ("property", self.of_name("[as a key]")),
            Link::Upvalue(name) | Link::Local(name) => ("context", self.of_name(&cut(name))),
            Link::Other(name) => ("internal", self.of_name(name)),
            Link::TypeMetatable(name) => ("internal", self.of_name(&format!("metatable of every {name}"))),
        };
        match (edge.is_weak, is_from_root) {
            (true, _) => ("weak", name),
            (false, true) => ("shortcut", name),
            (false, false) => (kind, name),
        }
    }
}

fn write_nodes(snapshot: &mut Snapshot, strings: &mut Strings, file: &mut dyn Write) -> Result<()> {
    for (number, node) in snapshot.nodes().enumerate() {
        let kind = match node.map(|node| snapshot.graph.nature(node)) {
            None => "synthetic",
            Some(Nature::String(_)) => "string",
            Some(Nature::Closure(_) | Nature::NativeFunction) => "closure",
            Some(Nature::Bytecode(_)) => "code",
            Some(Nature::Internal(_)) => "hidden",
            Some(_) => "object",
        };
        let name = match node {
            Some(_) if kind == "string" => strings.of_node(number),
            Some(node) => strings.of_name(&snapshot.names.of(node)),
            None => strings.of_name(""),
        };
        // DevTools compares snapshots by these, and takes even ones for the browser's own objects.
        let (id, mut edges) = (node.map_or(1, |node| (node.address() >> 3) as u32 | 1), 0);
        snapshot.edges(node, |_, _| edges += 1);
        let comma = if number == 0 { "" } else { "," };
        writeln!(file, "{comma}{},{name},{id},{},{edges}", code(&NODE_TYPES, kind), snapshot.size(node))?;
    }
    Ok(())
}

fn write_edges(snapshot: &Snapshot, strings: &mut Strings, file: &mut dyn Write) -> Result<()> {
    let (mut comma, mut outcome) = ("", Ok(()));
    for node in snapshot.nodes() {
        snapshot.edges(node, |edge, target| {
            let (kind, name) = strings.of_edge(snapshot, edge, node.is_none());
            if outcome.is_ok() {
                outcome = writeln!(file, "{comma}{},{name},{}", code(&EDGE_TYPES, kind), target * NODE_FIELDS.len());
            }
            comma = ",";
        });
        std::mem::replace(&mut outcome, Ok(()))?;
    }
    Ok(())
}

pub fn write(snapshot: &mut Snapshot, file: &mut dyn Write) -> Result<()> {
    let (graph, mut strings, mut edge_count) = (snapshot.graph, Strings::default(), 0u64);
    let contents = |node: Option<_>| if let Nature::String(bytes) = graph.nature(node?) { Some(bytes) } else { None };
    for (number, node) in snapshot.nodes().enumerate() {
        strings.add_node(number, contents(node).is_some());
        snapshot.edges(node, |_, _| edge_count += 1);
    }
    let meta = json!({
        "node_fields": NODE_FIELDS,
        "node_types": [NODE_TYPES, "string", "number", "number", "number"],
        "edge_fields": ["type", "name_or_index", "to_node"],
        "edge_types": [EDGE_TYPES, "string_or_number", "node"],
        "trace_function_info_fields": [],
        "trace_node_fields": [],
        "sample_fields": [],
        "location_fields": ["object_index", "script_id", "line", "column"],
    });
    let head =
        json!({ "meta": meta, "node_count": snapshot.count(), "edge_count": edge_count, "trace_function_count": 0 });
    write!(file, "{{\"snapshot\":{head},\n\"nodes\":[")?;
    write_nodes(snapshot, &mut strings, file)?;
    write!(file, "],\n\"edges\":[")?;
    write_edges(snapshot, &mut strings, file)?;
    write!(file, "],\n\"trace_function_infos\":[],\"trace_tree\":[],\"samples\":[],\"locations\":[],\n\"strings\":[")?;
    let texts = snapshot.nodes().filter_map(contents).map(cut).chain(strings.others.iter().map(|name| (**name).into()));
    for (number, text) in texts.enumerate() {
        file.write_all(if number == 0 { b"" } else { b",\n" })?;
        serde_json::to_writer(&mut *file, &text)?;
    }
    writeln!(file, "]}}")
}
