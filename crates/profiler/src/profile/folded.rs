//! Folded stacks, and the flame graph that is drawn from them.

use std::collections::BTreeMap;
use std::io::{Result, Write};
use std::sync::OnceLock;

use super::{Kind, Measure, Profile};

/// Folded stacks cannot escape their separator, so a name's semicolons become full-width ones.
const FOLDED_SEMICOLON: &str = "\u{ff1b}";
/// What stands for a semicolon until the graph is drawn. No label has it, since it is a control character.
const HIDDEN_SEMICOLON: &str = "\u{91}";
/// The two outermost frames of a profile of memory.
const LIVE: &str = "[still live]";
const FREED: &str = "[freed]";
const GRAY: [u8; 3] = [215; 3];

/// What a flame graph is drawn from.
pub struct Flames {
    pub title: &'static str,
    pub unit: &'static str,
    pub folded_stacks: String,
    /// Red, green and blue for each frame's label.
    pub colors: Vec<(String, [u8; 3])>,
}

/// The library that draws has a licence that a host may not want, so only the command brings it.
static DRAWER: OnceLock<fn(&Flames) -> Result<String>> = OnceLock::new();

/// Lets profiles be written as SVG.
pub fn set_flame_drawer(drawer: fn(&Flames) -> Result<String>) {
    DRAWER.get_or_init(|| drawer);
}

pub fn can_draw() -> bool {
    DRAWER.get().is_some()
}

fn fold(profile: &Profile, semicolon: &str) -> String {
    let labels: Vec<_> = profile.frames.iter().map(|frame| frame.label.replace(';', semicolon)).collect();
    let mut totals = BTreeMap::<_, u64>::new();
    for stack in &profile.stacks {
        let parts = match profile.measure {
            Measure::Time => [(None, stack.amount), (None, 0)],
            Measure::Memory => [(Some(LIVE), stack.live), (Some(FREED), stack.amount - stack.live)],
        };
        for (root, amount) in parts.into_iter().filter(|part| part.1 > 0) {
            let names =
                Vec::from_iter(root.into_iter().chain(stack.frames.iter().map(|&frame| labels[frame].as_str())));
            *totals.entry(names.join(";")).or_default() += amount;
        }
    }
    totals.iter().map(|(stack, amount)| format!("{stack} {amount}\n")).collect()
}

pub fn text(profile: &Profile, file: &mut dyn Write) -> Result<()> {
    file.write_all(fold(profile, FOLDED_SEMICOLON).as_bytes())
}

/// The hue says what kind of frame it is, and the shade tells neighbours apart.
fn color(kind: Kind, number: usize) -> [u8; 3] {
    let (r, g, b) = match kind {
        Kind::Lua => (245, 165, 85),
        Kind::Line => (240, 210, 170),
        Kind::Builtin => (135, 190, 135),
        Kind::C => (130, 170, 225),
        Kind::Runtime => (185, 165, 205),
    };
    let shade = (number * 17 % 40) as u8;
    [r, g + shade, b + shade / 2]
}

pub fn svg(profile: &Profile, file: &mut dyn Write) -> Result<()> {
    let frames = profile.frames.iter().enumerate();
    let colors = frames.map(|(number, frame)| (frame.label.replace(';', HIDDEN_SEMICOLON), color(frame.kind, number)));
    let (title, unit) =
        if profile.measure == Measure::Time { ("CPU time", "ms") } else { ("Allocated memory", "bytes") };
    let flames = Flames {
        title,
        unit,
        folded_stacks: if profile.stacks.is_empty() {
            "[too short to sample] 1".into()
        } else {
            fold(profile, HIDDEN_SEMICOLON)
        },
        colors: colors.chain(["", LIVE, FREED].map(|label| (label.into(), GRAY))).collect(),
    };
    let drawing = DRAWER.get().expect("it is a format only where there is one")(&flames)?;
    file.write_all(drawing.replace(HIDDEN_SEMICOLON, ";").as_bytes())
}
