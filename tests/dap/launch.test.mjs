import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import test from "node:test";
import { setTimeout } from "node:timers/promises";
import { Folder, Session, launch, open } from "./session.mjs";

async function ended(id) {
  const isAlive = () => !/^$|\) Z/.test(fs.readFileSync(`/proc/${id}/stat`, "latin1"));
  try {
    while (isAlive()) await setTimeout(10);
  } catch (error) {
    assert.match(error.code, /ENOENT|ESRCH/);
  }
}

test("the client's own routine hits a breakpoint", async (t) => {
  const session = new Session(t, new Folder(t, "local a = 1\nprint(a)\n"));
  const program = session.folder.file("main.lua");
  await session.client.start();
  await session.client.hitBreakpoint({ program }, { path: program, line: 2 });
});

test("the program gets its arguments, folder and environment", async (t) => {
  const files = {
    "sub dir/-x.lua": `print(arg[0], ...) print(io.open("data"):read(), os.getenv("NEW"), os.getenv("PATH"))`,
    "sub dir/data": "found",
  };
  const session = await open(t, files);
  const [cwd, env] = [session.folder.file("sub dir"), { NEW: "é $x", PATH: null }];
  await session.ask("launch", { program: "-x.lua", args: ["--dap", "a 'b'", ""], cwd, env });
  await session.ask("configurationDone");
  assert.equal(await session.finish(), "-x.lua\t--dap\ta 'b'\t\nfound\té $x\tnil\n");
});

test("a session may be configured before it is launched", async (t) => {
  const session = await open(t, "local a = 1\nprint(a) --@here\nerror('late') --@late");
  const [{ id }] = await session.breakAt("here");
  await session.ask("setExceptionBreakpoints", { filters: ["uncaught"] });
  await session.ask("configurationDone");
  await session.ask("launch", { program: session.folder.file("main.lua") });
  assert.equal(await session.stopped("breakpoint"), "here");
  assert.deepEqual(session.stop.hitBreakpointIds, [id]);
  await session.resume();
  assert.equal(await session.stopped("exception"), "late");
});

test("stopOnEntry stops before the first statement", async (t) => {
  const session = await launch(t, "-- comment\nprint('one') --@first", { stopOnEntry: true });
  assert.equal(await session.stopped("entry"), "first");
  assert.equal(session.output.stdout, "");
  assert.equal(await session.finish(), "one\n");
});

test("noDebug stops nowhere", async (t) => {
  const session = await launch(t, "print(1) --@a", { noDebug: true, stopOnEntry: true, breakpoints: ["a"] });
  assert.equal(await session.finish(), "1\n");
});

test("no output reaches the protocol, and no input is taken from it", async (t) => {
  const session = await launch(t, String.raw`
    io.write("Content-Length: 2\r\n\r\n{}", "\xff")
    io.stderr:write("warning\n")
    io.flush()
    os.execute("echo child; cat")
    print(io.read("a") == "", ("€"):rep(100000))
    io.write("unfinished")
    return 0 --@last`, { breakpoints: ["last"] });
  await session.stopped("breakpoint");
  const stdout = `Content-Length: 2\r\n\r\n{}\ufffdchild\ntrue\t${"€".repeat(100000)}\nunfinished`;
  assert.deepEqual(session.output, { stdout, stderr: "warning\n", console: "" });
});

test("every ending is reported with its code", async (t) => {
  const endings = [["os.exit(7)", 7], ["error('bad')", 1], ["x = = 1", 1], ["os.execute('kill -9 $PPID')", 137]];
  for (const [code, expected] of endings) {
    const session = await launch(t, code);
    assert.equal(await session.exited(), expected);
    assert.match(session.output.stderr, expected === 1 ? /main\.lua:1:/ : /^$/);
    assert.deepEqual(await session.ask("threads"), { threads: [] });
    await session.ask("disconnect");
  }
});

