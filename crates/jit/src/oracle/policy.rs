//! When to stop speculating: every threshold of the optimizer's trust in feedback.
//!
//! A guard is a *bet*. When code has left by its exits too often, the VM retires it, and counts one *failure* against
//! each instruction whose guards were taken (`optimized/tiering/`). It does not know which of an instruction's guards
//! was at fault. Often that does not matter, because the interpreter has meanwhile recorded the new type or shape, and
//! the next compilation bets on that too. But some bets have no feedback behind them, and would be lost for ever.
//!
//! So an instruction gives up its bets in a fixed order, one tier for each failure. Take `#t`, where `t` has never had
//! holes and now has one. The first compilation reads the length of its array part, and its guard fails. The interpreter
//! records that the operand is a table, which it knew. But the instruction now has one failure, so the second
//! compilation no longer bets on [`Bet::NoHoles`]. It still bets that the operand has the tag that was seen.
//!
//! Failures are counted for each function that is compiled, so a function that is inlined in two others can be trusted
//! in one and not in the other. But a failure from which the interpreter has learned nothing, like the one above, would
//! come again in every function that inlines the instruction. So it counts in all of those, short of the last resort.

use super::{Oracle, Site};

/// A function that has been compiled this often no longer exits at code that has never run. It may have hundreds of
/// branches that start to run one by one, each of which would cost a compilation.
const MOST_RECOMPILATIONS_FOR_NEW_CODE: u32 = 64;

macro_rules! bets {
    ($(lost after $failures:literal { $($(#[doc = $doc:literal])+ $name:ident,)* })*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Bet { $($($(#[doc = $doc])+ $name,)*)* }

        impl Bet {
            /// How many failures of an instruction end this bet there.
            fn patience(self) -> usize {
                match self { $($(Bet::$name)|* => $failures,)* }
            }
        }
    };
}

bets! {
    // Cheap to do without, and likely to fail for reasons that feedback does not record.
    lost after 1 {
        /// A table has no metatable, where none has ever had a say.
        NoMetatable,
        /// A table that is a constant keeps the shape and the metatable that it has now.
        ConstantStaysAlike,
        /// Objects of one shape all have the metatable that those which lacked a field have had.
        OneMetatable,
        /// `getmetatable` meets no object whose metatable is shared.
        OwnMetatables,
        /// A store finds a value under its key, so `__newindex` has no say.
        StoreReplaces,
        /// No nil is stored under an integer key.
        NoNilIsStored,
        /// A table in which a number is stored is none of those whose elements are being used as rows.
        RowsAreNoMatrices,
        /// The `assert` that a message is joined for does not fail.
        AssertionHolds,
        /// A key that is a float has an integer value.
        IntegerKeys,
        /// A key that rises with a loop's index is 0 only in the first iteration.
        ZeroComesFirst,
        /// A table has memory for the field that is being added.
        SlotsHaveRoom,
        /// A table that gets a new field has never had elements.
        NeverAList,
        /// A list whose length is taken has no holes.
        NoHoles,
        /// `table.new` is given sizes that it can allocate.
        PlausibleSizes,
        /// A double that has been rounded has an integer form, as has an integer that is divided as a float. A power of two is a
        /// normal float.
        WholeNumbersFit,
        /// A position is inside its string.
        InsideString,
        /// A traversal's keys and values keep their tags.
        IteratedTags,
        /// A loop over `next` knows its position in the table, and need not look its key up.
        PositionIsKept,
        /// A call goes to the very closure that was seen, not just to one of its prototype.
        SameClosure,
        /// A call that has met only objects with `__call` meets no function.
        OnlyObjectsAreCalled,
        /// Those objects keep their one metatable.
        SameCallHandler,
        /// A function's call to itself has arguments of the tags of its parameters, and nothing else runs during it.
        PlainRecursion,
        /// A value that is tested has the one tag that was seen, unless it is false.
        TrueValuesAreAlike,
        /// Equality meets no C data.
        NoCData,
        /// C data has only the types that were seen.
        SeenCTypes,
        /// A string that is passed to C can be passed as it lies.
        TerminatedStrings,
        /// The frame of a loop that is entered in the middle has the tags, and the step, that it had the first time.
        EntryTags,
        /// A guard that does not change in a loop would also pass before the loop, even one that ends before reaching
        /// it.
        GuardCanMove,
        /// A numeric loop is not left early, so the bounds of its last iteration may be checked before its first.
        LoopRunsToItsEnd,
    }

    // Costly to do without. The first failure may have been another bet, or may have taught the interpreter something.
    lost after 2 {
        /// An instruction that has never run never will.
        NeverRuns,
        /// A load finds a value, or misses only as it has before.
        KeyIsFound,
        /// An integer key is in the array part, or belongs there.
        KeyInArray,
        /// A key that is a string is short.
        ShortKeys,
        /// A store with a computed key meets only the `__newindex` handlers that it has met.
        StoreHandlers,
        /// A new field does not move a list's elements to a dictionary.
        ListsStayPut,
        /// An integer that is compared with a float can be made a float exactly.
        ExactFloats,
        /// Equality of values of any type meets no float.
        NoFloats,
        /// Concatenation meets only strings and numbers.
        PlainConcatenation,
        /// `...` always has as many values.
        VarargCount,
        /// A library or host function gets only arguments that its IR handles.
        Intrinsic,
    }

    // What the caches record. After a failure they have a new case, so the next compilation is likely to be right.
    lost after 3 {
        /// An operand, a parameter or a result has the one tag that was seen.
        Tags,
        /// A table has one of the shapes that were seen.
        Shapes,
        /// An object has one of the metatables that were seen.
        Metatables,
        /// A call goes to one of the functions that were seen.
        Targets,
        /// An operation on C data is one that the optimizer handles.
        CData,
    }

    // The last resort.
    lost after 4 {
        /// Any guard at all. Past this, an instruction is built as a call to the VM's general form of it.
        Anything,
    }
}

impl Oracle<'_> {
    /// Whether the instruction at `site` may still make this bet.
    #[inline]
    pub fn allows(&self, bet: Bet, site: Site) -> bool {
        self.failures(site) < bet.patience() && !self.rules_out(bet, site)
    }

    /// The failures that count against an instruction in this compilation.
    #[inline]
    fn failures(&self, site: Site) -> usize {
        let owner = &self.attempt.functions[site.origin.function as usize].prototype.tiering;
        let shared = owner.unexplained_failures_at(site.pointer).min(Bet::Anything.patience() - 1);
        self.root.0.tiering.failures_at(site.pointer).max(shared)
    }

    /// Whether a bet is off for a reason other than failures.
    #[inline]
    fn rules_out(&self, bet: Bet, site: Site) -> bool {
        match bet {
            Bet::NeverRuns => self.root.0.tiering.recompilations >= MOST_RECOMPILATIONS_FOR_NEW_CODE,
            Bet::IntegerKeys => site.has_met_fraction(),
            _ => false,
        }
    }
}
