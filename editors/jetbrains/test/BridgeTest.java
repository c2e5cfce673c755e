import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.eclipse.lsp4j.*;
import org.eclipse.lsp4j.launch.LSPLauncher;

/** Arguments: the repository, the binary and a scratch folder. */
public final class BridgeTest {
    private final Ide ide = new Ide();
    private final Path template;
    private final Path workspace;
    private final String modelUrl;

    private BridgeTest(Path repository, Path scratch, String modelUrl) {
        this.template = repository.resolve("editors/jetbrains/lsp4ij");
        this.workspace = scratch.resolve("work");
        this.modelUrl = modelUrl;
    }

    public static void main(String[] arguments) throws Exception {
        var repository = Path.of(arguments[0]);
        var scratch = Path.of(arguments[2]);
        var model = new ProcessBuilder("node", repository.resolve("editors/support/model.mjs").toString()).start();
        var test = new BridgeTest(repository, scratch, model.inputReader().readLine());
        int code = 1;
        try {
            var sculler = test.start(arguments[1], scratch.resolve("home"));
            test.approveEditAndUndo();
            test.closeADialog();
            test.saveBeforeACommand();
            test.ide.server.shutdown().get();
            test.ide.server.exit();
            check("the server exits", sculler.waitFor(30, TimeUnit.SECONDS) && sculler.exitValue() == 0);
            check("no error was shown", test.ide.messages.stream().noneMatch(told -> told.getType() == MessageType.Error));
            code = 0;
        } catch (Exception | AssertionError failure) {
            failure.printStackTrace();
            System.err.println(test.ide.messages + "\n" + test.ide.text(test.ide.shown));
        }
        // The server and the model end with their input.
        System.exit(code);
    }

    private Process start(String binary, Path home) throws Exception {
        var config = json(model("GET", "/config", ""));
        config.add("permission", json("{\"edit\": \"ask\"}"));
        Files.writeString(Files.createDirectories(home.resolve(".config/sculler")).resolve("sculler.json"), config.toString());
        Files.createDirectories(workspace.resolve(".git"));

        var programs = json(Files.readString(template.resolve("template.json"))).getAsJsonObject("programArgs");
        var command = programs.get("default").getAsString().split(" ");
        command[0] = binary;
        var builder = new ProcessBuilder(command).directory(workspace.toFile()).redirectError(ProcessBuilder.Redirect.INHERIT);
        builder.environment().keySet().retainAll(List.of("PATH"));
        builder.environment().put("HOME", home.toString());
        json(model("GET", "/env", "")).asMap().forEach((name, value) -> builder.environment().put(name, value.getAsString()));
        var sculler = builder.start();
        var launcher = LSPLauncher.createClientLauncher(ide, sculler.getInputStream(), sculler.getOutputStream());
        ide.server = launcher.getRemoteProxy();
        launcher.startListening();

        var hello = new InitializeParams();
        hello.setCapabilities(capabilities());
        hello.setWorkspaceFolders(List.of(new WorkspaceFolder(Ide.uri(workspace), "work")));
        hello.setInitializationOptions(json(Files.readString(template.resolve("initializationOptions.json"))));
        var commands = ide.server.initialize(hello).get().getCapabilities().getExecuteCommandProvider().getCommands();
        check("the commands are announced", commands.containsAll(List.of("sculler.ask", "sculler.cancel", "sculler.undo")));
        ide.server.initialized(new InitializedParams());
        return sculler;
    }

    private static ClientCapabilities capabilities() {
        var workspace = new WorkspaceClientCapabilities();
        workspace.setApplyEdit(true);
        workspace.setWorkspaceEdit(new WorkspaceEditCapabilities());
        workspace.getWorkspaceEdit().setDocumentChanges(true);
        workspace.setCodeLens(new CodeLensWorkspaceCapabilities(true));
        var documents = new TextDocumentClientCapabilities();
        documents.setSynchronization(new SynchronizationCapabilities(false, false, true));
        var literals = new CodeActionLiteralSupportCapabilities(new CodeActionKindCapabilities(List.of("quickfix", "refactor")));
        documents.setCodeAction(new CodeActionCapabilities(literals, false));
        var window = new WindowClientCapabilities();
        window.setWorkDoneProgress(true);
        window.setShowDocument(new ShowDocumentCapabilities(true));
        return new ClientCapabilities(workspace, documents, window, null);
    }

