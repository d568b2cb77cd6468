import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { launch, modes, open } from "./session.mjs";

const counting = `
  local total = 0
  for i = 1, 10 do
    total = total + i --@add
  end
  print(total)`;

async function valuesAtStops(session, expression) {
  const values = [];
  for (let stop; (stop = await session.event("stopped", "exited")).reason; await session.resume()) {
    session.stop = stop;
    values.push(await session.evaluate(expression, (await session.stack())[0]));
  }
  return values.join(" ");
}

test("a breakpoint moves to the next line with code", async (t) => {
  const session = await launch(t, `
    local function f(x) --@header
      -- nothing --@comment

      return x --@body
    end
    print(f(1))
    --@after`, { breakpoints: ["header", "comment", "after"] });
  const { line } = session.folder.lines.body;
  assert.deepEqual(session.breakpoints.map((one) => one.verified && one.line), [line, line, false]);
  assert.equal(await session.stopped("breakpoint"), "body");
  assert.equal(session.stop.hitBreakpointIds.length, 2);
  assert.equal(await session.finish(), "1\n");
});

test("a breakpoint is bound when its file loads, each time it does", async (t) => {
  const files = {
    "main.lua": "require('lib.m')\ncollectgarbage()\ndofile('./lib/../lib/m.lua')",
    "lib/m.lua": "--@top\nN = (N or 0) + 1 --@code",
  };
  const session = await launch(t, files, { breakpoints: ["top"] });
  const { breakpoint } = await session.event("breakpoint");
  assert.deepEqual([breakpoint.id, breakpoint.verified, breakpoint.line], [session.breakpoints[0].id, true, 2]);
  assert.equal(await valuesAtStops(session, "N"), "nil 1");
});

test("a breakpoint waits for a file that does not exist yet", async (t) => {
  const session = await open(t, String.raw`io.open("made.lua", "w"):write("\n\nx = 1"):close() dofile("made.lua")`);
  const path = session.folder.file("made.lua");
  const { breakpoints } = await session.ask("setBreakpoints", { source: { path }, breakpoints: [{ line: 1 }] });
  assert.deepEqual([breakpoints[0].verified, breakpoints[0].reason], [false, "pending"]);
  await session.ask("launch", { program: "main.lua", cwd: session.folder.path });
  await session.ask("configurationDone");
  assert.equal((await session.event("breakpoint")).breakpoint.verified, true);
  assert.equal(await session.stopped("breakpoint"), 3);
});

test("files are found as people save them, and through links", async (t) => {
  const text = Buffer.from("\xef\xbb\xbf#!/usr/bin/env lua\r\nlocal s = '\xe9'\r\n\r\nprint(#s)\r\n", "latin1");
  const session = await open(t, { "real/é b.lua": text });
  fs.symlinkSync("real", session.folder.file("link"));
  const path = session.folder.file("link/é b.lua");
  await session.ask("launch", { program: "real/é b.lua", cwd: session.folder.path });
  await session.ask("setBreakpoints", { source: { path }, breakpoints: [{ line: 3 }] });
  await session.ask("configurationDone");
  assert.equal(await session.stopped("breakpoint"), 4);
  assert.equal(session.frames[0].source.path, path);
  assert.deepEqual(await session.locals(), { s: String.raw`"\xe9"` });
});

test("code loaded from a string has a source, and takes breakpoints", async (t) => {
  const session = await launch(t, String.raw`local f = load("local a = 1\nreturn a")
    f() --@call`, { breakpoints: ["call"] });
  await session.stopped("breakpoint");
  await session.step("stepIn");
  const { source } = session.frames[0];
  assert.equal((await session.ask("source", { source, ...source })).content, "local a = 1\nreturn a");
  await session.ask("setBreakpoints", { source, breakpoints: [{ line: 2 }] });
  await session.resume();
  assert.equal(await session.stopped("breakpoint"), 2);
});

test("conditions and hit counts choose the stops", async (t) => {
  const cases = [
    [{ condition: "i % 4 == 0 and total > 0" }, "4 8"],
    [{ hitCondition: "3" }, "3"],
    [{ hitCondition: ">= 9" }, "9 10"],
    [{ condition: "i > 4", hitCondition: "% 2" }, "6 8 10"],
  ];
  for (const [rules, expected] of cases) {
    assert.equal(await valuesAtStops(await launch(t, counting, { breakpoints: [{ at: "add", ...rules }] }), "i"), expected);
  }
});

test("a breakpoint keeps its count when others are set", async (t) => {
  const kept = { at: "add", hitCondition: "% 3" };
  const session = await launch(t, `${counting} --@last`, { breakpoints: [kept] });
  await session.stopped("breakpoint");
  const [again] = await session.breakAt(kept, { at: "add", condition: "i == 4" });
  assert.equal(again.id, session.breakpoints[0].id);
  await session.resume();
  assert.equal(await valuesAtStops(session, "i"), "4 6 9");
});

test("bad rules are refused, and a condition that fails stops", async (t) => {
  const rules = [{ condition: "i ==" }, { hitCondition: "often" }, { logMessage: "{i" }, { condition: "i.x" }];
  const session = await launch(t, counting, { breakpoints: rules.map((rule) => ({ at: "add", ...rule })) });
  assert.deepEqual(session.breakpoints.map(({ verified, message }) => verified || !message), [false, false, false, true]);
  await session.stopped("breakpoint");
  assert.match(session.output.console, /'i\.x' failed: .*attempt to index a number value/);
});

