//! What the compiler and the reader of binary chunks ask of whoever runs them.

/// Either method ends the work by giving `None`.
pub trait Host {
    /// Appends the next piece of the chunk, or nothing at its end. `nesting` counts the syntax that is open too.
    fn read(&mut self, source: &mut Vec<u8>, nesting: u32) -> Option<()>;

    /// Is told now and then roughly how many bytes are held. A figure below an earlier one, such as 0, is no news.
    fn check(&mut self, bytes: usize) -> Option<()>;
}

/// A host with no more pieces, and no limits.
pub struct Unlimited;

impl Host for Unlimited {
    fn read(&mut self, _: &mut Vec<u8>, _: u32) -> Option<()> {
        Some(())
    }

    fn check(&mut self, _: usize) -> Option<()> {
        Some(())
    }
}
