//===- Server.cpp - The Language Server Protocol for .tile files ----------===//
//
// The front end takes milliseconds, so each change checks its file afresh, and
// every open file that imports it. An open file's text hides that on the disk.
//
//===----------------------------------------------------------------------===//

#include "compiler/lsp/Server.h"

#include "compiler/frontend/Builtins.h"
#include "compiler/frontend/Lexer.h"
#include "compiler/lsp/Analysis.h"
#include "compiler/lsp/Definitions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/LSP/Transport.h"

#include <map>

using namespace llvm;
using namespace llvm::lsp;

namespace tile::lsp {
namespace {

/// `sum(x, axis=None, keepdims=None)`
std::string signatureOf(const frontend::Builtin &builtin) {
  SmallVector<std::string> parameters;
  for (StringRef parameter : split(builtin.parameters, ' ')) {
    std::string prefix = parameter.consume_front("...") ? "*" : "";
    std::string suffix = parameter.consume_back("?") ? "=None" : "";
    parameters.push_back(prefix.append(parameter).append(suffix));
  }
  return "def " + builtin.name.str() + "(" + join(parameters, ", ") + ")";
}

class Server {
public:
  Server(MessageHandler &messages, FrontendOptions given, StringRef version)
      : options(std::move(given)), version(version),
        publish(messages.outgoingNotification<PublishDiagnosticsParams>(
            "textDocument/publishDiagnostics")) {
    options.readImport = [this](StringRef path) -> FileOrError {
      for (const auto &[uri, document] : documents)
        if (identifyFile(uri.file()) == identifyFile(path))
          return MemoryBuffer::getMemBufferCopy(document.text, path);
      return readImportedFile(path);
    };
    messages.method("initialize", this, &Server::initialize);
    messages.method("shutdown", this, &Server::shutDown);
    messages.method("textDocument/hover", this, &Server::hover);
    messages.method("textDocument/definition", this, &Server::define);
    messages.notification("textDocument/didOpen", this, &Server::open);
    messages.notification("textDocument/didChange", this, &Server::change);
    messages.notification("textDocument/didClose", this, &Server::close);
    messages.notification("textDocument/didSave", this, &Server::checkAll);
    messages.notification("workspace/didChangeWatchedFiles", this, &Server::checkAll);
  }

  bool isShutDown = false;

private:
  struct Document {
    std::string text;
    int64_t version = 0;
    std::unique_ptr<Analysis> analysis;
  };

  void initialize(const NoParams &, Callback<json::Value> reply) {
    json::Object sync{{"openClose", true},
                      {"change", static_cast<int>(TextDocumentSyncKind::Full)},
                      {"save", true}};
    reply(json::Object{{"serverInfo", json::Object{{"name", "tile-lsp"}, {"version", version}}},
                       {"capabilities", json::Object{{"textDocumentSync", std::move(sync)},
                                                     {"hoverProvider", true},
                                                     {"definitionProvider", true}}}});
  }

  void shutDown(const NoParams &, Callback<std::nullptr_t> reply) {
    isShutDown = true;
    reply(nullptr);
  }

  void open(const DidOpenTextDocumentParams &opened) {
    update(opened.textDocument.uri, opened.textDocument.text, opened.textDocument.version);
  }

  void change(const DidChangeTextDocumentParams &changed) {
    auto document = documents.find(changed.textDocument.uri);
    if (document == documents.end())
      return;
    std::string text = document->second.text;
    if (succeeded(TextDocumentContentChangeEvent::applyTo(changed.contentChanges, text)))
      update(document->first, text, changed.textDocument.version);
  }

  void close(const DidCloseTextDocumentParams &closed) {
    auto document = documents.extract(closed.textDocument.uri);
    if (!document)
      return;
    publish({document.key(), document.mapped().version});
    checkDependents(document.key());
  }

  void update(const URIForFile &uri, StringRef text, int64_t number) {
    text.consume_front(frontend::byteOrderMark);
    documents[uri] = {text.str(), number, nullptr};
    checkDependents(uri);
  }

  void checkDependents(const URIForFile &changed) {
    for (auto &[uri, document] : documents)
      if (!document.analysis || document.analysis->dependsOn(changed.file()))
        check(uri, document);
  }

  /// A file that is not open may have changed.
  void checkAll(const NoParams &) {
    for (auto &[uri, document] : documents)
      check(uri, document);
  }

  void check(const URIForFile &uri, Document &document) {
    document.analysis = std::make_unique<Analysis>(uri.file(), options);
    PublishDiagnosticsParams found(uri, document.version);
    found.diagnostics = document.analysis->diagnostics();
    publish(found);
  }

  Word wordAt(const TextDocumentPositionParams &place) const {
    auto document = documents.find(place.textDocument.uri);
    return Word::at(document == documents.end() ? StringRef() : document->second.text,
                    place.position);
  }

  void define(const TextDocumentPositionParams &place, Callback<std::vector<Location>> reply) {
    std::vector<Location> found;
    if (auto definition = findDefinition(place.textDocument.uri.file(), wordAt(place), options))
      if (std::optional<URIForFile> uri = uriOf(definition->path))
        found.emplace_back(*uri, definition->range);
    reply(std::move(found));
  }

  void hover(const TextDocumentPositionParams &place, Callback<std::optional<Hover>> reply) {
    StringRef path = place.textDocument.uri.file();
    Word word = wordAt(place);
    // A helper has the types that the open files' calls give it.
    SetVector<StringRef> meanings;
    for (auto &[uri, document] : documents)
      meanings.insert_range(document.analysis->meaningsOf(path, word));

    std::optional<Definition> definition = findDefinition(path, word, options);
    const frontend::Builtin *builtin = frontend::findBuiltin(word.text);
    std::string signature = definition ? definition->signature : "";
    if (builtin && !definition && !meanings.empty())
      signature = signatureOf(*builtin);
    if (word.text.empty() || (signature.empty() && meanings.empty()))
      return reply(std::nullopt);

    std::string text = "```python\n" + signature + (signature.empty() ? "" : "\n");
    for (StringRef line : meanings)
      text.append(line).append("\n");
    text += "```";
    if (definition && !definition->doc.empty())
      text += "\n" + frontend::cleanDocstring(definition->doc);
    Hover result(word.range);
    result.contents.value = asUtf8(text);
    reply(std::move(result));
  }

  FrontendOptions options;
  StringRef version;
  OutgoingNotification<PublishDiagnosticsParams> publish;
  std::map<URIForFile, Document> documents;
};

} // namespace

LogicalResult serve(FrontendOptions options, StringRef version) {
  JSONTransport transport(stdin, outs());
  MessageHandler messages(transport);
  Server server(messages, std::move(options), version);
  if (Error error = transport.run(messages)) {
    Logger::error("the connection failed: {0}", toString(std::move(error)));
    return failure();
  }
  return success(server.isShutDown);
}

} // namespace tile::lsp