test("a launch that cannot work says why, and may be tried again", async (t) => {
  const session = await open(t, "print('ran')");
  const program = session.folder.file("main.lua");
  await assert.rejects(session.ask("launch", {}), /missing field `program`/);
  await assert.rejects(session.ask("launch", { program: program + "x" }), /'program' is not a file/);
  await assert.rejects(session.ask("launch", { program, cwd: program }), /'cwd' is not a folder/);
  await assert.rejects(session.ask("launch", { program, args: ["\0"] }), /cannot start/);
  await assert.rejects(session.ask("attach", {}), /--dap=PORT/);
  await session.ask("launch", { program });
  await assert.rejects(session.ask("launch", { program }), /already has a program/);
  await session.ask("configurationDone");
  assert.equal(await session.finish(), "ran\n");
});

test("a launched program ends with its session", async (t) => {
  const leavings = [
    (session) => session.ask("disconnect"),
    (session) => session.ask("terminate").then(async () => assert.equal(await session.exited(), 143)),
    (session) => session.client._adapterProcess.stdin.end(),
    (session) => session.client._adapterProcess.kill("SIGKILL"),
  ];
  for (const leave of leavings) {
    const session = await launch(t, "print('up') while true do end");
    const { systemProcessId } = await session.event("process");
    await session.printed("up");
    await leave(session);
    await ended(systemProcessId);
  }
});

test("a malformed request gets an error response, and the session goes on", async (t) => {
  const session = await launch(t, "local a = 1\nprint(a) --@here", { breakpoints: ["here"] });
  await session.stopped("breakpoint");
  const refusals = [
    ["nonsense", {}, /'nonsense' is not supported/],
    ["initialize", { adapterID: "x" }, /only once/],
    ["stackTrace", { threadId: "one" }, /bad arguments/],
    ["stackTrace", { threadId: 99 }, /no thread 99/],
    ["next", { threadId: 99 }, /no thread 99/],
    ["scopes", { frameId: 123456 }, /not one of this stop/],
    ["variables", { variablesReference: -1 }, /bad arguments/],
    ["variables", { variablesReference: 0 }, /not one of this stop/],
    ["setBreakpoints", { source: {} }, /needs a 'path'/],
    ["source", { sourceReference: 5 }, /not available/],
    ["exceptionInfo", { threadId: 1 }, /not stopped for an error/],
    ["evaluate", [1], /must be an object/],
  ];
  for (const [command, args, reason] of refusals) await assert.rejects(session.ask(command, args), reason);

  const { stdin, stdout } = session.client._adapterProcess;
  const framed = (body) => `Content-Length: ${body.length}\r\n\r\n${body}`;
  const headers = ["hello\r\n", "Content-Length: x\r\n\r\n{}", "Content-Length: 99999999999\r\n\r\n"];
  let received = "";
  stdout.on("data", (data) => (received += data));
  for (const bytes of [...["{", "[]", '{"seq":1}', "[".repeat(100000), ""].map(framed), ...headers]) {
    received = "";
    stdin.write(bytes);
    while (!received.endsWith("}")) await once(stdout, "data");
    assert.match(received, /"success":false/);
    assert.equal(await session.evaluate("a"), "1");
  }
  assert.equal(await session.finish(), "1\n");
});

test("a client may count lines and columns from zero", async (t) => {
  const initialize = { adapterID: "gibbous", linesStartAt1: false, columnsStartAt1: false };
  const session = await open(t, "local a\n\nprint(a)", initialize);
  const path = session.folder.file("main.lua");
  const { breakpoints } = await session.ask("setBreakpoints", { source: { path }, breakpoints: [{ line: 1 }] });
  await session.ask("launch", { program: path });
  await session.ask("configurationDone");
  await session.stopped("breakpoint");
  assert.deepEqual([breakpoints[0].line, session.frames[0].line, session.frames[0].column], [2, 2, 0]);
});
