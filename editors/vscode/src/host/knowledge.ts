// What the server asks of the editor: saving, and what its language servers know.

import * as vscode from "vscode";
import type { Diagnostic, EditorRequests, Operation, Place, Range } from "../shared/protocol";

type Handlers = {
  [M in keyof EditorRequests]: (params: EditorRequests[M]["params"]) => Promise<EditorRequests[M]["result"]>;
};
type AnySymbol = vscode.SymbolInformation | vscode.DocumentSymbol;

const SEVERITIES = ["error", "warning", "info", "hint"] as const;
/** Language servers often publish in two rounds: syntax, then types. */
const SETTLE_MS = 250;

const PROVIDERS: Record<Operation, string> = {
  goToDefinition: "vscode.executeDefinitionProvider",
  findReferences: "vscode.executeReferenceProvider",
  goToImplementation: "vscode.executeImplementationProvider",
  hover: "vscode.executeHoverProvider",
  documentSymbol: "vscode.executeDocumentSymbolProvider",
  workspaceSymbol: "vscode.executeWorkspaceSymbolProvider",
};

export function toRange({ start, end }: vscode.Range): Range {
  return { start: { line: start.line, character: start.character }, end: { line: end.line, character: end.character } };
}

export function diagnosticsOf(uri: vscode.Uri): Diagnostic[] {
  return vscode.languages.getDiagnostics(uri).map(({ range, severity, message, source }) => ({
    uri: uri.toString(),
    range: toRange(range),
    severity: SEVERITIES[severity],
    message,
    source,
  }));
}

/** The server and VS Code may escape a path differently. */
const isAmong = (uris: vscode.Uri[], uri: vscode.Uri) => uris.some((other) => other.toString() === uri.toString());
const parseAll = (uris: string[]) => uris.map((uri) => vscode.Uri.parse(uri));

/** Language servers look at open files, and at those they have found fault with. Waiting on others only slows a turn. */
function isChecked(uri: vscode.Uri): boolean {
  const isOpen = vscode.workspace.textDocuments.some(
    (document) => document.languageId !== "plaintext" && isAmong([uri], document.uri),
  );
  return isOpen || vscode.languages.getDiagnostics(uri).length > 0;
}

function diagnosticsSettled(uris: vscode.Uri[] | undefined, waitMs: number): Promise<void> {
  return new Promise((resolve) => {
    let settle: NodeJS.Timeout | undefined;
    const deadline = setTimeout(finish, waitMs);
    const listener = vscode.languages.onDidChangeDiagnostics((change) => {
      if (uris && !change.uris.some((uri) => isAmong(uris, uri))) return;
      clearTimeout(settle);
      settle = setTimeout(finish, SETTLE_MS);
    });
    function finish() {
      [deadline, settle].forEach(clearTimeout);
      listener.dispose();
      resolve();
    }
  });
}

function locationPlace(found: vscode.Location | vscode.LocationLink): Place {
  const [uri, range] =
    "targetUri" in found
      ? [found.targetUri, found.targetSelectionRange ?? found.targetRange]
      : [found.uri, found.range];
  return { uri: uri.toString(), range: toRange(range) };
}

function symbolPlaces(symbol: AnySymbol, uri: string): Place[] {
  const named = { name: symbol.name, kind: vscode.SymbolKind[symbol.kind].toLowerCase() };
  if (!("selectionRange" in symbol)) return [{ ...locationPlace(symbol.location), ...named }];
  return [
    { uri, range: toRange(symbol.selectionRange), ...named },
    ...symbol.children.flatMap((child) => symbolPlaces(child, uri)),
  ];
}

export const editorRequests: Handlers = {
  async "sculler/editor/save"({ uris }) {
    const wanted = parseAll(uris);
    const unsaved = vscode.workspace.textDocuments.filter(({ uri, isDirty }) => isDirty && isAmong(wanted, uri));
    await Promise.all(unsaved.map((document) => Promise.resolve(document.save())));
    return { saved: unsaved.every(({ isDirty }) => !isDirty) };
  },

  async "sculler/editor/diagnostics"({ uris, waitMs }) {
    const wanted = uris && parseAll(uris);
    if (wanted?.some(isChecked) ?? true) await diagnosticsSettled(wanted, waitMs);
    const files = wanted ?? vscode.languages.getDiagnostics().map(([uri]) => uri);
    return { diagnostics: files.filter(({ scheme }) => scheme === "file").flatMap(diagnosticsOf) };
  },

  async "sculler/editor/query"({ operation, uri = "", position, query = "" }) {
    const ask = async <T>(...args: unknown[]) =>
      (await vscode.commands.executeCommand<T[] | undefined>(PROVIDERS[operation], ...args)) ?? [];
    const symbols = (found: AnySymbol[]) => ({ places: found.flatMap((symbol) => symbolPlaces(symbol, uri)) });
    if (operation === "workspaceSymbol") return symbols(await ask(query));
    // Opening the document wakes the extension for its language.
    const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
    if (operation === "documentSymbol") return symbols(await ask(document.uri));
    const at = [document.uri, new vscode.Position(position?.line ?? 0, position?.character ?? 0)];
    if (operation !== "hover")
      return { places: (await ask<vscode.Location | vscode.LocationLink>(...at)).map(locationPlace) };
    const parts = (await ask<{ contents: vscode.MarkdownString[] }>(...at)).flatMap(({ contents }) => contents);
    return { places: [], text: parts.map(({ value }) => value).join("\n\n") };
  },
};
