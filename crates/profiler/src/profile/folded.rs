//! Folded stacks, and the flame graph that is drawn from them.

use std::collections::BTreeMap;
use std::io::{Error, Result};

use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap};
use inferno::flamegraph::{Options, TextTruncateDirection, from_lines};

use super::{Kind, Profile};

/// Folded stacks cannot escape their separator, so a name's semicolons become full-width ones.
const FOLDED_SEMICOLON: &str = "\u{ff1b}";
/// What stands for a semicolon until the graph is drawn. No label has it, since it is a control character.
const HIDDEN_SEMICOLON: &str = "\u{91}";

fn fold(profile: &Profile, semicolon: &str) -> String {
    let labels: Vec<_> = profile.frames.iter().map(|frame| frame.label.replace(';', semicolon)).collect();
    let mut totals = BTreeMap::<_, u64>::new();
    for stack in &profile.stacks {
        let names: Vec<_> = stack.frames.iter().map(|&frame| labels[frame].as_str()).collect();
        *totals.entry(names.join(";")).or_default() += stack.milliseconds;
    }
    totals.iter().map(|(stack, milliseconds)| format!("{stack} {milliseconds}\n")).collect()
}

pub fn folded(profile: &Profile) -> String {
    fold(profile, FOLDED_SEMICOLON)
}

/// The hue says what kind of frame it is, and the shade tells neighbours apart.
fn color(kind: Kind, number: usize) -> Color {
    let (r, g, b) = match kind {
        Kind::Lua => (245, 165, 85),
        Kind::Line => (240, 210, 170),
        Kind::Builtin => (135, 190, 135),
        Kind::C => (130, 170, 225),
        Kind::Runtime => (185, 165, 205),
    };
    let shade = (number * 17 % 40) as u8;
    Color { r, g: g + shade, b: b + shade / 2 }
}

pub fn svg(profile: &Profile) -> Result<String> {
    let mut colors = PaletteMap::default();
    for (number, frame) in profile.frames.iter().enumerate() {
        colors.insert(frame.label.replace(';', HIDDEN_SEMICOLON), color(frame.kind, number));
    }
    colors.insert("", Color { r: 215, g: 215, b: 215 });
    let mut options = Options::default();
    (options.title, options.count_name) = ("CPU time".into(), "ms".into());
    (options.palette_map, options.text_truncate_direction) = (Some(&mut colors), TextTruncateDirection::Right);
    options.bgcolors = Some(BackgroundColor::Flat(Color { r: 255, g: 255, b: 255 }));
    let stacks =
        if profile.stacks.is_empty() { "[too short to sample] 1".into() } else { fold(profile, HIDDEN_SEMICOLON) };
    let mut drawing = Vec::new();
    from_lines(&mut options, stacks.lines(), &mut drawing).map_err(Error::other)?;
    Ok(String::from_utf8_lossy(&drawing).replace(HIDDEN_SEMICOLON, ";"))
}
