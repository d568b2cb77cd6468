-- `fails(text, f, ...)` checks that the call raises an error whose message contains `text`.
return function(text, f, ...)
  local ok, message = pcall(f, ...)
  if ok then error("no error, where one should say: " .. text, 2) end
  if not tostring(message):find(text, 1, true) then error(("%q does not say %q"):format(message, text), 2) end
end
