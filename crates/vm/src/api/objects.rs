//! Making objects, and reaching into them without metamethods.

use super::{Call, CoroutineStatus, Event, Str, TableRef, ThreadRef, UserdataRef, Val};
use crate::call::builtin::Builtin;
use crate::error::Result;
use crate::heap::Gc;
use crate::slot::{Slot, SlotPtr};
use crate::value::Value;

impl Call {
    #[inline]
    pub fn new_string(&self, bytes: impl AsRef<[u8]>) -> Result<Str<'_>> {
        self.vm().new_string(bytes.as_ref()).map(Str::new)
    }

    /// A string of `length` bytes, which `fill` writes in place.
    #[inline]
    pub fn new_string_with(&self, length: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Str<'_>> {
        let mut outcome = Ok(());
        let string = self.vm().strings().build_string(length, |filler| outcome = fill(filler.push_zeros(length)))?;
        outcome.map(|()| Str::new(string))
    }

    /// The first `length` bytes of `unit`, said over and over. The time limit can stop this part of the way.
    pub fn repeated(&self, unit: &[&[u8]], length: usize) -> Result<Str<'_>> {
        const LARGEST_COPY: usize = 1 << 16;
        let (mut left, mut outcome) = (length, Ok(()));
        let string = self.vm().strings().build_string(length, |filler| {
            let mut pieces = unit.iter().flat_map(|piece| piece.chunks(LARGEST_COPY)).cycle();
            while left > 0 && outcome.is_ok() {
                let piece = pieces.next().expect("the unit is not empty");
                filler.push(&piece[..piece.len().min(left)]);
                left = left.saturating_sub(piece.len());
                // A short string is read at once, and so has to be finished.
                outcome = if length > LARGEST_COPY { self.poll() } else { Ok(()) };
            }
            filler.skip(left);
        })?;
        outcome.map(|()| Str::new(string))
    }

    /// The pieces as one string. They may be as long as a script likes, as they are copied nowhere else.
    pub fn joined(&self, pieces: &[&[u8]]) -> Result<Str<'_>> {
        let length = pieces.iter().map(|piece| piece.len()).sum();
        self.vm()
            .strings()
            .build_string(length, |filler| pieces.iter().for_each(|piece| filler.push(piece)))
            .map(Str::new)
    }

    /// The string for `part`, which is a slice of `whole`.
    #[inline]
    pub fn substring<'a>(&'a self, whole: Str<'a>, part: &[u8]) -> Result<Str<'a>> {
        if part.len() == whole.bytes().len() { Ok(whole) } else { self.vm().new_substring(whole.0, part).map(Str::new) }
    }

    #[inline]
    pub fn type_name_string(&self, value: Val) -> Str<'_> {
        Str::new(self.vm().names.types[value.0.tag as usize])
    }

    #[inline]
    pub fn new_table(&self, elements: usize, fields: usize) -> Result<TableRef<'_>> {
        self.vm().new_table(elements, fields).map(TableRef::new)
    }

    /// A table that behaves as `{}` does, and has room for this many fields.
    #[inline]
    pub fn new_table_for_fields(&self, fields: usize) -> Result<TableRef<'_>> {
        self.vm()
            .tables()
            .new_table_with_room(0, fields, crate::table::Nominal::new(self.vm().searcher.rules, 0, 0))
            .map(TableRef::new)
    }

    /// Makes a table with room for `fields` keys that no other table is going to share, so that it needs no shapes.
    pub fn new_dictionary(&self, fields: usize) -> Result<TableRef<'_>> {
        let table = self.vm().tables().new_table_with_room(
            0,
            0,
            crate::table::Nominal::new(self.vm().searcher.rules, 0, fields),
        )?;
        self.vm().tables().reserve_entries(table, fields).map(|()| TableRef::new(table))
    }

    /// Removes every key. The table keeps its room and its metatable.
    pub fn clear_table(&self, table: TableRef) -> Result<()> {
        self.vm().clear_table(table.0)
    }

    /// A table with the same keys and values, laid out in the same way, and with no metatable.
    pub fn clone_table<'a>(&'a self, table: TableRef<'a>) -> Result<TableRef<'a>> {
        let (vm, mut source) = (self.vm(), table.0);
        let (sizes, is_shaped) = (source.settle(&vm.shapes), !source.shape.is_dictionary());
        let fields = source.fields(&vm.shapes).filter(|(_, slot)| !slot.get().is_nil()).count();
        // With the same nominal sizes, a copy that has holes gets the same length.
        let nominal = crate::table::Nominal::new(sizes.rules(), sizes.size(), sizes.nodes());
        let copy = TableRef::new(vm.tables().new_table_with_room(source.array_extent(), fields, nominal)?);
        for (key, value) in self.entries(table) {
            match (key.as_integer(), key.as_string()) {
                (Some(index), _) => vm.raw_set_integer(copy.0, index, value.0),
                (_, Some(name)) if is_shaped => vm.raw_set_field(copy.0, name.0, value.0),
                _ => vm.raw_set(copy.0, key.0, value.0),
            }?;
        }
        Ok(copy)
    }

    /// Stores all the arguments in a table, as the constructor `{...}` does.
    pub fn list_arguments(&self, table: TableRef) -> Result<()> {
        self.vm().tables().set_list(table.0, 0, self.vm().current.base, self.top())
    }

    pub fn new_closure(&self, builtin: &'static Builtin, upvalues: &[Val]) -> Result<Val<'_>> {
        let top = self.top();
        upvalues.iter().try_for_each(|upvalue| self.push_value(upvalue.0))?;
        self.truncate(top);
        let first = self.vm().current.top;
        Ok(Val::new(self.vm().new_native_closure(Value::builtin(builtin), first, upvalues.len())?.into()))
    }

    /// A userdata of `size` zero bytes.
    pub fn new_userdata(&self, size: usize, user_values: u16) -> Result<UserdataRef<'_>> {
        let userdata = self.vm().new_userdata(size, user_values)?;
        // SAFETY: the userdata has just been given this many bytes.
        unsafe { userdata.data().write_bytes(0, size) };
        Ok(UserdataRef::new(userdata))
    }

    fn user_value_slot(userdata: UserdataRef, index: usize) -> Option<SlotPtr> {
        userdata.0.user_value(index.wrapping_sub(1))
    }

    pub fn user_value(&self, userdata: UserdataRef, index: usize) -> Option<Val<'_>> {
        Self::user_value_slot(userdata, index).as_deref().map(Slot::get).map(Val::new)
    }

    /// Returns whether the userdata has such a value.
    pub fn set_user_value(&self, userdata: UserdataRef, index: usize, value: Val) -> bool {
        self.vm().heap.barrier(userdata.0, value.0);
        Self::user_value_slot(userdata, index).map(|slot| slot.set(value.0)).is_some()
    }

    /// A coroutine that will run `body`.
    pub fn new_thread(&self, body: Val) -> Result<ThreadRef<'_>> {
        let mut thread = self.vm().new_thread()?;
        thread.push(body.0);
        Ok(ThreadRef::new(thread))
    }

    /// The running thread.
    pub fn thread(&self) -> ThreadRef<'_> {
        ThreadRef::new(self.vm().current)
    }

    /// The first or the second of the words that the running thread keeps for its host.
    #[inline]
    pub fn host_word(&self, which: usize) -> usize {
        let thread = self.vm().current;
        [thread.extra_space, thread.second_extra_space][which] as usize
    }

    pub fn set_host_word(&self, which: usize, word: usize) {
        let thread = &mut *self.vm().current;
        *[&mut thread.extra_space, &mut thread.second_extra_space][which] = word as *mut _;
    }

    pub fn is_main_thread(&self) -> bool {
        self.vm().current == self.vm().roots.main
    }

    pub fn thread_status(&self, thread: ThreadRef) -> CoroutineStatus {
        self.vm().coroutine_status(thread.0)
    }

    pub fn is_yieldable(&self, thread: ThreadRef) -> bool {
        thread.0.barriers == 0
    }

    #[inline]
    pub fn registry(&self) -> TableRef<'_> {
        TableRef::new(self.vm().roots.registry)
    }

    /// The table that the registry has under `name`, which is made if need be.
    pub fn registry_table(&self, name: &str) -> Result<TableRef<'_>> {
        if let Some(table) = self.raw_get_field(self.registry(), name).as_table() {
            return Ok(table);
        }
        let table = self.new_table(0, 0)?;
        self.raw_set_field(self.registry(), name, table).map(|()| table)
    }

    pub fn globals(&self) -> Val<'_> {
        Val::new(self.vm().globals())
    }

    #[inline]
    pub fn metatable(&self, value: Val) -> Option<TableRef<'_>> {
        self.vm().own_metatable(value.0).map(TableRef::new)
    }

    /// For `setmetatable` alone: its second argument, or an equal table that serves for it and may only be stored.
    #[inline]
    pub fn shared_in_place_of<'a>(&'a self, given: TableRef<'a>) -> TableRef<'a> {
        TableRef::new(self.vm().shared_in_place_of(given.0))
    }

    #[inline]
    pub fn has_metatable(&self, value: Val) -> bool {
        self.vm().metatable_of(value.0).is_some()
    }

    #[inline]
    pub fn set_metatable(&self, value: Val, metatable: Option<TableRef>) {
        self.vm().set_metatable(value.0, metatable.map(|metatable| metatable.0));
    }

    #[inline]
    pub fn is_read_only(&self, table: TableRef) -> bool {
        table.0.header.has(crate::table::Table::READ_ONLY)
    }

    /// What the value's metatable has for `event`, or nil.
    #[inline]
    pub fn metafield(&self, value: Val, event: Event) -> Val<'_> {
        Val::new(self.vm().metamethod(value.0, event))
    }

    #[inline]
    pub fn raw_get(&self, table: TableRef, key: Val) -> Val<'_> {
        Val::new(self.vm().raw_get(table.0, key.0))
    }

    #[inline(always)]
    pub fn raw_get_integer(&self, table: TableRef, key: i64) -> Val<'_> {
        Val::new(table.0.get_integer(key))
    }

    /// `name` must be a short string.
    #[inline(always)]
    pub fn raw_get_field(&self, table: TableRef, name: &str) -> Val<'_> {
        let key = self.vm().strings().existing(name.as_bytes());
        key.map(|key| self.raw_get_name(table, key)).into()
    }

    #[inline(never)]
    fn raw_get_name(&self, table: TableRef, key: Gc<crate::string::Str>) -> Val<'_> {
        Val::new(self.vm().raw_get_field(table.0, key))
    }

    #[inline]
    pub fn raw_set(&self, table: TableRef, key: Val, value: Val) -> Result<()> {
        self.vm().raw_set(table.0, key.0, value.0)
    }

    #[inline(always)]
    pub fn raw_set_integer<'a>(&'a self, table: TableRef, key: i64, value: impl Into<Val<'a>>) -> Result<()> {
        self.vm().raw_set_integer(table.0, key, value.into().0)
    }

    #[inline]
    pub fn raw_set_field<'a>(&'a self, table: TableRef, name: &str, value: impl Into<Val<'a>>) -> Result<()> {
        self.store_named(table, name, value.into())
    }

    fn store_named(&self, table: TableRef, name: &str, value: Val) -> Result<()> {
        self.raw_set_name(table, self.new_string(name)?, value)
    }

    /// Stores under a key that many tables are going to have, which keeps the table shaped.
    #[inline]
    pub fn raw_set_name(&self, table: TableRef, key: Str, value: Val) -> Result<()> {
        if key.0.is_short() {
            self.vm().raw_set_field(table.0, key.0, value.0)
        } else {
            self.raw_set(table, key.into(), value)
        }
    }

    /// Appends values to a list for as long as it has room for them. Returns how many it has taken.
    #[inline(always)]
    pub fn append_within_room<'a>(&self, mut table: TableRef, values: impl Iterator<Item = Val<'a>>) -> usize {
        self.vm().heap.touch(table.0);
        table.0.append_within_room(values.map(|value| value.0))
    }

    #[inline]
    pub fn raw_length(&self, table: TableRef) -> i64 {
        self.vm().raw_length(table.0) as i64
    }

    /// The table's keys and values. Those outside the array part come oldest first. No key may be added meanwhile.
    pub fn entries<'a>(&'a self, table: TableRef<'a>) -> impl Iterator<Item = (Val<'a>, Val<'a>)> {
        self.vm().drop_dead_keys(table.0);
        table.0.places(&self.vm().shapes, 0).map(|(key, value)| (Val::new(key), Val::new(value)))
    }

    /// The size of the array part that the table would have in its dialect's own implementation, or else a lesser size
    /// that has room for all the same elements.
    #[inline(always)]
    pub fn nominal_size(&self, mut table: TableRef) -> usize {
        table.0.size_around_elements(&self.vm().shapes)
    }

    /// How many of the keys 1 to `most` are known to have values, and the other keys and values, as [`Call::entries`] has them.
    #[inline(always)]
    pub fn entries_beyond_list<'a>(
        &'a self,
        table: TableRef<'a>,
        most: usize,
    ) -> (usize, impl Iterator<Item = (Val<'a>, Val<'a>)> + Clone) {
        self.vm().drop_dead_keys(table.0);
        let listed = if table.0.is_dense() { table.0.array_length().min(most) } else { 0 };
        (listed, table.0.places(&self.vm().shapes, listed).map(|(key, value)| (Val::new(key), Val::new(value))))
    }

    /// The same for a table whose keys are 1 to no more than `most`, and names, as those of most records are.
    #[inline(always)]
    pub fn list_and_names<'a>(
        &'a self,
        table: TableRef<'a>,
        most: usize,
    ) -> Option<(usize, impl Iterator<Item = (Val<'a>, Val<'a>)> + Clone)> {
        let table = table.0;
        if table.shape.is_dictionary() || table.has_slot_for(0) || !table.is_dense() || table.array_length() > most {
            return None;
        }
        let (keys, slots) = (self.vm().shapes[table.shape].keys(), table.slots);
        let fields = (0..keys.len()).map(move |index| (Val::new(keys[index].into()), Val::new((slots + index).get())));
        Some((table.array_length(), fields.filter(|(_, value)| !value.is_nil())))
    }

    #[inline]
    pub fn is_empty(&self, table: TableRef) -> bool {
        self.vm().advance(table.0, 0).is_none()
    }

    /// The table at a position, if no metamethod can see its elements read or written.
    #[inline]
    pub fn plain_table(&self, position: usize) -> Option<TableRef<'_>> {
        let lacks = |table: TableRef, event| self.metafield(table.into(), event).is_nil();
        self.arg(position).as_table().filter(|&table| lacks(table, Event::Index) && lacks(table, Event::NewIndex))
    }

    /// Copies `count` elements as `memmove` would, if that can be done between the array parts. Returns whether it was.
    #[inline]
    pub fn copy_elements(&self, source: TableRef, from: i64, target: TableRef, to: i64, count: i64) -> bool {
        let (vm, source, mut target) = (self.vm(), source.0, target.0);
        if count <= 0 {
            return true;
        }
        let within = |table: &crate::table::Table, first: i64| {
            table.array_index(first.checked_add(count - 1)?).and(table.array_index(first))
        };
        let (Some(from), Some(to)) = (within(&source, from), within(&target, to)) else { return false };
        if source == target {
            vm.tables().move_elements(target, from, to, count as usize);
            return true;
        }
        if target.is_dense() && !source.is_dense() {
            return false;
        }
        for offset in 0..count as usize {
            let value = source.element(from + offset);
            target.set_element(to + offset, value);
            vm.heap.barrier(target, value);
        }
        true
    }
}
