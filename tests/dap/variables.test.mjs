import assert from "node:assert/strict";
import test from "node:test";
import { launch, modes, open } from "./session.mjs";

async function stopAtHere(t, program, options) {
  const session = await launch(t, program, { breakpoints: ["here"], options });
  await session.stopped("breakpoint");
  return session;
}

const scoped = String.raw`
  local up, list = 10, { 1, 2, key = "v" }
  GLOBAL = true
  local function f(a, ...)
    local x = 1.0
    local text, x = "q\"\n\0é\255", 2
    for i = 1, 1 do
      print(a, x, up, list[2], list.key, GLOBAL, ...) --@here
    end
    local later
  end
  local caller = "outer"
  f(false, "extra", nil)
  print(caller)`;

for (const options of modes) {
  test(`a vararg parameter shows its values, whether or not it has a table (${options})`, async (t) => {
    const program = `
      local function reads(first, ...rest)
        return rest[first] --@reads
      end
      local function writes(...rest)
        rest[1] = 7
        return ... --@writes
      end
      print(reads(1, 5, 6), writes(5, 6))`;
    const session = await launch(t, program, { breakpoints: ["reads", "writes"], options: `--lua=5.5 ${options}` });
    await session.stopped("breakpoint");
    assert.deepEqual(await session.locals(), { first: "1", rest: "{5, 6, n = 2}" });
    assert.equal(await session.evaluate("rest[2] + rest.n + ..."), "13");
    await session.resume();
    await session.stopped("breakpoint");
    assert.equal(await session.evaluate("select('#', ...) + ..."), "9");
    assert.equal(await session.finish(), "5\t7\t6\n");
  });

  test(`in Lua 5.1, code is evaluated in its function's environment (${options})`, async (t) => {
    const program = `
      local up = 10
      local function scaled(list)
        for _, item in ipairs(list) do
          local half = item / 2
          print(half * scale + up) --@here
        end
      end
      setfenv(scaled, setmetatable({ scale = 3 }, { __index = _G }))({ 4 })`;
    const session = await launch(t, program, { breakpoints: ["here"], options: `--lua=5.1 ${options}` });
    await session.stopped("breakpoint");
    assert.deepEqual(await session.locals(), { list: "{4}", _: "1", item: "4", half: "2" });
    assert.deepEqual(await session.values(await session.scope("Upvalues")), { up: "10" });
    assert.equal((await session.values(await session.scope("Globals"))).scale, "3");
    assert.equal(await session.evaluate("half * scale + up"), "16");
    await session.set(await session.scope("Locals"), "half", "scale");
    assert.equal(await session.finish(), "19\n");
  });

  test(`locals, varargs, upvalues and globals are shown (${options})`, async (t) => {
    const session = await stopAtHere(t, scoped, options);
    const text = String.raw`"q\"\n\x00é\xff"`;
    assert.deepEqual(await session.locals(), { a: "false", "x (shadowed)": "1.0", text, x: "2", i: "1" });
    assert.deepEqual(await session.values(await session.scope("Varargs")), { "[1]": '"extra"', "[2]": "nil" });
    const { up, list } = await session.values(await session.scope("Upvalues"));
    assert.deepEqual([up, list], ["10", '{1, 2, key = "v"}']);
    assert.equal((await session.values(await session.scope("Globals"))).GLOBAL, "true");
    assert.equal((await session.locals(session.frames[1])).caller, '"outer"');
    assert.equal(await session.evaluate(`${text} == text`), "true");
  });

  test(`each kind of variable can be set (${options})`, async (t) => {
    const session = await stopAtHere(t, scoped, options);
    const [locals, upvalues] = [await session.scope("Locals"), await session.scope("Upvalues")];
    assert.equal(await session.set(locals, "x", "x + up"), "12");
    await session.set(locals, "a", "'new'");
    await session.set(await session.scope("Varargs"), "[2]", "3");
    await session.set(upvalues, "up", "up + 1");
    await session.set(await session.child(upvalues, "list"), "[2]", "x");
    await session.set(await session.child(upvalues, "list"), "key", "nil");
    await session.set(await session.scope("Globals"), "GLOBAL", "collectgarbage()");
    await session.set(await session.scope("Locals", session.frames[1]), "caller", "caller:upper()");
    await assert.rejects(session.set(locals, "later", "1"), /no variable 'later'/);
    await assert.rejects(session.set(locals, "x", "1 +"), /unexpected symbol/);
    assert.equal(await session.finish(), "new\t12\t11\t12\tnil\t0\textra\t3\nOUTER\n");
  });

  test(`code is evaluated in a frame (${options})`, async (t) => {
    const session = await stopAtHere(t, scoped, options);
    assert.equal(await session.evaluate("x + up, select('#', ...), ..."), '12, 2, "extra", nil');
    assert.equal(await session.evaluate("caller, x -- comment", session.frames[1]), '"outer", nil');
    assert.equal(await session.evaluate("GLOBAL, x", null), "true, nil");
    assert.equal(await session.evaluate("x, up, GLOBAL = 5, 6, 7"), "");
    assert.equal(await session.evaluate("for n = 1, 3 do x = x + n end return x"), "11");
    await assert.rejects(session.evaluate("a = 1 error('oops')"), /oops/);
    await assert.rejects(session.evaluate("x = 1", session.frames[0], "watch"), /near '='/);
    await assert.rejects(session.evaluate("coroutine.yield()"), /attempt to yield/);
    const result = await session.ask("evaluate", { expression: "{ n = x }", frameId: session.frames[0].id });
    await session.evaluate("collectgarbage()");
    assert.deepEqual(await session.values(result), { n: "11" });
    assert.equal(await session.finish(), "1\t11\t6\t2\tv\t7\textra\tnil\nouter\n");
  });
}

