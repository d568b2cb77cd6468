-- Prosody's libraries, routing, archiving and printing stanzas. Debian's prosody, unpacked as $APPLICATIONS/prosody.
dofile("support/setup.lua").enter("prosody", "usr/lib/prosody")
-- The real ones are C modules for Lua 5.4 alone. All the text here is ASCII.
package.loaded["util.encodings"] = { utf8 = { valid = function(text) return not text:find("[\128-\255]") end } }
package.loaded["util.table"] = { pack = function(...) return { n = select("#", ...), ... } end }
local stanzas, json, serialization = require("util.stanza"), require("util.json"), require("util.serialization")
local events, archive, length = require("util.events").new(), require("util.cache").new(500), 0
events.add_handler("message", function(event) archive:set(event.stanza.attr.id, stanzas.preserialize(event.stanza)) end, 1)
events.add_handler("message", function(event)
  local reply = stanzas.reply(event.stanza):text_tag("body", "Re: " .. event.stanza:get_child_text("body"))
  length = length + #tostring(reply) + #tostring(stanzas.clone(event.stanza))
  return true
end)
for number = 1, 6000 do
  local attributes = { id = "m" .. number, type = "chat", from = "user" .. number % 50 .. "@a.example", to = "b.example" }
  local message = stanzas.message(attributes, "Is " .. number .. " < 9 & even?")
  events.fire_event("message", { stanza = message:tag("active", { xmlns = "urn:example:states" }):up() })
  if number % 4 == 0 then
    local stored = archive:get("m" .. number - 2)
    length = length + #serialization.serialize(stored) + #json.decode(json.encode(stored)).name
  end
end
print(length)
