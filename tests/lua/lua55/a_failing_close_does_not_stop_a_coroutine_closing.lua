local function closer(name, failure)
  return setmetatable({}, { __close = function(_, problem)
    print("closed", name, problem)
    collectgarbage()
    if failure then error(failure .. name, 0) end
  end })
end

for _, failures in ipairs { { "first " }, { false, "second " }, { "first ", "second " }, {} } do
  print(coroutine.resume(coroutine.create(function()
    local _ <close> = closer("outer")
    load(function()
      local _ <close> = closer("middle", failures[2])
      load(function()
        local _ <close> = closer("inner", failures[1])
        coroutine.close()
      end)
      print("the reader went on")
    end)
    print("the coroutine went on")
  end)))
end