    private void approveEditAndUndo() throws Exception {
        var file = Files.writeString(workspace.resolve("a.txt"), "saved\n");
        ide.open(file);
        ide.append(file, "😀 old 😀\n");
        var params = new CodeActionParams(id(file), new Range(new Position(1, 0), new Position(1, 2)), new CodeActionContext(List.of()));
        var actions = ide.server.getTextDocumentService().codeAction(params).get();
        execute(actions.stream().map(action -> action.getRight().getCommand()).toList(), "Sculler: Add to chat");
        until("the selection is in the chat", () -> ide.shown != null && ide.text(ide.shown).contains("```\n😀\n```"));
        check("the chat lies in the project", ide.shown.startsWith(workspace));

        script(edit("old", "new"), "{\"text\": \"Changed it 🎉\"}");
        send("Change it");
        var dialog = dialog(0);
        check("the dialog shows the diff", dialog.params().getMessage().contains("+😀 new 😀"));
        dialog.answer().complete(dialog.params().getActions().get(0));
        untilIdle(1);
        until("the reply is in the chat", () -> ide.text(ide.shown).contains("Changed it 🎉"));
        check("the buffer is edited", ide.text(file).equals("saved\n😀 new 😀\n"));
        check("the hunk has lenses", lenses(file).stream().map(Command::getTitle).toList().equals(List.of("Keep", "Revert")));

        execute(lenses(ide.shown), "Undo");
        until("the edit is undone", () -> ide.text(file).equals("saved\n😀 old 😀\n"));
        until("the chat says so", () -> lenses(ide.shown).stream().map(Command::getTitle).toList().containsAll(List.of("Undo", "Redo")));
        check("the disk was left alone", Files.readString(file).equals("saved\n"));
    }

    private void closeADialog() throws Exception {
        script(edit("old", "refused"));
        send("Once more");
        // LSP4IJ cancels the request when its balloon is closed.
        dialog(1).answer().cancel(true);
        until("that is a refusal", () -> ide.text(ide.shown).contains("The user refused"));
        check("nothing was edited", !ide.text(workspace.resolve("a.txt")).contains("refused"));
    }

    private void saveBeforeACommand() throws Exception {
        script(edit("old", "newer"), "{\"calls\": [{\"name\": \"bash\", \"arguments\": {\"command\": \"cp a.txt seen.txt\"}}]}", "{\"text\": \"Copied\"}");
        send("Edit and copy");
        dialog(2).answer().complete(new MessageActionItem("Allow once"));
        dialog(3).answer().complete(new MessageActionItem("Allow once"));
        var dialog = dialog(4);
        check("a command waits for a save", dialog.params().getMessage().startsWith("Save a.txt"));
        ide.save(workspace.resolve("a.txt"));
        until("the turn goes on", () -> ide.text(ide.shown).contains("Copied"));
        check("the command saw the edit", Files.readString(workspace.resolve("seen.txt")).contains("😀 newer"));
        until("the dialog is withdrawn", dialog.answer()::isCancelled);
    }

    private static String edit(String old, String words) {
        var arguments = "{\"filePath\": \"a.txt\", \"oldString\": \"%s\", \"newString\": \"%s\"}".formatted(old, words);
        return "{\"calls\": [{\"name\": \"edit\", \"arguments\": " + arguments + "}]}";
    }

    private void script(String... replies) throws Exception {
        model("POST", "/script", "[" + String.join(",", replies) + "]");
    }

    private void send(String words) throws Exception {
        ide.append(ide.shown, words);
        execute(lenses(ide.shown), "Send");
    }

    private Ide.Dialog dialog(int index) throws Exception {
        until("a dialog comes", () -> ide.dialogs.size() > index);
        return ide.dialogs.get(index);
    }

    private void untilIdle(int count) throws Exception {
        until("the progress ends", () -> Collections.frequency(ide.progress, WorkDoneProgressKind.end) >= count);
    }

    private List<Command> lenses(Path file) throws Exception {
        return ide.server.getTextDocumentService().codeLens(new CodeLensParams(id(file))).get().stream().map(CodeLens::getCommand).toList();
    }

    private void execute(List<Command> offers, String title) throws Exception {
        var command = offers.stream().filter(offer -> offer.getTitle().startsWith(title)).findFirst().orElseThrow();
        ide.server.getWorkspaceService().executeCommand(new ExecuteCommandParams(command.getCommand(), command.getArguments())).get();
    }

    private String model(String method, String path, String body) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(modelUrl + path)).method(method, HttpRequest.BodyPublishers.ofString(body));
        var client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).proxy(HttpClient.Builder.NO_PROXY).build();
        return client.send(request.build(), HttpResponse.BodyHandlers.ofString()).body();
    }

    private static TextDocumentIdentifier id(Path file) {
        return new TextDocumentIdentifier(Ide.uri(file));
    }

    private static JsonObject json(String text) {
        return JsonParser.parseString(text).getAsJsonObject();
    }

    private static void until(String what, Callable<Boolean> holds) throws Exception {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(60);
        while (!holds.call() && System.nanoTime() < deadline) {
            Thread.sleep(10);
        }
        check(what, holds.call());
    }

    private static void check(String what, boolean holds) {
        if (!holds) {
            throw new AssertionError("not so: " + what);
        }
        System.out.println("ok    " + what);
    }
}
