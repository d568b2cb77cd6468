//! What to call an object. Those that are alike have one name, by which a report groups them.

use std::rc::Rc;

use foldhash::HashMap;
use gibbous_vm::observation::graph::{Graph, Nature, Node};

use crate::functions::{FunctionId, Functions};
use crate::source::{Quoter, printable};

/// A table is named for its first fields.
const FIELDS_SHOWN: usize = 5;
const LONGEST_CLASS: usize = 100;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key<'a> {
    Fixed(&'static str),
    Class(&'a [u8]),
    Fields(Vec<&'a [u8]>),
    Function(FunctionId),
    Bytecode(FunctionId),
}

pub struct Names<'a> {
    graph: Graph<'a>,
    functions: Functions,
    known: HashMap<Key<'a>, Rc<str>>,
}

impl<'a> Names<'a> {
    pub fn new(graph: Graph<'a>, quoter: Quoter) -> Names<'a> {
        let mut functions = Functions::new(quoter);
        graph.functions().for_each(|function| functions.name_those_in(function));
        Names { graph, functions, known: HashMap::default() }
    }

    /// Every string is called `string`.
    pub fn of(&mut self, node: Node<'a>) -> Rc<str> {
        let key = match self.graph.nature(node) {
            Nature::Table { class: Some(class), .. } | Nature::Userdata { class: Some(class) } => Key::Class(class),
            Nature::Table { mut fields, .. } if !fields.is_empty() => {
                fields.truncate(FIELDS_SHOWN + 1);
                Key::Fields(fields)
            }
            Nature::Table { has_elements: true, is_dictionary: false, .. } => Key::Fixed("list"),
            Nature::Table { .. } => Key::Fixed("table"),
            Nature::Closure(function) => Key::Function(self.functions.id(&function)),
            Nature::Bytecode(function) => Key::Bytecode(self.functions.id(&function)),
            Nature::String(_) => Key::Fixed("string"),
            Nature::Userdata { class: None } => Key::Fixed("userdata"),
            Nature::NativeFunction => Key::Fixed("native function"),
            Nature::Thread => Key::Fixed("thread"),
            Nature::CData => Key::Fixed("cdata"),
            Nature::Internal(name) => Key::Fixed(name),
        };
        let spell = |key: &Key| match key {
            Key::Fixed(name) => name.to_string(),
            Key::Class(class) => printable(&class[..class.len().min(LONGEST_CLASS)]),
            Key::Fields(fields) => {
                let shown = fields.iter().take(FIELDS_SHOWN).map(|field| printable(field));
                let shown = Vec::from_iter(shown.chain((fields.len() > FIELDS_SHOWN).then(|| "...".into())));
                format!("{{{}}}", shown.join(", "))
            }
            Key::Function(function) => format!("function {}", self.functions.label(*function)),
            Key::Bytecode(function) => format!("bytecode of {}", self.functions.label(*function)),
        };
        self.known.entry(key).or_insert_with_key(|key| spell(key).into()).clone()
    }
}
