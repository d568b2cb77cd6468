import assert from "node:assert/strict";
import test from "node:test";
import { launch, modes } from "./session.mjs";

for (const options of modes) {
  /** Stops at `start` in the last of many runs of `run`, which has been compiled by then if anything is. */
  async function stopInRun(t, body) {
    const program = `${body}\nfor round = 1, 40 do\nLAST = round == 40\nrun() --@run\nROUNDS = round --@ran\nend`;
    const session = await launch(t, program, { options, breakpoints: [{ at: "start", condition: "LAST" }] });
    assert.equal(await session.stopped("breakpoint"), "start");
    await session.clearBreakpoints();
    return session;
  }

  /** Each walk is some steps, and the places at which they must end. */
  function walks(name, body, ...all) {
    test(`${name} (${options})`, async (t) => {
      for (const [steps, places] of all) {
        const session = await stopInRun(t, body);
        const commands = steps.split(" ").map((step) => ({ in: "stepIn", over: "next", out: "stepOut" })[step]);
        assert.equal(await session.step(...commands), places, steps);
        await session.finish();
      }
    });
  }

  walks("steps go in, over and out of calls", `
    local function inner(x)
      local y = x * 2 --@inner
      return y --@inner2
    end
    local function outer(x)
      local y = inner(x) + 1 --@outer
      return y --@outer2
    end
    local function run()
      local a = outer(1) --@start
      local b = math.abs(a) --@second
    end --@end`,
    ["over over over", "second end ran"],
    ["in in in in in in in", "outer inner inner2 outer outer2 second end"],
    ["in in out out out", "outer inner outer second ran"],
    ["in in over over over over", "outer inner inner2 outer outer2 second"]);

  walks("steps follow branches and loops", `
    local function run()
      local n = 0 --@start
      for i = 1, 2 do --@for
        if i == 1 then --@if
          n = n + 1 --@then
        else
          n = n + 2 --@else
        end
      end
      for _, v in pairs { 1 } do --@pairs
        n = n + v --@value
      end --@close
      repeat
        n = n - 2 --@repeat
      until n <= 0 --@until
    end --@end`,
    ["over ".repeat(16).trim(), "for if then for if else for pairs value pairs close repeat until repeat until end"]);

  walks("a step over stays in its own call of a recursive function", `
    local function down(n)
      if n == 0 then return 0 end --@test
      local below = down(n - 1) --@recur
      return below + 1 --@back
    end
    local function run()
      down(3) --@start
      return 0 --@after
    end`,
    ["in over over over", "test recur back after"],
    ["in over in over out over", "test recur test recur back after"]);

  walks("steps cross tail calls", `
    local function last(x)
      return math.abs(x) --@last
    end
    local function first(x)
      x = x + 1 --@first
      return last(x) --@tail
    end
    local function run()
      first(1) --@start
      return 0 --@after
    end`,
    ["in in in in", "first tail last after"],
    ["in over over", "first tail after"],
    ["in out", "first after"]);

  walks("steps cross pcall and errors", `
    local function fail()
      error("no") --@fail
    end
    local function guarded()
      fail() --@guarded
      return 1
    end
    local function handle(message)
      return message --@handler
    end
    local function run()
      pcall(guarded) --@start
      xpcall(guarded, handle) --@second
      return 0 --@after
    end`,
    ["over over", "second after"],
    ["in over in over", "guarded second guarded after"],
    ["in in out", "guarded fail second"],
    ["over in in in in", "second guarded fail handler after"]);

  walks("steps cross metamethods, callbacks and closing", `
    local object = setmetatable({}, {
      __index = function()
        return 1 --@index
      end,
      __close = function()
        CLOSED = true --@close
      end,
    })
    local function scoped()
      local guard <close> = object --@scoped
      return guard --@return
    end
    local function each(c)
      SEEN = c --@each
      return c --@each2
    end
    local function run()
      local a = object.x --@start
      scoped() --@second
      string.gsub("abc", ".", each) --@gsub
      return a --@after
    end`,
    ["in out", "index second"],
    ["over in over over", "second scoped return gsub"],
    ["over in in in out", "second scoped return close gsub"],
    ["over over in over over out", "second gsub each each2 each after"]);

  walks("steps cross coroutines", `
    local function body()
      coroutine.yield() --@body
      BODY = 1 --@resumed
    end --@done
    local function run()
      local next = coroutine.wrap(body) --@start
      next() --@first
      local between = 1 --@between
      next() --@second
      return between --@after
    end`,
    ["over over over over", "first between second after"],
    ["over in in in in in in", "first body between second resumed done after"],
    ["over in over over over", "first body resumed done after"],
    ["over in out", "first body between"]);
}

