"""The report in Firefox. Playwright needs a patched build of it, so these tests speak WebDriver BiDi themselves."""

import base64
import json
import re
import subprocess

import pytest
from engines import program
from pages import assert_form_agrees
from support import random_table
from test_pictures import fitted
from test_report import hard_rows
from websockets.sync.client import connect


class Tab:
    """A tab of a running Firefox. ``log`` has what its pages wrote to the console, errors included."""

    def __init__(self, socket):
        self._socket, self.log = socket, []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **parameters):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv(timeout=120)))["type"] == "event":
            self.log.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def evaluate(self, script, *arguments):
        """The value of an expression, or of a function of the arguments."""
        call = f"({script})(...{json.dumps(arguments)})" if arguments else script
        target = {"context": self.context}
        reply = self.send("script.evaluate", expression=f"JSON.stringify({call})", target=target, awaitPromise=False)
        assert reply["type"] == "success", reply
        return json.loads(reply["result"].get("value", "null"))


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    command = [program("firefox"), "--headless", "--offline", "--remote-debugging-port", "0"]
    command += ["--profile", tmp_path_factory.mktemp("profile")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as firefox:
        try:
            address = next(line.split()[-1] for line in firefox.stderr if "WebDriver BiDi listening" in line)
            with connect(f"{address}/session", proxy=None, max_size=None) as socket:
                yield Tab(socket)
        finally:
            firefox.terminate()


@pytest.fixture
def estimator(page, tmp_path):
    """A tree whose report is open. Afterwards, the page must have had no error."""
    tree = fitted(
        random_table(0, 400, n_classes=2, unknown=0.1), "cart", cp=None, min_samples_split=4, min_samples_leaf=2
    )
    tree.report(tmp_path / "r.html")
    page.send("browsingContext.navigate", context=page.context, url=(tmp_path / "r.html").as_uri(), wait="complete")
    yield tree
    assert page.log == []


def test_the_tree_is_drawn_and_the_form_agrees_with_predict(page, estimator):
    page.evaluate("document.getElementById('open-all').click()")
    assert page.evaluate("document.querySelectorAll('#nodes .leaf').length") == estimator.get_n_leaves()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert_form_agrees(page, estimator, hard_rows(estimator, 30))


def test_printing_gives_every_rule_under_repeated_headings(page, estimator, tmp_path):
    (tmp_path / "r.pdf").write_bytes(base64.b64decode(page.send("browsingContext.print", context=page.context)["data"]))
    text = subprocess.check_output([program("pdftotext"), "-layout", tmp_path / "r.pdf", "-"], text=True)
    assert "Part 1 of" in text
    rules = text[re.search(r"^\f?Rules$", text, re.M).start() : re.search(r"^\f?Results$", text, re.M).start()]
    numbers = re.findall(r"^\f? *(\d+) +[(a-z\d-].* [<>=≤≥≠in]", rules, re.M)
    assert list(map(int, numbers)) == estimator.rules()["number"].tolist()
    pages = [one for one in rules.split("\f") if " and " in one]
    assert len(pages) > 1
    assert all("support" in one for one in pages)
