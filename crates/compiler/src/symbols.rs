//! Numbers the distinct names and strings of a chunk, so that the rest of the compiler compares and indexes by integer.

use foldhash::HashMap;
use std::borrow::Cow;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(u32);

impl Symbol {
    pub const ENV: Symbol = Symbol(0);
    pub const SELF: Symbol = Symbol(1);
    /// The label at the end of every loop. It is a keyword, so no label of the program has this name.
    pub const BREAK: Symbol = Symbol(2);
    pub const FOR_STATE: Symbol = Symbol(3);
    const PREDEFINED: [&str; 4] = ["_ENV", "self", "break", "(for state)"];
}

pub struct Symbols {
    by_text: HashMap<Arc<[u8]>, Symbol>,
    texts: Vec<Arc<[u8]>>,
    text_bytes: usize,
}

impl Symbols {
    pub fn new() -> Self {
        /// Enough that the tables of a short chunk never grow.
        const ROOM: usize = 28;
        let by_text = HashMap::with_capacity_and_hasher(ROOM, Default::default());
        let mut symbols = Self { by_text, texts: Vec::with_capacity(ROOM), text_bytes: 0 };
        for text in Symbol::PREDEFINED {
            symbols.intern(text.as_bytes());
        }
        symbols
    }

    pub fn intern(&mut self, text: &[u8]) -> Symbol {
        if let Some(&symbol) = self.by_text.get(text) {
            return symbol;
        }
        let (symbol, text) = (Symbol(self.texts.len() as u32), Arc::<[u8]>::from(text));
        self.text_bytes += text.len();
        self.texts.push(text.clone());
        self.by_text.insert(text, symbol);
        symbol
    }

    pub fn bytes_held(&self) -> usize {
        /// An allocation, an entry in each of the two tables, which may be growing, and one in each [`SymbolMap`].
        const OVERHEAD: usize = 160;
        self.text_bytes + self.texts.len() * OVERHEAD
    }

    pub fn text(&self, symbol: Symbol) -> &Arc<[u8]> {
        &self.texts[symbol.0 as usize]
    }

    /// The text of an identifier, which is ASCII.
    pub fn name(&self, symbol: Symbol) -> Cow<'_, str> {
        String::from_utf8_lossy(self.text(symbol))
    }
}

/// An optional index for each symbol.
#[derive(Default)]
pub struct SymbolMap(Vec<Option<u32>>);

impl SymbolMap {
    pub fn get(&self, symbol: Symbol) -> Option<u32> {
        *self.0.get(symbol.0 as usize)?
    }

    pub fn slot(&mut self, symbol: Symbol) -> &mut Option<u32> {
        let index = symbol.0 as usize;
        if index >= self.0.len() {
            self.0.resize(index + 1, None);
        }
        &mut self.0[index]
    }
}
