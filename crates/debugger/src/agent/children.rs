//! What a scope or a value has inside it, read and written without metamethods.

use super::display;
use super::evaluate::{FrameRef, Variable};
use super::failure::Outcome;
use crate::protocol::Filter;
use gibbous_vm::api::{Call, TableRef, Type, Val};

/// A list of children is cut after this many, unless the client asks for more. So is the sorting of keys.
pub const LONGEST_LIST: usize = 10_000;

#[derive(Clone, Copy)]
pub enum Parent<'a> {
    Locals(FrameRef),
    Varargs(FrameRef),
    Value(Val<'a>),
}

pub enum Place<'a> {
    Variable(FrameRef, Variable, String),
    Upvalue(Val<'a>, usize, String),
    Key(TableRef<'a>, Val<'a>),
    UserValue(Val<'a>, usize),
    Metatable(Val<'a>),
}

pub struct Child<'a> {
    pub place: Place<'a>,
    pub value: Val<'a>,
}

type Children<'a> = Box<dyn Iterator<Item = Child<'a>> + 'a>;

impl Place<'_> {
    pub fn name(&self, call: &Call) -> String {
        match self {
            Place::Variable(.., name) | Place::Upvalue(.., name) => name.clone(),
            Place::Key(_, key) => display::key(call, *key),
            Place::UserValue(_, index) => format!("(user value {index})"),
            Place::Metatable(_) => "(metatable)".into(),
        }
    }

    pub fn set(&self, call: &Call, value: Val) -> Outcome<()> {
        match *self {
            // A native function trusts what it has checked and what it has stored.
            Place::Variable(frame, ..) if frame.open(call)?.function().prototype().is_none() => {
                return Err("the slots of a native function cannot be set".into());
            }
            Place::Variable(frame, variable, _) => frame.set(call, variable, value)?,
            Place::Upvalue(function, ..) if function.prototype().is_none() => {
                return Err("the upvalues of a native function cannot be set".into());
            }
            Place::Upvalue(function, index, _) => _ = call.set_function_upvalue(function, index, value),
            Place::Key(table, key) => call.raw_set(table, key, value)?,
            Place::UserValue(owner, index) => {
                _ = owner.as_userdata().map(|owner| call.set_user_value(owner, index, value))
            }
            Place::Metatable(owner) if owner.as_table().is_none_or(|table| call.is_read_only(table)) => {
                return Err("this metatable cannot be replaced".into());
            }
            Place::Metatable(owner) if value.is_nil() || value.kind() == Type::Table => {
                call.set_metatable(owner, value.as_table())
            }
            Place::Metatable(_) => return Err("a metatable must be a table or nil".into()),
        }
        Ok(())
    }
}

/// How many elements a table has from 1 on, before the first nil.
pub fn sequence_length(call: &Call, table: TableRef) -> usize {
    (1..).take_while(|&index| !call.raw_get_integer(table, index).is_nil()).count()
}

/// Whether a value has children, or could be given some.
pub fn is_container(call: &Call, value: Val) -> bool {
    match value.kind() {
        Type::Table => true,
        Type::Function | Type::Userdata => extras(call, value).next().is_some(),
        _ => false,
    }
}

/// The children that are not under keys.
fn extras<'a>(call: &'a Call, owner: Val<'a>) -> impl Iterator<Item = Child<'a>> {
    let upvalues = (1..=owner.upvalue_count()).filter_map(move |index| {
        let (name, value) = call.function_upvalue(owner, index)?;
        let name = if display::is_name(name) { display::text(name) } else { format!("[{index}]") };
        Some(Child { place: Place::Upvalue(owner, index, name), value })
    });
    let user_values = (1..).map_while(move |index| {
        Some(Child { place: Place::UserValue(owner, index), value: call.user_value(owner.as_userdata()?, index)? })
    });
    let metatable =
        call.metatable(owner).map(|metatable| Child { place: Place::Metatable(owner), value: metatable.into() });
    upvalues.chain(user_values).chain(metatable)
}

fn table_children<'a>(call: &'a Call, table: TableRef<'a>, filter: Option<Filter>) -> Children<'a> {
    let length = sequence_length(call, table) as i64;
    let child = move |(key, value)| Child { place: Place::Key(table, key), value };
    let indexed = (1..=length).map(move |index| child((index.into(), call.raw_get_integer(table, index))));
    if filter == Some(Filter::Indexed) {
        return Box::new(indexed);
    }
    let mut others =
        call.entries(table).filter(move |(key, _)| key.as_integer().is_none_or(|key| !(1..=length).contains(&key)));
    let mut first: Vec<_> = others.by_ref().take(LONGEST_LIST).collect();
    first.sort_by_key(|(key, _)| {
        (key.as_integer().is_none(), key.as_integer(), key.as_bytes().is_none(), key.as_bytes())
    });
    let named = first.into_iter().chain(others).map(child).chain(extras(call, table.into()));
    if filter.is_some() { Box::new(named) } else { Box::new(indexed.chain(named)) }
}

fn locals(call: &Call, frame: FrameRef) -> Outcome<Vec<Child<'_>>> {
    let (opened, declared) = (frame.open(call)?, frame.locals(call)?);
    let mut children = Vec::new();
    for (position, (name, variable)) in declared.iter().enumerate() {
        let name = match declared[position + 1..].iter().filter(|later| later.0 == *name).count() {
            0 => name.clone(),
            1 => format!("{name} (shadowed)"),
            times => format!("{name} (shadowed {times} times)"),
        };
        children.push(Child { place: Place::Variable(frame, *variable, name), value: frame.get(call, *variable)? });
    }
    if opened.function().prototype().is_none_or(|function| !function.has_line_info()) {
        children.extend(numbered(call, frame, 1)?);
    }
    Ok(children)
}

/// A frame's slots by number or, if `sign` is negative, its extra arguments.
fn numbered(call: &Call, frame: FrameRef, sign: i32) -> Outcome<impl Iterator<Item = Child<'_>>> {
    let opened = frame.open(call)?;
    Ok((1..).map_while(move |index| {
        let (_, value) = opened.local(sign * index).ok()??;
        Some(Child { place: Place::Variable(frame, Variable::Local(sign * index), format!("[{index}]")), value })
    }))
}

/// Only the elements of a table's sequence are indexed children. They come first.
pub fn of<'a>(call: &'a Call, parent: Parent<'a>, filter: Option<Filter>) -> Outcome<Children<'a>> {
    Ok(match parent {
        Parent::Value(value) => match value.as_table() {
            Some(table) => table_children(call, table, filter),
            None => Box::new(extras(call, value).filter(move |_| filter != Some(Filter::Indexed))),
        },
        _ if filter == Some(Filter::Indexed) => Box::new(std::iter::empty()),
        Parent::Locals(frame) => Box::new(locals(call, frame)?.into_iter()),
        Parent::Varargs(frame) => Box::new(numbered(call, frame, -1)?),
    })
}
