//! Running a client's code as if it stood in a frame.
//!
//! The code becomes a function inside a chunk that declares the variables it mentions. Their values are copied in, and
//! those that it has changed are copied back.

use super::display;
use super::failure::{Failure, Outcome};
use crate::session::rules::check_syntax;
use gibbous_bytecode::Prototype;
use gibbous_vm::Result;
use gibbous_vm::api::{Call, Event, Frame, Loaded, ThreadRef, Val};
use gibbous_vm::debugging::{Debuggee, ThreadId};
use std::ops::Range;

/// The registry's table of compiled chunks, which saves compiling a condition at each hit.
const COMPILED: &str = "gibbous.debugger";
const ENVIRONMENT: &str = "_ENV";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FrameRef {
    /// None for the running one.
    pub thread: Option<ThreadId>,
    pub level: usize,
}

/// A named variable of a frame, numbered as the debug library would.
#[derive(Clone, Copy)]
pub enum Variable {
    Local(i32),
    Upvalue(usize),
}

impl FrameRef {
    fn thread(self, call: &Call) -> Outcome<ThreadRef<'_>> {
        self.thread.map_or(Some(call.thread()), |id| Debuggee(call).thread(id)).ok_or("the thread is gone".into())
    }

    /// The frame, with its variables written out.
    pub fn open(self, call: &Call) -> Outcome<Frame<'_>> {
        let thread = self.thread(call)?;
        Debuggee(call).materialize(thread, self.level)?;
        call.frame(thread, self.level).ok_or("the frame is gone".into())
    }

    /// The names of the locals in scope, in the order of their declarations. Hidden ones start with a parenthesis.
    pub fn locals(self, call: &Call) -> Outcome<Vec<(String, Variable)>> {
        let level = Debuggee(call).levels(self.thread(call)?).nth(self.level);
        let Some(at) = level.and_then(|level| level.location()) else { return Ok(Vec::new()) };
        let in_scope =
            at.function.locals.iter().filter(|local| (local.start_pc..local.end_pc).contains(&(at.pc as u32)));
        let names = in_scope.map(|local| String::from_utf8_lossy(&local.name).into_owned());
        // This one has no number.
        let names = names.filter(|name| name != gibbous_bytecode::HIDDEN_LOCAL);
        Ok(names.zip((1..).map(Variable::Local)).filter(|(name, _)| !name.starts_with('(')).collect())
    }

    /// The variables that code in the frame can see, each name once.
    fn visible(self, call: &Call, is_wanted: impl Fn(&str) -> bool) -> Outcome<Vec<(String, Variable)>> {
        let function = self.open(call)?.function();
        let upvalues =
            (1..).map_while(|index| Some((call.function_upvalue(function, index)?.0, Variable::Upvalue(index))));
        let upvalues = upvalues.map(|(name, variable)| (String::from_utf8_lossy(name).into_owned(), variable));
        let mut found: Vec<(String, Variable)> = Vec::new();
        for (name, variable) in self.locals(call)?.into_iter().rev().chain(upvalues) {
            if is_wanted(&name) && display::is_name(name.as_bytes()) && found.iter().all(|other| other.0 != name) {
                found.push((name, variable));
            }
        }
        Ok(found)
    }

    pub fn get(self, call: &Call, variable: Variable) -> Outcome<Val<'_>> {
        let frame = self.open(call)?;
        let found = match variable {
            Variable::Local(index) if is_vararg_parameter_without_table(&frame, index)? => {
                return Ok(copy_of_varargs(call, &frame)?);
            }
            Variable::Local(index) => frame.local(index)?,
            Variable::Upvalue(index) => call.function_upvalue(frame.function(), index),
        };
        Ok(found.map(|(_, value)| value).into())
    }

    pub fn set(self, call: &Call, variable: Variable, value: Val) -> Outcome<()> {
        let frame = self.open(call)?;
        match variable {
            Variable::Local(index) => frame.set_local(index, value)?,
            Variable::Upvalue(index) => call.set_function_upvalue(frame.function(), index, value),
        };
        Ok(())
    }
}

