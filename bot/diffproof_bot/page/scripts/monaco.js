// Loading Monaco, and saying the protocol's things in its terms.

/** @typedef {{ line: number, character: number }} Place */
/** @typedef {{ start: Place, end: Place }} Span */
/** @typedef {{ range: Span, severity: number, code: string, message: string, relatedInformation?: { message: string }[] }} Diagnostic */
/** @typedef {(method: string, model: any, position: Place, cancelling: any) => Promise<any>} Asker */

const FOLDER = "monaco/min/vs";
const KINDS =
  "Text Text Method Function Constructor Field Variable Class Interface Module Property Unit Value Enum Keyword Snippet Color File Reference Folder EnumMember Constant Struct Event Operator TypeParameter";
export const SEVERITY_NAMES = ["error", "error", "warning", "info", "info"];

/** @returns {Promise<any>} Null if the bot does not have it. */
export function loadMonaco() {
  return new Promise((resolve) => {
    const script = Object.assign(document.createElement("script"), { src: `${FOLDER}/loader.js` });
    script.onerror = () => resolve(null);
    script.onload = () => {
      const globals = /** @type {any} */ (window);
      globals.require.config({ paths: { vs: new URL(FOLDER, location.href).href } });
      globals.require(["vs/editor/editor.main"], () => resolve(globals.monaco), script.onerror);
    };
    document.head.append(script);
  });
}

/** @param {Span} span */
export function rangeOf({ start, end }) {
  return {
    startLineNumber: start.line + 1,
    startColumn: start.character + 1,
    endLineNumber: end.line + 1,
    endColumn: end.character + 1,
  };
}

/**
 * @param {any} monaco
 * @param {any} model
 * @param {Diagnostic[]} diagnostics
 */
export function mark(monaco, model, diagnostics) {
  const { Error, Warning, Info } = monaco.MarkerSeverity;
  const markers = diagnostics.map(
    ({ range, severity, code, message, relatedInformation = [] }) => ({
      ...rangeOf(range),
      code,
      message: [message, ...relatedInformation.map((one) => one.message)].join("\n"),
      severity: [Error, Error, Warning][severity] ?? Info,
    }),
  );
  monaco.editor.setModelMarkers(model, "diffproof", markers);
}

/**
 * @param {any} monaco
 * @param {Asker} ask
 */
export function provideFeatures(monaco, ask) {
  /** @type {(method: string, model: any, position: any, cancelling: any) => Promise<any>} */
  const at = (method, model, { lineNumber, column }, cancelling) =>
    ask(method, model, { line: lineNumber - 1, character: column - 1 }, cancelling).catch(
      () => null,
    );
  monaco.languages.registerHoverProvider("python", {
    /** @type {(model: any, position: any, cancelling: any) => Promise<any>} */
    async provideHover(model, position, cancelling) {
      const hover = await at("textDocument/hover", model, position, cancelling);
      return hover && { contents: [{ value: hover.contents.value }] };
    },
  });
  monaco.languages.registerCompletionItemProvider("python", {
    triggerCharacters: ["."],
    /** @type {(model: any, position: any, context: any, cancelling: any) => Promise<any>} */
    async provideCompletionItems(model, position, _, cancelling) {
      const list = await at("textDocument/completion", model, position, cancelling);
      const { startColumn, endColumn } = model.getWordUntilPosition(position);
      const word = new monaco.Range(
        position.lineNumber,
        startColumn,
        position.lineNumber,
        endColumn,
      );
      const edit = (/** @type {any} */ one) => ({ range: rangeOf(one.range), text: one.newText });
      const suggestions = (list?.items ?? []).map((/** @type {any} */ item) => ({
        label: item.label,
        kind: monaco.languages.CompletionItemKind[KINDS.split(" ")[item.kind ?? 1]],
        detail: item.detail,
        sortText: item.sortText,
        insertText: item.textEdit?.newText ?? item.insertText ?? item.label,
        range: item.textEdit ? rangeOf(item.textEdit.range) : word,
        additionalTextEdits: item.additionalTextEdits?.map(edit),
      }));
      return { suggestions, incomplete: list?.isIncomplete };
    },
  });
}
