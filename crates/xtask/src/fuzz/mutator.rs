//! Makes new inputs from old ones by a few small random edits.

use super::corpus::Corpus;
use fastrand::Rng;

/// How many mutated inputs are kept to be mutated further.
const KEPT_INPUTS: usize = 500;

pub struct Mutator {
    corpus: Corpus,
    kept: Vec<Vec<u8>>,
    random: Rng,
}

impl Mutator {
    pub fn new(corpus: Corpus, seed: u64) -> Self {
        Self { corpus, kept: Vec::new(), random: Rng::with_seed(seed) }
    }

    pub fn keep(&mut self, input: Vec<u8>) {
        if self.kept.len() == KEPT_INPUTS {
            self.kept.swap_remove(self.random.usize(..KEPT_INPUTS));
        }
        self.kept.push(input);
    }

    pub fn next(&mut self) -> Vec<u8> {
        let mut input = self.any_input().to_vec();
        for _ in 0..1 << self.random.u32(..3) {
            self.edit(&mut input);
        }
        input.truncate(self.corpus.longest);
        input
    }

    fn any_input(&mut self) -> &[u8] {
        let inputs = if self.kept.is_empty() || self.random.bool() { &self.corpus.samples } else { &self.kept };
        &inputs[self.random.usize(..inputs.len())]
    }

    fn edit(&mut self, input: &mut Vec<u8>) {
        let start = self.random.usize(..=input.len());
        let end = input.len().min(start + self.random.usize(1..=8));
        let (end, replacement) = match self.random.u32(..10) {
            0..3 if start < end => (start + 1, vec![input[start] ^ 1 << self.random.u32(..8)]),
            3 if start < end => (start + 1, vec![self.random.u8(..)]),
            4 => (end, Vec::new()),
            5 => {
                let longest_run = 1 << self.random.u32(1..9);
                (end, input[start..end].repeat(self.random.usize(2..=longest_run)))
            }
            6 => {
                let position = self.random.usize(..);
                let donor = self.any_input();
                (end, donor.iter().cycle().skip(position % donor.len().max(1)).take(end - start).copied().collect())
            }
            choice => {
                let word = self.corpus.words[self.random.usize(..self.corpus.words.len())].clone();
                (if choice == 7 { input.len().min(start + word.len()) } else { start }, word)
            }
        };
        input.splice(start..end, replacement);
    }
}
