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

fn main() -> Result<()> {
    let lua = Lua::sandboxed();
    lua.set_memory_limit(Some(16 << 20))?;
    lua.set_time_limit(Some(Duration::from_millis(100)));
    lua.freeze_globals()?;
    let page = lua.create_userdata(Page("the moon is waxing".into()))?;
    for (name, source) in PLUGINS {
        let globals = lua.create_environment()?;
        let loaded = lua.load(source).set_name(name).set_environment(globals.clone()).exec();
        match loaded.and_then(|()| globals.get::<Function>("edit")?.call(&page)) {
            Ok(()) => page.with(|page: &Page| println!("{name}: {}", page.0))?,
            Err(error) => println!("{name} failed: {error:#}"),
        }
    }
    Ok(())
}
