import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import test from "node:test";
import { Folder, Listener, build, gibbous, listen, root } from "./session.mjs";

const spinning = `
  local function tick(n)
    return n + 1 --@tick
  end
  local n = 0
  print("up")
  while not DONE do n = tick(n) end
  print("done", DONE)`;

test("a running script can be attached to, and runs on however its client leaves", async (t) => {
  const script = listen(t, spinning);
  await script.printed("up");
  const leavings = [
    (session) => session.ask("disconnect"),
    (session) => session.client._socket.destroy(),
    (session) => session.resume("next").then(() => session.client._socket.end()),
    (session) => (session.evaluate("while true do end"), session.client._socket.end()),
  ];
  for (const leave of leavings) {
    const session = await script.attach({ breakpoints: ["tick"], filters: ["caught"] });
    session.client._socket.on("error", () => {});
    assert.equal(await session.stopped("breakpoint"), "tick");
    await leave(session);
  }
  const session = await script.attach({ stopOnEntry: true });
  await session.stopped("entry");
  await session.breakAt("tick");
  await session.evaluate("DONE = 'by hand'");
  await session.ask("disconnect");
  assert.equal(await script.ended, 0);
  assert.equal(script.stdout, "up\ndone\tby hand\n");
});

test("code can be evaluated while the program runs, whose end is reported", async (t) => {
  const script = listen(t, `${spinning} os.exit(3)`);
  const session = await script.attach();
  assert.equal(await session.evaluate("1 + 1", null), "2");
  await session.evaluate("DONE = true", null);
  assert.equal(await session.exited(), 3);
  assert.equal(await script.ended, 3);
});

test("--dap-wait holds the script until a client has configured it", async (t) => {
  const script = listen(t, "print('ran') --@first", "--dap-wait");
  const session = await script.attach({ breakpoints: ["first"] });
  assert.equal(await session.stopped("breakpoint"), "first");
  assert.equal(script.stdout, "");
  await session.finish();
});

test("the port is on loopback only, and serves one client that speaks the protocol", async (t) => {
  const script = listen(t, spinning);
  const port = await script.port();
  const suffix = `:${port.toString(16).toUpperCase().padStart(4, "0")}`;
  const sockets = fs.readFileSync("/proc/net/tcp", "latin1").split("\n").map((line) => line.trim().split(/ +/));
  const listening = sockets.filter(([, local, , state]) => local?.endsWith(suffix) && state === "0A");
  assert.deepEqual(listening.map(([, local]) => local), [`0100007F${suffix}`]);

  const framed = (command, args) => {
    const body = JSON.stringify({ seq: 1, type: "request", command, arguments: args });
    return `Content-Length: ${body.length}\r\n\r\n${body}`;
  };
  const requests = framed("initialize") + framed("attach") + framed("evaluate", { expression: "DONE = 'by a page'" });
  const page = net.connect(port, "127.0.0.1").on("error", () => {}).resume();
  page.write(`POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${requests.length}\r\n\r\n${requests}`);
  await new Promise((resolve) => page.on("close", resolve));

  const silent = net.connect(port, "127.0.0.1").resume();
  await once(silent, "connect");
  const session = await script.attach();
  await assert.rejects(script.attach(), /another client is attached/);
  await assert.rejects(session.ask("launch", { program: "main.lua" }), /already running/);
  await session.evaluate("DONE = DONE or 'by the client'", null);
  assert.equal(await script.ended, 0);
  assert.match(script.stdout, /by the client/);
});

test("bad options are refused", async (t) => {
  const taken = await listen(t, "io.read()").port();
  const refusals = [
    [[`--dap=${taken}`, "-e", "x=1"], /cannot listen for a debugger on port/],
    [["--dap=70000"], /needs a port's number/],
    [["--dap", "main.lua"], /'--dap' takes its program from/],
    [["--dap-wait", "-e", "x=1"], /needs '--dap=PORT'/],
  ];
  for (const [args, reason] of refusals) {
    const { status, stderr } = spawnSync(gibbous, args, { encoding: "utf8" });
    assert.equal(status, 1);
    assert.match(stderr, reason);
  }
});

test("a C host is debugged through GIBBOUS_OPTIONS, also while it is outside Lua", async (t) => {
  const folder = new Folder(t, `
    function handle(line)
      local number = tonumber(line) --@handle
      return number * 2 --@double
    end
    print("up")`);
  const host = folder.file("host");
  execFileSync("cc", [`-I${root}/include`, `${root}/tests/dap/host.c`, `${build}/liblua.a`, "-lm", "-Wl,-S", "-o", host]);
  const running = new Listener(t, folder, host, [], { GIBBOUS_OPTIONS: "--dap=0" });
  await running.printed("up");
  const session = await running.attach({ breakpoints: ["handle"], filters: ["uncaught"] });
  assert.equal((await session.ask("threads")).threads.length, 1);

  running.process.stdin.write("4\n");
  assert.equal(await session.stopped("breakpoint"), "handle");
  assert.equal(await session.step("next"), "double");
  await session.set(await session.scope("Locals"), "number", "21");
  await session.clearBreakpoints();
  await session.resume("next");
  await running.printed("42 0\n");

  running.process.stdin.end("word\n");
  assert.equal(await session.stopped("step"), "handle");
  await session.resume();
  assert.equal(await session.stopped("exception"), "double");
  await session.resume();
  await session.event("terminated");
  assert.equal(await running.ended, 0);
  assert.match(running.stdout, /attempt to perform arithmetic on a nil value/);
});