test("a log point prints and goes on", async (t) => {
  const breakpoints = [{ at: "add", condition: "i < 3", logMessage: "{{i}}={i} {'s'} { {total} } {i.x}" }];
  const session = await launch(t, counting, { breakpoints });
  assert.equal(await session.finish(), "55\n");
  assert.match(session.output.console, /^\{i\}=1 s \{0\} <.*index a number.*>\n\{i\}=2 s \{1\} <.*>\n$/);
});

test("a removed breakpoint stops no more", async (t) => {
  const session = await launch(t, counting, { breakpoints: ["add"] });
  await session.stopped("breakpoint");
  await session.clearBreakpoints();
  assert.equal(await session.finish(), "55\n");
});

for (const options of modes) {
  test(`an instruction of any kind runs once under a breakpoint (${options})`, async (t) => {
    const session = await launch(t, `
      local closed, mt = 0, {}
      for _, event in ipairs { "index", "newindex", "unm", "bnot", "len", "add", "concat", "lt", "le", "eq", "call" } do
        mt["__" .. event] = function() return 2 end
      end
      mt.__close = function() closed = closed + 1 end
      local function all(o, p, ...)
        local c <close> = o
        local a = o.x --@a
        a = o[1] --@b
        a = o[p] --@c
        o.y = a --@d
        o[1] = a --@e
        o[p] = a --@f
        G = a --@g
        a = G --@h
        local n = -o --@i
        n = ~o --@j
        n = #o --@k
        n = o + 1 --@l
        if o < p then n = n + 1 end --@m
        if o > 1 then n = n + 1 end --@n
        if o == p then n = n + 1 end --@o
        local s = "x" --@p
        s = s:rep(2) --@q
        do
          local d <close> = p
        end --@r
        local t = { ... } --@s
        while true do
          break --@t
        end
        n = n + a + #s + #t
        return n --@u
      end
      local sum = 0
      for _ = 1, 20 do sum = sum + all(setmetatable({}, mt), setmetatable({}, mt), 1, 2) end
      print(sum, closed)`, { options, breakpoints: [..."abcdefghijklmnopqrstu"].map((at) => ({ at, logMessage: at })) });
    assert.equal(await session.finish(), "220\t40\n");
    assert.equal(session.output.console.replaceAll("\n", ""), "abcdefghijklmnopqrstu".repeat(20));
  });

  test(`a script's hook sees the same with and without stops (${options})`, async (t) => {
    const program = `
      local seen = {}
      local function f(x)
        local y = x + 1 --@stop
        return y
      end
      debug.sethook(function(event, line) seen[#seen + 1] = event .. (line or "") end, "crl", 7)
      for i = 1, 3 do f(i) end
      print(select(2, debug.gethook()))
      debug.sethook()
      print(table.concat(seen, " "))`;
    const expected = await (await launch(t, program, { options })).finish();
    const session = await launch(t, program, { options, breakpoints: [{ at: "stop", condition: "x == 2" }] });
    await session.stopped("breakpoint");
    assert.equal(await session.evaluate("#string.rep('a', x)"), "2");
    assert.equal(await session.step("next", "stepIn"), "5 8");
    assert.equal(await session.finish(), expected);
  });
}

const failing = `
  local function fail(value)
    error(value) --@fail
  end
  pcall(fail, "one")
  xpcall(table.sort, tostring, { 1, 2 }, function() fail({ code = 2 }) end)
  coroutine.resume(coroutine.create(fail), "three")
  print(pcall(coroutine.wrap(fail), 4))
  coroutine.wrap(function(t)
    return t.x.y --@index
  end)({})`;

test("caught errors stop once each, where they are raised", async (t) => {
  const session = await launch(t, failing, { filters: ["caught"] });
  assert.equal(await valuesAtStops(session, "value"), '"one" {code = 2} "three" 4');
  assert.equal(session.output.stdout, "false\t4\n");
});

test("an uncaught error stops once, with its frames", async (t) => {
  const session = await launch(t, failing, { filters: ["uncaught"] });
  assert.equal(await session.stopped("exception"), "index");
  const info = await session.ask("exceptionInfo", { threadId: session.stop.threadId });
  assert.match(info.description, /attempt to index a nil value \(field 'x'\)/);
  assert.equal(info.breakMode, "unhandled");
  assert.deepEqual(await session.locals(), { t: "{}" });
  assert.match(await session.evaluate("pcall(error, 'other')"), /false, "other"/);
  await session.resume();
  assert.equal(await session.exited(), 1);
  assert.match(session.output.stderr, /attempt to index a nil value \(field 'x'\)/);
});

test("a stack overflow can be looked at", async (t) => {
  const session = await launch(t, "local function f(n) return 1 + f(n + 1) end --@f\nf(1)", { filters: ["uncaught"] });
  assert.equal(await session.stopped("exception"), "f");
  const { totalFrames } = await session.ask("stackTrace", { threadId: 1, levels: 1 });
  const { stackFrames } = await session.ask("stackTrace", { threadId: 1, startFrame: totalFrames - 3, levels: 20 });
  assert.ok(totalFrames > 100000);
  assert.deepEqual(await session.locals(stackFrames[0]), { n: "1" });
  await session.resume();
  assert.equal(await session.exited(), 1);
});