test("a frame's globals are those of its _ENV", async (t) => {
  const session = await stopAtHere(t, "local _ENV = { only = 1 }\nonly = 2 --@here");
  assert.deepEqual(await session.values(await session.scope("Globals")), { only: "1" });
  assert.equal(await session.evaluate("only, print"), "1, nil");
});

test("large tables come in pages", async (t) => {
  const session = await stopAtHere(t, `
    local list, map = { name = "n" }, {}
    for i = 1, 1000000 do list[i] = i * 2 end
    for i = 1, 25000 do map["k" .. i] = i end
    local long = ("x"):rep(1 << 24)
    return 0 --@here`);
  const [list, map, long] = await session.children(await session.scope("Locals"));
  assert.deepEqual([list.indexedVariables, list.namedVariables, map.namedVariables], [1000000, 1, 25000]);
  const shown = async (page) => (await session.children(list, page)).map(({ name, value }) => `${name}=${value}`);
  assert.deepEqual(await shown({ filter: "indexed", start: 999998, count: 5 }), ["[999999]=1999998", "[1000000]=2000000"]);
  assert.deepEqual(await shown({ filter: "named" }), ['name="n"']);
  assert.ok(list.value.length < 100 && long.value.length < 1100);

  const names = new Set();
  for (let page = map; page; ) {
    const children = await session.children(page);
    page = children.at(-1).name === "(more)" && children.pop();
    assert.ok(children.length <= 10000);
    children.forEach(({ name }) => names.add(name));
  }
  assert.equal(names.size, 25000);
});

test("cycles are safe, keys of any type are shown, and references end with their stop", async (t) => {
  const session = await stopAtHere(t, `
    local t = { [true] = 1, [1.5] = 2, ["a b"] = 3, ["end"] = 4, [-1] = 5 }
    t.self, t[t] = t, t
    local a = 1 --@here
    return a`);
  const table = await session.child(await session.scope("Locals"), "t");
  const names = (await session.children(table)).map(({ name }) => name.replace(/0x\w+/, "")).sort();
  assert.deepEqual(names, ['["a b"]', '["end"]', "[-1]", "[1.5]", "[table: ]", "[true]", "self"]);
  assert.equal((await session.child(table, "self")).variablesReference, table.variablesReference);
  await session.step("next");
  await session.locals();
  await assert.rejects(session.children(table), /not one of this stop/);
});

test("looking runs no metamethod", async (t) => {
  const session = await stopAtHere(t, `
    local runs, mt = 0, { __name = "Spy", __metatable = "hidden" }
    for _, event in ipairs { "index", "newindex", "len", "pairs", "tostring", "eq", "lt", "concat", "call" } do
      mt["__" .. event] = function() runs = runs + 1 end
    end
    local spy, heir = setmetatable({ 1, own = 2 }, mt), setmetatable({}, { __index = { inherited = 3 } })
    local holder = { spy, [spy] = spy }
    setmetatable(_G, mt)
    print(runs) --@here`);
  const hover = (expression) => session.evaluate(expression, session.frames[0], "hover");
  const spy = await session.child(await session.scope("Locals"), "spy");
  assert.equal(spy.value, "Spy {1, own = 2}");
  assert.deepEqual(Object.keys(await session.values(spy)), ["[1]", "own", "(metatable)"]);
  await session.children(await session.child(await session.scope("Locals"), "holder"));
  await session.children(await session.scope("Globals"));
  await session.set(spy, "own", "5");
  assert.deepEqual([await hover("spy.own"), await hover("heir.inherited"), await hover("#heir")], ["5", "3", "0"]);
  for (const absent of ["spy.absent", "absent"]) await assert.rejects(hover(absent), /only a metamethod/);
  assert.equal(await session.finish(), "0\n");
});

test("an endless evaluation can be cancelled, or paused", async (t) => {
  const session = await stopAtHere(t, "print('end') --@here");
  for (const command of ["cancel", "pause"]) {
    const requestId = session.client.sequence;
    const endless = session.evaluate(`print("${command}") while true do pcall(function() while true do end end) end`);
    const refused = assert.rejects(endless, /cancelled/);
    await session.printed(command);
    await session.ask(command, { requestId, threadId: 1 });
    await refused;
  }
  assert.equal(await session.finish(), "cancel\npause\nend\n");
});

test("evaluation stops at no breakpoint, and stays in the sandbox", async (t) => {
  const program = "local function f()\nreturn 1 --@here\nend\nf()";
  const session = await stopAtHere(t, program, "--sandbox");
  assert.equal(await session.evaluate("f(), dofile", session.frames[1]), "1, nil");
  await session.finish();
});

for (const [supportsVariableType, type] of [[true, "number"], [undefined, undefined]]) {
  test(`types go only to a client that takes them (${supportsVariableType})`, async (t) => {
    const session = await open(t, "local x = 1\nprint(x) --@here", { adapterID: "gibbous", supportsVariableType });
    await session.ask("launch", { program: session.folder.file("main.lua") });
    await session.breakAt("here");
    await session.ask("configurationDone");
    await session.stopped("breakpoint");
    assert.equal((await session.child(await session.scope("Locals"), "x")).type, type);
    assert.equal((await session.ask("evaluate", { expression: "x", frameId: session.frames[0].id })).type, type);
  });
}
