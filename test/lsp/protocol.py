# RUN: rm -rf %t && mkdir -p "%t/a földer/library" && cd "%t/a földer" && %python %s
"""tile-lsp, driven as an editor drives it."""

import json
import subprocess
import unittest
from pathlib import Path
from urllib.parse import unquote

MAIN = """from norms import scaled as times, EPS
ROWS = 32

@export
@variant(K <= 256, DT=f16)
@variant(K <= 64, DT=bf16)
def normalise(x: DT[N, K], y: Out[f32[N, K]]):
    for n in grid(tiles(N, ROWS)):
        rows = x[n, :]
        rows = times(rows, EPS)
        print("😀é", rows); total = sum(rows, axis=1)
        y[n, :] = rows
"""
NORMS = '''from constants import EPS

def scaled(tile, gain=2):
    """Multiplies, in f32."""
    return f32(tile) * gain
'''


def uri(name):
    return Path(name).absolute().as_uri()


def position(text, marked):
    """Where the `|` of `marked` falls in `text`."""
    before = text[: text.index(marked.replace("|", "")) + marked.index("|")].split("\n")
    return {"line": len(before) - 1, "character": len(before[-1].encode("utf-16-le")) // 2}


class Editor:
    def __init__(self):
        pipe = subprocess.PIPE
        self.server = subprocess.Popen(["tile-lsp", "-I", "library"], stdin=pipe, stdout=pipe)
        self.texts, self.published, self.count = {}, {}, 0
        self.capabilities = self.request("initialize", capabilities={})["result"]["capabilities"]
        self.send(method="initialized", params={})

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def request(self, method, **params):
        self.count += 1
        self.send(id=self.count, method=method, params=params)
        while True:
            length = int(self.server.stdout.readline().split(b":")[1])
            self.server.stdout.readline()
            message = json.loads(self.server.stdout.read(length))
            if message.get("id") == self.count:
                return message
            self.published[unquote(message["params"]["uri"])] = message["params"]["diagnostics"]

    def notify(self, event, name, document=None, **params):
        params["textDocument"] = {"uri": uri(name), **(document or {})}
        self.send(method=f"textDocument/{event}", params=params)

    def type(self, name, text):
        if name in self.texts:
            self.notify("didChange", name, {"version": 2}, contentChanges=[{"text": text}])
        else:
            self.notify("didOpen", name, {"languageId": "tile", "version": 1, "text": text})
        self.texts[name] = text

    def errors(self, name):
        # The answer to any request comes after all that earlier changes publish.
        assert self.request("no/such/method")["error"]["code"] == -32601
        return self.published[unquote(uri(name))]

    def ask(self, question, name, marked):
        place = {"textDocument": {"uri": uri(name)}, "position": position(self.texts[name], marked)}
        return self.request(f"textDocument/{question}", **place)["result"]

    def leave(self):
        self.request("shutdown")
        self.send(method="exit")
        self.server.communicate()
        return self.server.returncode


class ProtocolTest(unittest.TestCase):
    def setUp(self):
        Path("norms.tile").write_text(NORMS)
        Path("library/constants.tile").write_text("\nEPS = 0.5\n")
        self.editor = Editor()
        self.editor.type("main.tile", MAIN)

    def tearDown(self):
        self.assertEqual(self.editor.leave(), 0)

    def assert_error(self, name, marked, message):
        (error,) = self.editor.errors(name)
        self.assertIn(message, error["message"])
        self.assertEqual(error["range"]["start"], position(self.editor.texts[name], marked))
        return error

    def hover(self, marked, name="main.tile"):
        return self.editor.ask("hover", name, marked)["contents"]["value"]

    def test_errors_come_and_go_with_the_text(self):
        self.assertEqual(self.editor.capabilities["textDocumentSync"]["change"], 1)
        self.assertEqual(self.editor.errors("main.tile"), [])
        wrong = MAIN.replace("sum(rows", "sum(rowss").replace("\n", "\r\n")
        self.editor.type("main.tile", wrong)
        error = self.assert_error("main.tile", "|rowss", "did you mean 'rows'?")
        self.assertEqual((error["severity"], error["range"]["end"]), (1, position(wrong, "rowss|")))
        self.editor.type("main.tile", MAIN.replace("x[n, :]", "x[n, :"))
        self.assert_error("main.tile", "x|[n, :", "never closed")
        self.editor.type("main.tile", MAIN.replace("normalise", "double"))
        self.assert_error("main.tile", "|double", "cannot name a function")
        self.editor.type("main.tile", MAIN)
        self.assertEqual(self.editor.errors("main.tile"), [])

    def test_survives_each_keystroke(self):
        for length in range(0, len(MAIN), 3):
            self.editor.type("main.tile", MAIN[:length] + "§")
            self.editor.ask("hover", "main.tile", "|§")
            self.editor.type("main.tile", MAIN[:length])
            self.assertLessEqual(len(self.editor.errors("main.tile")), 1)

    def test_an_unsaved_import_counts_and_its_errors_show_at_the_call_or_the_import(self):
        self.editor.type("norms.tile", NORMS.replace("* gain", "* gian"))
        error = self.assert_error("main.tile", "|times(rows", "'gian' is not defined")
        cause = error["relatedInformation"][0]["location"]
        self.assertEqual(unquote(cause["uri"]), unquote(uri("norms.tile")))
        self.assertEqual(cause["range"]["start"], position(NORMS, "* |gain"))
        self.assert_error("norms.tile", "|gian", "did you mean 'gain'?")
        self.editor.type("norms.tile", NORMS + "def")
        self.assert_error("main.tile", "|norms", "expected a name")
        self.editor.notify("didClose", "norms.tile")
        self.assertEqual(self.editor.errors("main.tile") + self.editor.errors("norms.tile"), [])
        Path("norms.tile").unlink()
        self.editor.send(method="workspace/didChangeWatchedFiles", params={"changes": []})
        self.assert_error("main.tile", "|norms", "cannot find 'norms.tile'")

    def test_hover_gives_types_and_axes_for_each_variant(self):
        loaded = self.hover("ro|ws = x")
        self.assertIn("rows: f16[n, K]  # n <= 32, K <= 256", loaded)
        self.assertIn("rows: bf16[n, K]  # n <= 32, K <= 64", loaded)
        self.assertIn("total: f32[n]", self.hover("; |total"))
        self.assertIn("n: tile index  # n <= 32", self.hover("for n| in"))
        self.assertIn("y: f32[N, K]  # a writable tensor", self.hover("|y: Out"))
        self.assertIn("ROWS = 32", self.hover("N, |ROWS"))
        self.assertIn("def sum(x, axis=None, keepdims=None)", self.hover("= s|um("))
        self.assertRegex(self.hover("|times(rows"), r"(?s)scaled\(tile, gain=2\).*f32\[n, K\].*Mul")
        self.assertIsNone(self.editor.ask("hover", "main.tile", "|for n"))
        self.editor.type("norms.tile", NORMS)
        self.assertIn("tile: bf16[n, K]", self.hover("f32(|tile)", "norms.tile"))
        self.assertIn("f32(tile) * gain: f32[n, K]", self.hover("|* gain", "norms.tile"))

    def test_definitions_in_this_file_and_through_imports(self):
        texts = {"main.tile": MAIN, "norms.tile": NORMS, "library/constants.tile": "\nEPS = 0.5\n"}
        for use, name, definition in [
            ("times(|rows", "main.tile", "|rows = x"),
            ("sum(ro|ws", "main.tile", "|rows = times"),
            ("y[|n, :]", "main.tile", "for |n"),
            ("= |x[n", "main.tile", "|x: DT"),
            ("tiles(|N", "main.tile", "DT[|N"),
            ("|DT[N", "main.tile", "|DT=f16"),
            ("N, ROWS|", "main.tile", "|ROWS = 32"),
            ("|times(rows", "norms.tile", "|scaled"),
            ("import |scaled", "norms.tile", "|scaled"),
            ("from no|rms", "norms.tile", "|from"),
            ("rows, |EPS", "library/constants.tile", "|EPS"),
        ]:
            (found,) = self.editor.ask("definition", "main.tile", use)
            self.assertEqual(unquote(found["uri"]), unquote(uri(name)), use)
            self.assertEqual(found["range"]["start"], position(texts[name], definition), use)
        self.assertEqual(self.editor.ask("definition", "main.tile", "|sum("), [])


unittest.main()
