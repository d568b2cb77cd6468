//! Drawing a flame graph. The library that does so is under the CDDL, so it is linked into the command and into no library.

use std::io::{Error, Result};

use gibbous_profiler::Flames;
use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap};
use inferno::flamegraph::{Options, TextTruncateDirection, from_lines};

pub fn draw(flames: &Flames) -> Result<String> {
    let mut colors = PaletteMap::default();
    for &(ref label, [r, g, b]) in &flames.colors {
        colors.insert(label, Color { r, g, b });
    }
    let mut options = Options::default();
    (options.title, options.count_name) = (flames.title.into(), flames.unit.into());
    (options.palette_map, options.text_truncate_direction) = (Some(&mut colors), TextTruncateDirection::Right);
    options.bgcolors = Some(BackgroundColor::Flat(Color { r: 255, g: 255, b: 255 }));
    let mut drawing = Vec::new();
    from_lines(&mut options, flames.folded_stacks.lines(), &mut drawing).map_err(Error::other)?;
    Ok(String::from_utf8_lossy(&drawing).into())
}