/// The number of the local that is a function's vararg parameter. A main function declares none.
fn vararg_parameter(function: &Prototype) -> Option<i32> {
    if function.line_defined == 0 {
        return None;
    }
    function.vararg_parameter().map(|register| register as i32 + 1)
}

/// In `function(...all) return all[1] end` no table is made, and the variable holds nil.
fn is_vararg_parameter_without_table(frame: &Frame, index: i32) -> Result<bool> {
    let is_so = |function: &Prototype| function.has_hidden_arguments() && vararg_parameter(function) == Some(index);
    Ok(frame.function().prototype().is_some_and(is_so) && frame.local(index)?.is_some())
}

fn hidden_arguments<'a>(frame: &Frame<'a>) -> Vec<Val<'a>> {
    (1..).map_while(|index| frame.local(-index).ok().flatten()).map(|(_, value)| value).collect()
}

/// The table that a vararg parameter would have had.
fn copy_of_varargs<'a>(call: &'a Call, frame: &Frame<'a>) -> Result<Val<'a>> {
    let values = hidden_arguments(frame);
    let table = call.new_table(values.len(), 1)?;
    call.raw_set_field(table, "n", values.len() as i64)?;
    (1..).zip(values).try_for_each(|(key, value)| call.raw_set_integer(table, key, value))?;
    Ok(table.into())
}

/// Pushes what `...` gives in a frame.
fn push_varargs(call: &Call, frame: &Frame) -> Result<()> {
    let parameter =
        frame.function().prototype().filter(|function| function.has_vararg_table).and_then(vararg_parameter);
    let variable = parameter.map(|index| frame.local(index)).transpose()?.flatten();
    let Some(table) = variable.and_then(|(_, value)| value.as_table()) else {
        return hidden_arguments(frame).into_iter().try_for_each(|value| call.push(value));
    };
    let count = call.raw_get_field(table, "n").as_integer().unwrap_or(0);
    (1..=count).try_for_each(|key| call.push(call.raw_get_integer(table, key)))
}

/// The value of a frame's variable, if it has one of that name.
fn variable_named<'a>(call: &'a Call, frame: Option<FrameRef>, name: &str) -> Outcome<Option<Val<'a>>> {
    let Some(frame) = frame else { return Ok(None) };
    frame.visible(call, |own| own == name)?.first().map(|&(_, variable)| frame.get(call, variable)).transpose()
}

/// Where a frame's global variables are.
pub fn environment(call: &Call, frame: Option<FrameRef>) -> Outcome<Val<'_>> {
    if let Some(frame) = frame
        && call.dialect().has_environments
    {
        return Ok(call.environment_of(frame.open(call)?.function()).into());
    }
    Ok(variable_named(call, frame, ENVIRONMENT)?.unwrap_or(call.globals()))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Expression,
    ExpressionOrStatements,
}

pub fn forget_compiled(call: &Call) -> Result<()> {
    call.raw_set_field(call.registry(), COMPILED, Val::NIL)
}

/// Pushes a chunk that takes the values of `names`, and returns the function of the code.
fn push_chunk(call: &Call, names: &str, code: &str, form: Form) -> Outcome<()> {
    let (compiled, key) = (call.registry_table(COMPILED)?, call.new_string(format!("{names};{};{code}", form as u8))?);
    if let Some(chunk) = Some(call.raw_get(compiled, key.into())).filter(|chunk| chunk.is_function()) {
        return Ok(call.push(chunk)?);
    }
    let expression = format!("return {code}");
    let body = match check_syntax(call.dialect(), &expression) {
        Err(_) if form == Form::ExpressionOrStatements => check_syntax(call.dialect(), code).map(|()| code),
        checked => checked.map(|()| &expression[..]),
    }?;
    let chunk = format!("local {names} = ... return function(...) {body}\nend");
    if call.load(chunk.as_bytes(), b"=eval", b"t")? != Loaded::Function {
        return Err(display::plainly(call, call.last()).into());
    }
    Ok(call.raw_set(compiled, key.into(), call.last())?)
}

