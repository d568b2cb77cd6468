//! A plug-in host. Each plug-in gets globals of its own, a host object to work on, and limits that it cannot escape.

use gibbous::{Function, Lua, Registry, Result, UserData};
use std::time::Duration;

const PLUGINS: [(&str, &str); 3] = [
    ("shout", "function edit(page) page.text = page.text:upper() end"),
    ("stuck", "function edit() while true do pcall(error) end end"),
    ("sign", "function edit(page) page:append(' - ' .. #page.text .. ' bytes') end"),
];

struct Page(String);

impl UserData for Page {
    fn register(registry: &mut Registry<Self>) {
        registry.add_field_method_get("text", |_, page| Ok(page.0.clone()));
        registry.add_field_method_set("text", |_, page, text| {
            page.0 = text;
            Ok(())
        });
        registry.add_method_mut("append", |_, page, text: String| {
            page.0.push_str(&text);
            Ok(())
        });
    }
}

/// Runs each plug-in on one page, and tells how it went.
fn run() -> Result<Vec<String>> {
    let lua = Lua::sandboxed();
    lua.set_memory_limit(Some(16 << 20))?;
    lua.set_time_limit(Some(Duration::from_millis(500)));
    lua.freeze_globals()?;
    let page = lua.create_userdata(Page("the moon is waxing".into()))?;
    let report = |(name, source)| {
        let globals = lua.create_environment()?;
        let loaded = lua.load(source).set_name(name).set_environment(globals.clone()).exec();
        match loaded.and_then(|()| globals.get::<Function>("edit")?.call(&page)) {
            Ok(()) => page.with(|page: &Page| format!("{name}: {}", page.0)),
            Err(error) => Ok(format!("{name} failed: {error}")),
        }
    };
    PLUGINS.into_iter().map(report).collect()
}

fn main() -> Result<()> {
    run().map(|reports| println!("{}", reports.join("\n")))
}

#[test]
fn a_stuck_plug_in_does_not_hold_up_the_others() {
    let expected =
        ["shout: THE MOON IS WAXING", "stuck failed: time limit exceeded", "sign: THE MOON IS WAXING - 18 bytes"];
    assert_eq!(run().unwrap(), expected);
}
