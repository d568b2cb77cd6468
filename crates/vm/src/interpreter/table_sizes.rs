//! How much room a constructor gives its tables, from how large its earlier ones have grown.
//!
//! A class library makes every instance with one `{}`, so the largest table so far says little of the next. Each new
//! table has the one before it vote instead: for the room that there is if that suited it, and against it if not. The
//! room changes when it has no votes left.

use crate::cache::ConstructorSite;
use crate::error::Result;
use crate::heap::Gc;
use crate::state::Vm;
use crate::table::{FIRST_CAPACITY, ShapeId, Table};

/// A constructor learns no more fields than this.
const MOST_LEARNED_FIELDS: usize = 24;
/// A site has four bits for each count of votes.
const MOST_VOTES: u8 = 15;
/// Too little room costs time and too much only memory, so a table that had too much has the least say.
const WEIGHT: u8 = 3;
/// Unless it had more than this many slots too many. Then a quarter of the tables are enough to make the room small.
const MOST_WASTED: usize = 8;

/// Whether `room` slots are not many more than a table with `count` fields needs.
fn is_near(room: usize, count: usize) -> bool {
    room <= count + count / 2 + 2
}

/// Gives the room and the votes after a table that has needed `count`.
fn vote(room: usize, votes: u8, count: usize, is_near: fn(usize, usize) -> bool) -> (usize, u8) {
    if is_near(room.max(count), room.min(count)) {
        return (room.max(count), MOST_VOTES.min(votes + WEIGHT));
    }
    let weight = match (count > room, room.abs_diff(count) > MOST_WASTED) {
        (true, false) => WEIGHT,
        (false, true) => 3 * WEIGHT,
        (true, true) | (false, false) => 1,
    };
    votes.checked_sub(weight).map_or((count, WEIGHT), |votes| (room, votes))
}

impl Vm {
    /// Makes a constructor's table.
    #[inline(always)]
    pub fn construct_table(&mut self, site: ConstructorSite) -> Result<Gc<Table>> {
        self.learn_table_size(site);
        let (elements, fields) = site.room();
        let table = self.tables().new_table_with_room(elements, fields, site.declared_sizes())?;
        site.set_last_table(table, self.collector.collections);
        Ok(table)
    }

    /// Has a constructor's last table vote, if it cannot have been freed and has been given anything yet.
    #[inline(always)]
    pub fn learn_table_size(&self, site: ConstructorSite) {
        let Some(last) = site.last_table(self.collector.collections) else { return };
        let is_list = last.array_capacity() > 0 && last.has_been_a_list();
        if last.shape == ShapeId::EMPTY && !is_list {
            return;
        }
        let declared = site.declared_sizes();
        // With many nodes, a dictionary's capacity decides when cleared keys go, which `#` can show.
        if !declared.has_few_nodes() {
            return;
        }
        // Slots in the cell of a table that becomes a dictionary are wasted. A few still tell how large to make that.
        let least = if last.shape.is_dictionary() && declared.nodes() > 2 { 0 } else { declared.nodes() };
        let count = self.shapes[last.shape].count().min(MOST_LEARNED_FIELDS).max(least);
        let ((elements, fields), (element_votes, field_votes)) = (site.room(), site.votes());
        let (fields, field_votes) = vote(fields, field_votes, count, is_near);
        let count = if declared.size == 0 && is_list { FIRST_CAPACITY } else { declared.size() };
        let (elements, element_votes) = vote(elements, element_votes, count, |room, count| room == count);
        site.set_room(elements, fields);
        site.set_votes(element_votes, field_votes);
    }
}