/// Runs code, and tells the positions of its results.
pub fn run(call: &mut Call, frame: Option<FrameRef>, code: &str, form: Form) -> Outcome<Range<usize>> {
    let is_wanted = |name: &str| name == ENVIRONMENT || code.contains(name);
    let variables = frame.map_or(Ok(Vec::new()), |frame| frame.visible(call, is_wanted))?;
    let first = call.top() + 1;
    for (frame, &(_, variable)) in frame.into_iter().cycle().zip(&variables) {
        call.push(frame.get(call, variable)?)?;
    }
    // The first of these stands in for a frame that has no environment of its own.
    let names = Vec::from_iter([ENVIRONMENT].into_iter().chain(variables.iter().map(|(name, _)| &name[..])));
    push_chunk(call, &names.join(", "), code, form)?;
    call.push(call.globals())?;
    (first..first + variables.len()).try_for_each(|position| call.push(call.arg(position)))?;
    call_or_fail(call, names.len())?;

    let function = call.top();
    if call.dialect().has_environments
        && let Some(globals) = environment(call, frame)?.as_table()
    {
        call.set_environment(call.last(), globals)?;
    }
    call.push(call.last())?;
    if let Some(frame) = frame
        && code.contains("...")
    {
        push_varargs(call, &frame.open(call)?)?;
    }
    let outcome = call_or_fail(call, call.top() - function - 1);
    for (name, value) in (1..).map_while(|index| call.function_upvalue(call.arg(function), index)) {
        let index = variables.iter().position(|(own, _)| own.as_bytes() == name);
        let changed = index.filter(|index| !value.raw().is_identical(call.arg(first + index).raw()));
        frame.zip(changed).map(|(frame, index)| frame.set(call, variables[index].1, value)).transpose()?;
    }
    outcome.map(|()| function + 1..call.top() + 1)
}

fn call_or_fail(call: &mut Call, arguments: usize) -> Outcome<()> {
    if call.try_call(arguments, None, None)? { Ok(()) } else { Err(display::plainly(call, call.last()).into()) }
}

/// The value of `name.field.field`, found without running any code. None if `code` is anything else.
pub fn look_up<'a>(call: &'a Call, frame: Option<FrameRef>, code: &str) -> Outcome<Option<Val<'a>>> {
    let path: Vec<_> = code.split(['.', ':']).map(str::trim).collect();
    if !path.iter().all(|name| display::is_name(name.as_bytes())) {
        return Ok(None);
    }
    let (start, fields) = match variable_named(call, frame, path[0])? {
        Some(value) => (value, &path[1..]),
        None => (environment(call, frame)?, &path[..]),
    };
    fields.iter().try_fold(start, |object, field| inherited(call, object, field)).map(Some)
}

/// Follows `__index` for as long as it is a table.
fn inherited<'a>(call: &'a Call, mut object: Val<'a>, field: &str) -> Outcome<Val<'a>> {
    const LONGEST_CHAIN: usize = 100;
    let key = call.new_string(field)?.into();
    for _ in 0..LONGEST_CHAIN {
        let (own, parent) =
            (object.as_table().map(|table| call.raw_get(table, key)), call.metafield(object, Event::Index));
        match own {
            Some(value) if !value.is_nil() || parent.is_nil() => return Ok(value),
            None if parent.is_nil() => return Err(format!("a {} value has no fields", object.type_name()).into()),
            _ if parent.is_function() => break,
            _ => object = parent,
        }
    }
    Err(Failure::Message(format!("only a metamethod can tell what '{field}' is")))
}
