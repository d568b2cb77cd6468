//! A ratio that was measured several times. Each measurement is of a pair of runs that were made one after the other, so
//! a slow spell of the machine affects both of them, and the median leaves out a spell that affected only one.

use std::fmt::{Display, Formatter, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ratio {
    pub median: f64,
    pub lowest: f64,
    pub highest: f64,
}

impl Ratio {
    /// There must be at least one pair.
    pub fn of(pairs: &[f64]) -> Ratio {
        let extreme = |choose: fn(f64, f64) -> f64| pairs.iter().copied().fold(f64::NAN, choose);
        Ratio { median: median(pairs.iter().copied()), lowest: extreme(f64::min), highest: extreme(f64::max) }
    }
}

impl Display for Ratio {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> Result {
        let decimals = if self.median < 3.0 { 2 } else { 1 };
        let Ratio { median, lowest, highest } = self;
        formatter.pad(&format!("{median:.decimals$} ({lowest:.decimals$}–{highest:.decimals$})"))
    }
}

pub fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

/// Of an even number it takes the geometric mean of the middle two, so that the median of inverses is the median's inverse.
pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut sorted: Vec<f64> = values.collect();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] * sorted[sorted.len() / 2]).sqrt()
}

#[cfg(test)]
mod tests {
    use super::Ratio;

    #[test]
    fn one_disturbed_pair_moves_only_the_spread() {
        assert_eq!(Ratio::of(&[2.0, 9.0, 1.5]).to_string(), "2.00 (1.50–9.00)");
        assert_eq!(Ratio::of(&[8.0, 2.0]).to_string(), "4.0 (2.0–8.0)");
    }
}
