// Debugs Neovim and LÖVE through `gibbous --host`. GIBBOUS_BUILD is the `bin` folder of a tree that `xtask dist` has made.
import assert from "node:assert/strict";
import test from "node:test";
import { Folder, Listener, gibbous } from "./session.mjs";

const hosting = (...words) => ["--dap=0", "--dap-wait", "--host", ...words];

const plugin = {
  "lua/counter.lua": `
    return function(buffer)
      local lines = vim.api.nvim_buf_get_lines(buffer, 0, -1, true)
      local count = #lines --@count
      return count --@result
    end`,
  "init.lua": `
    vim.opt.runtimepath:append(vim.fn.getcwd())
    vim.api.nvim_create_user_command("Count", function() io.stdout:write(require "counter"(0), " lines\\n") end, {})`,
  "text": "one\ntwo\n",
};

for (const neovim of process.env.NEOVIMS.split(":")) {
  test(`a breakpoint stops in a plug-in of ${neovim}`, async (t) => {
    const words = ["--clean", "-n", "--headless", "-u", "init.lua", "text", "+Count", "+qall"];
    const running = new Listener(t, new Folder(t, plugin), gibbous, hosting(neovim, ...words));
    const session = await running.attach({ breakpoints: ["count"] });
    assert.equal(await session.stopped("breakpoint"), "count");
    assert.equal(await session.evaluate("vim.fn.toupper(lines[2])"), '"TWO"');
    assert.equal(await session.step("next"), "result");
    await session.set(await session.scope("Locals"), "count", "42");
    await session.resume();
    assert.equal(await running.ended, 0);
    assert.equal(running.stdout, "42 lines\n");
  });
}

test("a breakpoint stops in a LÖVE game, in a function that has become hot", async (t) => {
  const folder = new Folder(t, {
    "game/conf.lua": `
      function love.conf(settings)
        for _, name in ipairs { "window", "graphics", "audio", "joystick" } do settings.modules[name] = false end
      end`,
    "game/main.lua": `
      local move = require "parts.move"
      function love.update()
        local x = 0
        for _ = 1, 50000 do x = move(x) end
        print(x) --@print
        love.event.quit()
      end`,
    "game/parts/move.lua": `
      return function(x)
        if x == 49999 then
          x = x + 0 --@last
        end
        return x + 1
      end`,
  });
  const running = new Listener(t, folder, gibbous, hosting("love", "game"), { HOME: folder.path });
  const session = await running.attach({ breakpoints: ["last"] });
  assert.equal(await session.stopped("breakpoint"), "last");
  await session.set(await session.scope("Locals"), "x", "6");
  await session.breakAt("print");
  await session.resume();
  assert.equal(await session.stopped("breakpoint"), "print");
  await session.resume();
  assert.equal(await running.ended, 0);
  assert.equal(running.stdout, "7\n");
});
