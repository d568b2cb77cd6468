//! Makes the addresses of elements cheaper to compute.
//!
//! ```lua
//! b[i] = a[i - 1] + a[i + 1]
//! ```
//!
//! The constants move from the keys into the addresses, so no addition is left. Tags run backward from their array, so each
//! takes a subtraction; but with `-i` computed once, all three are simply at an offset from the sum of two registers.

use smallvec::SmallVec;

use crate::ir::{Address, Graph, Op, ValueId};
use crate::layout::ARRAY_HEADER;

/// The key of an access to an element, as a value and a constant that fits in an address.
fn key_of(graph: &Graph, access: ValueId) -> (ValueId, i8) {
    let key = graph[access].operands[1];
    match (graph[key].op, &graph[key].operands[..]) {
        (Op::Add, &[base, amount]) => match graph.constant(amount).map(|bits| bits as i64) {
            Some(amount @ -15..=15) => (base, amount as i8),
            _ => (key, 0),
        },
        _ => (key, 0),
    }
}

fn readdress(graph: &mut Graph, access: ValueId, address: Address, index: ValueId) {
    let instruction = &mut graph[access];
    if let Op::Load(own, ..) | Op::Store(own, ..) | Op::GuardMemory(own, ..) = &mut instruction.op {
        (*own, instruction.operands[1]) = (address, index);
    }
}

/// How far ahead to look for another tag with the same key. Any further, and the register is better used for something else.
const REACH: usize = 24;

pub fn simplify(graph: &mut Graph) {
    let is_of_tag = |graph: &Graph, value: ValueId| graph[value].op.address() == Some(Address::ElementTag);
    for position in 0..graph.order.len() {
        let block = graph.order[position];
        let (mut instructions, mut next) = (std::mem::take(&mut graph[block].instructions), 0);
        // Each value that has been negated, its negation, and where that was last used.
        let mut negated: SmallVec<[(ValueId, ValueId, usize); 4]> = SmallVec::new();
        while let Some(&value) = instructions.get(next) {
            next += 1;
            if matches!(graph[value].op, Op::Call(..)) {
                negated.clear();
            } else if graph[value].op.address() == Some(Address::Element) {
                let (base, amount) = key_of(graph, value);
                if amount != 0 {
                    readdress(graph, value, Address::Scaled(8, 8 * (amount - 1)), base);
                }
            } else if is_of_tag(graph, value) {
                let (base, amount) = key_of(graph, value);
                negated.retain(|own| next - own.2 <= REACH);
                let mut ahead = instructions[next..].iter().take(REACH);
                let is_shared = ahead.any(|&later| is_of_tag(graph, later) && key_of(graph, later).0 == base);
                let negation = match negated.iter().position(|own| own.0 == base) {
                    Some(index) => negated.swap_remove(index).1,
                    None if is_shared || amount != 0 => {
                        let (operands, op) = ([ValueId::ZERO, base][..].into(), Op::Subtract);
                        let negation = graph.add_value(op, operands, op.result_class(), block, graph[value].origin);
                        instructions.insert(next - 1, negation);
                        next += 1;
                        negation
                    }
                    None => continue,
                };
                negated.push((base, negation, next));
                readdress(graph, value, Address::Byte(ARRAY_HEADER - i32::from(amount)), negation);
            }
        }
        graph[block].instructions = instructions;
    }
}
