/** It can be acquired only once. */
export const vscode = acquireVsCodeApi();
