// Tells VS Code how to reach Gibbous's debug adapter. Everything else is the adapter's work.
const path = require("node:path");
const vscode = require("vscode");

/** @type {vscode.DebugConfigurationProvider} */
const configurations = {
  resolveDebugConfiguration(folder, configuration) {
    const file = vscode.window.activeTextEditor?.document.fileName;
    const cwd = folder?.uri.fsPath ?? (file && path.dirname(file));
    // Without a launch.json, the configuration is empty and the open file is run.
    return { ...{ type: "gibbous", request: "launch", name: "Run this file", program: file, cwd }, ...configuration };
  },
};

/** @type {vscode.DebugAdapterDescriptorFactory} */
const adapters = {
  createDebugAdapterDescriptor({ configuration, workspaceFolder }) {
    if (configuration.request === "attach") {
      return new vscode.DebugAdapterServer(configuration.port, "127.0.0.1");
    }
    const command = vscode.workspace.getConfiguration("gibbous", workspaceFolder).get("path", "gibbous");
    return new vscode.DebugAdapterExecutable(command, ["--dap"]);
  },
};

/**
 * @param {vscode.ExtensionContext} context
 * @returns {void}
 */
exports.activate = (context) => {
  context.subscriptions.push(
    vscode.debug.registerDebugConfigurationProvider("gibbous", configurations),
    vscode.debug.registerDebugAdapterDescriptorFactory("gibbous", adapters),
  );
};
