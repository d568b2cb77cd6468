//! The lines that have allocated most, and those of which most is still alive, as text.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Line, Profile};
use crate::output::bytes;

const ROWS: usize = 15;

#[derive(Default)]
struct Row<'a> {
    live: u64,
    allocated: u64,
    line: Option<&'a Line>,
}

pub fn text(profile: &Profile) -> String {
    let mut by_place = BTreeMap::<&str, Row>::new();
    for stack in &profile.stacks {
        let row = by_place.entry(stack.line.as_ref().map_or("(no Lua code)", |line| &line.place)).or_default();
        *row = Row { live: row.live + stack.live, allocated: row.allocated + stack.amount, line: stack.line.as_ref() };
    }
    let (live, allocated) = by_place.values().fold((0, 0), |sums, row| (sums.0 + row.live, sums.1 + row.allocated));
    let mut text =
        format!("Memory profile: about {} allocated, of which {} is still live\n", bytes(allocated), bytes(live));
    for (title, is_of_live) in [("Still live", true), ("Allocated", false)] {
        let measure = |row: &Row| if is_of_live { row.live } else { row.allocated };
        let mut rows = Vec::from_iter(by_place.iter().filter(|row| measure(row.1) > 0));
        rows.sort_by_key(|row| Reverse(measure(row.1)));
        rows.truncate(ROWS);
        let Some(width) = rows.iter().map(|row| row.0.chars().count().min(100)).max() else { continue };
        text += &format!("\n{title}, by line:\n      live  allocated  line\n");
        for (place, row) in rows {
            let quote =
                row.line.and_then(|line| profile.functions.quote(line.function, line.number)).unwrap_or_default();
            text += format!("{:>10} {:>10}  {place:width$}  {quote}", bytes(row.live), bytes(row.allocated)).trim_end();
            text += "\n";
        }
    }
    text
}
