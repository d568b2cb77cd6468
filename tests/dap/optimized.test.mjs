import assert from "node:assert/strict";
import test from "node:test";
import { launch } from "./session.mjs";

const hot = `
  local function add(p, q)
    local sum = { x = p.x + q.x, y = p.y + q.y }
    return sum --@inlined
  end
  local function advance(i, half)
    local step = { x = i, y = half }
    local moved = add(step, { x = 1, y = 0.25 }) --@advance
    return moved.x - i
  end
  local i, total = 0, 0
  while true do
    i = i + 1
    local gain = advance(i, i / 2) --@loop
    if gain ~= 1 then print("gain", gain, total == i - 1) break end
    total = total + gain
    if i == 3000000 then print("hot") end
  end`;

test("a breakpoint set in a running hot loop stops in an inlined function", async (t) => {
  const session = await launch(t, hot, { options: "--stats" });
  await session.printed("hot");
  // The hit count lets the loop be compiled again, so that it is optimized code that reaches the breakpoint.
  await session.breakAt({ at: "inlined", hitCondition: "50000" });
  assert.equal(await session.stopped("breakpoint"), "inlined");
  const stack = session.frames.slice(0, 3).map((frame) => `${frame.name}@${session.place(frame)}`);
  assert.deepEqual(stack, ["add@inlined", "advance@advance", "main chunk@loop"]);

  const i = Number((await session.locals(session.frames[2])).i);
  const half = (offset) => (i / 2 + offset).toFixed(offset ? 2 : 1);
  const step = `{x = ${i}, y = ${half(0)}}`;
  assert.ok(i > 3000000);
  assert.deepEqual(await session.locals(), { p: step, q: "{x = 1, y = 0.25}", sum: `{x = ${i + 1}, y = ${half(0.25)}}` });
  assert.deepEqual(await session.locals(session.frames[1]), { i: `${i}`, half: half(0), step });
  const [own, callers] = [await session.scope("Locals"), await session.scope("Locals", session.frames[1])];
  const [p, sameTable] = [await session.child(own, "p"), await session.child(callers, "step")];
  assert.equal(p.variablesReference, sameTable.variablesReference);

  await session.set(await session.child(own, "sum"), "x", "sum.x + 40");
  await session.set(callers, "i", "i - 1");
  assert.equal(await session.finish(), "hot\ngain\t42\ttrue\n");
  const { exits_Unreached, rebuilt_objects, compiled_functions } = session.statistics();
  assert.ok(exits_Unreached > 10000 && rebuilt_objects > exits_Unreached, session.output.stderr);
  assert.ok(compiled_functions < 12, "the breakpoint's exit must not retire the code");
});

test("the first hit after a breakpoint is set in a hot loop has the right values too", async (t) => {
  const session = await launch(t, hot);
  await session.printed("hot");
  await session.breakAt("inlined");
  assert.equal(await session.stopped("breakpoint"), "inlined");
  assert.equal(await session.evaluate("sum.x - p.x, sum.y - p.y, p.y * 2 == p.x"), "1, 0.25, true");
  await session.set(await session.scope("Locals"), "sum", "{ x = p.x }");
  assert.equal(await session.finish(), "hot\ngain\t0\ttrue\n");
});

const twoLoops = `
  local function watched(n)
    local sum = 0
    for i = 1, n do
      if i < 0 then
        sum = 0 --@never
      end
      sum = sum + i
    end
    return sum
  end
  local function other(n)
    local sum = 0
    for i = 1, n do sum = sum + i end
    return sum
  end
  local function pause()
    return 0 --@pause
  end
  for _ = 1, tonumber(...) do
    coroutine.wrap(watched)(2000000)
    coroutine.wrap(other)(2000000)
    pause()
  end`;

test("a breakpoint invalidates only the code that has it, which is compiled again however often", async (t) => {
  const run = async (rounds, toggles) => {
    const session = await launch(t, twoLoops, { options: "--stats", args: [`${rounds}`], breakpoints: ["pause"] });
    for (let round = 0; round < rounds; round++) {
      await session.stopped("breakpoint");
      await session.breakAt("pause", ...(toggles && round % 2 === 0 ? ["never"] : []));
      await session.resume();
    }
    await session.exited();
    return session.statistics();
  };
  const [left, toggled] = [await run(2, false), await run(2, true)];
  assert.equal(left.invalidations, 0);
  assert.ok(toggled.invalidations > 0 && toggled.invalidations <= 3, JSON.stringify(toggled));
  // A function whose code has failed it 200 times would stay in the interpreter.
  assert.ok((await run(250, true)).compiled_functions >= 250);
});

test("the calls that a step passes over run optimized", async (t) => {
  const session = await launch(t, `
    local function work()
      local sum = 0
      for i = 1, 10000000 do sum = sum + i end
      return sum
    end
    local result = work() --@call
    os.exit(true) --@after`, { options: "--stats", breakpoints: ["call"] });
  await session.stopped("breakpoint");
  assert.equal(await session.step("next"), "after");
  await session.finish();
  assert.ok(session.statistics().loop_entries > 0);
});

test("an optimized caller's variables can be read and set", async (t) => {
  const session = await launch(t, `
    local check = coroutine.wrap(function(i)
      while true do
        if i == 200000 then
          i = 0 --@here
        end
        i = coroutine.yield()
      end
    end)
    local function run()
      local scale, total = 1, 0
      for i = 1, 200001 do
        local pair = { i, i + 0.5 }
        check(i)
        total = total + scale * (pair[1] // i)
      end
      return total
    end
    print(run())`, { options: "--stats", breakpoints: ["here"] });
  await session.stopped("breakpoint");
  const frame = (await session.stack(1))[1];
  assert.deepEqual(await session.locals(frame), { scale: "1", total: "199999", i: "200000", pair: "{200000, 200000.5}" });
  await session.evaluate("scale = 1000", frame);
  assert.equal(await session.finish(), "201999\n");
  assert.ok(session.statistics().lazy_deopts > 0);
});