test("coroutines are threads, with stacks and variables of their own", async (t) => {
  const session = await launch(t, `
    local function worker(name)
      coroutine.yield() --@yield
      print(name) --@after
    end
    local idle, dead = coroutine.create(worker), coroutine.create(type)
    coroutine.resume(idle, "idle")
    coroutine.resume(dead, 1)
    for _ = 1, 100 do coroutine.wrap(worker)("lost") end
    collectgarbage()
    coroutine.wrap(function()
      return 1 --@running
    end)()
    coroutine.resume(idle)`, { breakpoints: ["running"] });
  await session.stopped("breakpoint");
  const { threads } = await session.ask("threads");
  assert.match(threads.map(({ name }) => name).join("|"), /^main\|coroutine 2: worker \(suspended\)\|.*\(running\)$/);
  assert.equal(session.stop.threadId, threads[2].id);
  assert.equal((await session.stack(threads[0].id))[1].name, "main chunk");
  const [native, frame] = await session.stack(threads[1].id);
  assert.deepEqual([native.name, native.source, session.place(frame)], ["yield", undefined, "yield"]);
  const host = await session.scope("Locals", (await session.stack(threads[0].id)).at(-1));
  await assert.rejects(session.set(host, "[1]", "nil"), /native function/);
  await session.set(await session.scope("Locals", frame), "name", "name .. '!'");
  await session.ask("next", { threadId: threads[1].id });
  assert.equal(await session.stopped("step"), "after");
  assert.equal(await session.finish(), "idle!\n");
});

test("a breakpoint ends a step, and a step off the end ends the program", async (t) => {
  const program = "local function f()\nreturn 1 --@inner\nend\nf() --@call\nprint('end') --@last";
  const session = await launch(t, program, { breakpoints: ["call", "inner"] });
  await session.stopped("breakpoint");
  await session.resume("next");
  assert.equal(await session.stopped("breakpoint"), "inner");
  assert.equal(await session.step("next"), "last");
  await session.resume("next");
  assert.equal(await session.exited(), 0);
});

test("steps pass through code that has no lines", async (t) => {
  const session = await launch(t, `
    local stripped = load(string.dump(function(f) f() return 1 end, true))
    local function callback()
      return 2 --@callback
    end
    stripped(callback) --@start
    print("end") --@last`, { breakpoints: ["start"] });
  await session.stopped("breakpoint");
  assert.equal(await session.step("stepIn"), "callback");
  assert.deepEqual(session.frames.slice(1, 2).map(({ source, line }) => [source, line]), [[undefined, 0]]);
  assert.equal(await session.step("stepOut"), "last");
});

test("any endless program can be paused", async (t) => {
  const programs = [
    "while true do end",
    "local function f() return f() end f()",
    "local f = coroutine.wrap(function() while true do coroutine.yield() end end) while true do f() end",
    "while true do pcall(error) end",
  ];
  for (const options of ["--jit=off", "--jit=eager"]) {
    for (const program of programs) {
      const session = await launch(t, `print("up")\n${program} --@loop`, { options });
      await session.printed("up");
      await assert.rejects(session.ask("stackTrace", { threadId: 1 }), /notStopped/);
      for (let round = 0; round < 3; round++) {
        await session.ask("pause", { threadId: 1 });
        assert.equal(await session.stopped("pause"), "loop");
        await session.resume();
      }
      await session.ask("disconnect");
    }
  }
});
