// Drives gibbous with the client that VS Code's own debug adapters are tested with. GIBBOUS_BUILD is the folder that
// has the command and liblua.a. In a test's Lua code, a comment `--@name` names its line.
import { DebugClient } from "@vscode/debugadapter-testsupport";
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

export const root = path.resolve(new URL("../..", import.meta.url).pathname);
export const build = path.resolve(process.env.GIBBOUS_BUILD ?? path.join(root, "target/debug"));
export const gibbous = path.join(build, "gibbous");
export const modes = ["--jit=off", "--jit=eager", "--jit=eager --stress=deopt,gc"];

export class Folder {
  lines = {};

  constructor(t, files) {
    this.path = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "gibbous-dap-")));
    t.after(() => fs.rmSync(this.path, { recursive: true }));
    for (const [name, text] of Object.entries(typeof files === "string" ? { "main.lua": files } : files)) {
      fs.mkdirSync(path.dirname(this.file(name)), { recursive: true });
      fs.writeFileSync(this.file(name), text);
      text.toString().split("\n").forEach((line, index) => {
        const mark = /--@(\w+)/.exec(line);
        if (mark) this.lines[mark[1]] = { path: this.file(name), line: index + 1 };
      });
    }
  }

  file(name) {
    return path.join(this.path, name);
  }
}

export class Session {
  output = { stdout: "", stderr: "", console: "" };
  events = [];
  #wake = () => {};

