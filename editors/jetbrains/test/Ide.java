import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.eclipse.lsp4j.*;
import org.eclipse.lsp4j.services.LanguageClient;
import org.eclipse.lsp4j.services.LanguageServer;

/** Standard LSP as LSP4IJ speaks it: no custom method, and an edit is applied whatever its version. */
final class Ide implements LanguageClient {
    record Dialog(ShowMessageRequestParams params, CompletableFuture<MessageActionItem> answer) {}

    final List<Dialog> dialogs = new CopyOnWriteArrayList<>();
    final List<WorkDoneProgressKind> progress = new CopyOnWriteArrayList<>();
    final List<MessageParams> messages = new CopyOnWriteArrayList<>();
    volatile Path shown;
    LanguageServer server;

    private final Map<Path, String> texts = new HashMap<>();
    private int version;

    static String uri(Path path) {
        return path.toUri().toString();
    }

    synchronized String text(Path path) {
        return texts.get(path);
    }

    synchronized void open(Path path) {
        try {
            if (texts.putIfAbsent(path, Files.readString(path)) == null) {
                var item = new TextDocumentItem(uri(path), "plaintext", ++version, texts.get(path));
                server.getTextDocumentService().didOpen(new DidOpenTextDocumentParams(item));
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    synchronized void replace(Path path, Range range, String words) {
        var text = texts.get(path);
        texts.put(path, text.substring(0, offset(text, range.getStart())) + words + text.substring(offset(text, range.getEnd())));
        var document = new VersionedTextDocumentIdentifier(uri(path), ++version);
        var change = new TextDocumentContentChangeEvent(range, words);
        server.getTextDocumentService().didChange(new DidChangeTextDocumentParams(document, List.of(change)));
    }

    synchronized void append(Path path, String words) {
        var lines = texts.get(path).split("\n", -1);
        var end = new Position(lines.length - 1, lines[lines.length - 1].length());
        replace(path, new Range(end, end), words);
    }

    synchronized void save(Path path) throws IOException {
        Files.writeString(path, texts.get(path));
        server.getTextDocumentService().didSave(new DidSaveTextDocumentParams(new TextDocumentIdentifier(uri(path))));
    }

    private static int offset(String text, Position position) {
        int start = 0;
        for (int line = 0; line < position.getLine(); line++) {
            start = text.indexOf('\n', start) + 1;
        }
        return start + position.getCharacter();
    }

    @Override
    public synchronized CompletableFuture<ApplyWorkspaceEditResponse> applyEdit(ApplyWorkspaceEditParams params) {
        var change = params.getEdit().getDocumentChanges().get(0).getLeft();
        var edits = new ArrayList<>(change.getEdits());
        Collections.reverse(edits);
        for (var edit : edits) {
            replace(Path.of(URI.create(change.getTextDocument().getUri())), edit.getRange(), edit.getNewText());
        }
        return CompletableFuture.completedFuture(new ApplyWorkspaceEditResponse(true));
    }

    @Override
    public CompletableFuture<ShowDocumentResult> showDocument(ShowDocumentParams params) {
        var path = Path.of(URI.create(params.getUri()));
        open(path);
        shown = path;
        return CompletableFuture.completedFuture(new ShowDocumentResult(true));
    }

    @Override
    public CompletableFuture<MessageActionItem> showMessageRequest(ShowMessageRequestParams params) {
        var dialog = new Dialog(params, new CompletableFuture<>());
        dialogs.add(dialog);
        return dialog.answer();
    }

    @Override
    public CompletableFuture<Void> createProgress(WorkDoneProgressCreateParams params) {
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public void notifyProgress(ProgressParams params) {
        progress.add(params.getValue().getLeft().getKind());
    }

    @Override
    public CompletableFuture<Void> refreshCodeLenses() {
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public void showMessage(MessageParams params) {
        messages.add(params);
    }

    @Override
    public void logMessage(MessageParams params) {}

    @Override
    public void publishDiagnostics(PublishDiagnosticsParams params) {}

    @Override
    public void telemetryEvent(Object event) {}
}