  constructor(t, folder) {
    this.folder = folder;
    this.client = new DebugClient(gibbous, "--dap", "gibbous");
    t.after(() => this.client.stopAdapter());
    this.client.on("output", ({ body }) => (this.output[body.category] += body.output));
    for (const name of ["initialized", "process", "stopped", "breakpoint", "output", "exited", "terminated"]) {
      this.client.on(name, (event) => (this.events.push(event), this.#wake()));
    }
  }

  /** The body of the earliest event of one of these names that has not been taken yet. */
  async event(...names) {
    for (;;) {
      const index = this.events.findIndex(({ event }) => names.includes(event));
      if (index >= 0) return this.events.splice(index, 1)[0].body ?? {};
      await new Promise((resolve) => (this.#wake = resolve));
    }
  }

  async ask(command, args) {
    return (await this.client.customRequest(command, args)).body;
  }

  /** Each breakpoint is a line's name, or an object with one as `at`. All must be in one file. */
  async breakAt(...wanted) {
    const all = wanted.map((one) => (typeof one === "string" ? { at: one } : one));
    const breakpoints = all.map(({ at, ...rules }) => ({ line: this.folder.lines[at].line, ...rules }));
    const source = { path: this.folder.lines[all[0].at].path };
    return (await this.ask("setBreakpoints", { source, breakpoints })).breakpoints;
  }

  async clearBreakpoints(file = "main.lua") {
    await this.ask("setBreakpoints", { source: { path: this.folder.file(file) }, breakpoints: [] });
  }

  async stack(threadId = this.stop.threadId) {
    return (await this.ask("stackTrace", { threadId })).stackFrames;
  }

  /** The name of a frame's line, or its number if it has none. */
  place({ source, line }) {
    const found = Object.entries(this.folder.lines).find(([, at]) => at.line === line && at.path === source?.path);
    return found?.[0] ?? line;
  }

  /** Waits for a stop, and tells where it is. */
  async stopped(reason) {
    this.stop = await this.event("stopped", "exited");
    assert.equal(this.stop.reason, reason, `${JSON.stringify(this.stop)} ${JSON.stringify(this.output)}`);
    this.frames = await this.stack();
    return this.place(this.frames[0]);
  }

  async resume(command = "continue") {
    await this.ask(command, { threadId: this.stop.threadId });
  }

  /** Takes each of the steps, and tells where each has ended. */
  async step(...commands) {
    const places = [];
    for (const command of commands) {
      await this.resume(command);
      places.push(await this.stopped("step"));
    }
    return places.join(" ");
  }

  async exited() {
    const body = await this.event("stopped", "exited");
    assert.equal(body.reason, undefined, "the program has stopped again");
    await this.event("terminated");
    return body.exitCode;
  }

  /** Lets the program end well, and tells what it has printed. */
  async finish() {
    if (this.stop) await this.resume();
    assert.equal(await this.exited(), 0, this.output.stderr);
    return this.output.stdout;
  }

  async printed(text) {
    while (!this.output.stdout.includes(text)) await this.event("output");
  }

  async children({ variablesReference }, page = {}) {
    return (await this.ask("variables", { variablesReference, ...page })).variables;
  }

  async child(parent, name) {
    return (await this.children(parent)).find((variable) => variable.name === name);
  }

  async values(parent) {
    return Object.fromEntries((await this.children(parent)).map(({ name, value }) => [name, value]));
  }

  async scope(name, frame = this.frames[0]) {
    return (await this.ask("scopes", { frameId: frame.id })).scopes.find((scope) => scope.name === name);
  }

  async locals(frame) {
    return this.values(await this.scope("Locals", frame));
  }

  async set({ variablesReference }, name, value) {
    return (await this.ask("setVariable", { variablesReference, name, value })).value;
  }

  async evaluate(expression, frame = this.frames[0], context = "repl") {
    return (await this.ask("evaluate", { expression, frameId: frame?.id, context })).result;
  }

  /** The counters that --stats has printed. */
  statistics() {
    return JSON.parse(this.output.stderr);
  }
}

/** An initialized session with `gibbous --dap`, that has launched nothing yet. */
export async function open(t, files, initialize) {
  const session = new Session(t, new Folder(t, files));
  await session.client.start();
  session.capabilities = (await session.client.initializeRequest(initialize)).body;
  await session.event("initialized");
  return session;
}

export async function launch(t, files, { breakpoints, filters, options = "", ...args } = {}) {
  const session = await open(t, files);
  const { folder } = session;
  const env = { GIBBOUS_OPTIONS: options, ...args.env };
  await session.ask("launch", { program: folder.file("main.lua"), cwd: folder.path, ...args, env });
  if (breakpoints) session.breakpoints = await session.breakAt(...breakpoints);
  if (filters) await session.ask("setExceptionBreakpoints", { filters });
  await session.ask("configurationDone");
  return session;
}

/** A process that listens for a debugger on a port of the system's choice. */
export class Listener {
  stdout = "";
  stderr = "";

  constructor(t, folder, command, args, env = {}) {
    [this.t, this.folder] = [t, folder];
    this.process = spawn(command, args, { cwd: folder.path, env: { ...process.env, ...env } });
    this.ended = once(this.process, "close").then(([code]) => code);
    t.after(() => this.process.kill("SIGKILL"));
    for (const name of ["stdout", "stderr"]) this.process[name].on("data", (data) => (this[name] += data));
  }

  async port() {
    while (!this.stderr.includes("\n")) await once(this.process.stderr, "data");
    return Number(/listening for a debugger on 127\.0\.0\.1:(\d+)/.exec(this.stderr)[1]);
  }

  async printed(text) {
    while (!this.stdout.includes(text)) await once(this.process.stdout, "data");
  }

  async attach({ breakpoints, filters, ...args } = {}) {
    const session = new Session(this.t, this.folder);
    await session.client.start(await this.port());
    await session.client.initializeRequest();
    await session.ask("attach", args);
    if (breakpoints) session.breakpoints = await session.breakAt(...breakpoints);
    if (filters) await session.ask("setExceptionBreakpoints", { filters });
    await session.ask("configurationDone");
    return session;
  }
}

export function listen(t, files, ...options) {
  return new Listener(t, new Folder(t, files), gibbous, ["--dap=0", ...options, "main.lua"]);
}
