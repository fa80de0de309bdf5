"""The server's pages in a real browser, behind a proxy at a sub-path that can delay or fail."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import pytest
import requests
from helpers import is_dark, on_a_phone, on_loopback, requested_urls, serving, votes, wait_for

import annobert

KEY, RUDE = "a-key", "You are a clueless idiot."


@contextmanager
def proxied(address):
    """`held` has an event to wait for, by a word in the request. `failing` makes every call a
    502.
    """
    state = SimpleNamespace(held={}, failing=False, answered=[])

    class Proxy(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if not self.path.startswith("/under/here/") or state.failing:
                return self.send_error(502)
            for word, event in state.held.items():
                if word.encode() in body:
                    event.wait(60)
            reply = requests.request(
                self.command,
                address + self.path.removeprefix("/under/here"),
                data=body,
                headers=dict(self.headers),
            )
            with suppress(OSError):
                self.send_response(reply.status_code)
                for name, value in reply.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.content)
            return state.answered.append(body.decode())

        do_POST = do_GET

    with on_loopback(Proxy) as own:
        state.address = f"{own}/under/here/"
        yield state


class Page:
    def __init__(self, browser, address):
        self.browser = browser
        browser.get(address)

    def __getitem__(self, name):
        return self.browser.find_element("id", name)

    def send(self, text):
        self["text"].clear()
        self["text"].send_keys(text)
        self["check"].click()

    def says(self, name):
        return wait_for(lambda: self[name].text, seconds=60)

    def ask(self, text):
        self.send(text)
        return self.says("answers")


@pytest.fixture(scope="module")
def server(export_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    flags = ["--queue=4", f"--feedback={folder / 'f.jsonl'}"]
    with serving(export_folder, folder / "log", *flags, key=KEY) as (address, _):
        yield address, folder / "f.jsonl"


@pytest.fixture
def proxy(server):
    with proxied(server[0]) as state:
        yield state


@pytest.fixture
def page(browser, proxy):
    opened = Page(browser, proxy.address)
    assert "needs its API key" in opened.says("key-problem")
    opened["key"].send_keys(KEY)
    return opened


def test_on_a_phone_the_first_check_shows_groups_thresholds_and_words(browser, page):
    with on_a_phone(browser, dark=True):
        requested_urls(browser)
        table = page.ask(RUDE)
        assert all(words in table for words in ("Everyone", "touchy (group)", "flags from"))
        assert sum(url.endswith("explain") for url in requested_urls(browser)) == 1
        assert (
            "share of those asked" in page["meaning"].text
            and "thresholds of their own" in page["meaning"].text
        )
        assert page["words"].text == RUDE and browser.find_elements("css selector", "mark.towards")
        assert browser.execute_script(
            "return document.documentElement.scrollWidth"
        ) == 390 and is_dark(browser)
        cells = browser.find_elements("tag name", "td")
        assert {one.value_of_css_property("white-space") for one in cells} == {"nowrap"}


def test_a_slow_reply_hides_the_last_verdict_and_a_late_one_is_dropped(page, proxy):
    page.ask(RUDE)
    proxy.held["slow"] = threading.Event()
    page.send("A slow <b>idiot</b>.")
    assert page.says("status") == "Checking…" and not page["result"].is_displayed()
    page.ask("Thanks, <b>friend</b>.")
    proxy.held["slow"].set()
    wait_for(lambda: any("slow" in body for body in proxy.answered))
    page.browser.execute_async_script("setTimeout(arguments[0], 300)")
    assert page["words"].text == "Thanks, <b>friend</b>."


def test_a_failure_or_a_timeout_is_said_in_words(page, proxy):
    page.ask(RUDE)
    proxy.failing = True
    page.send("Another.")
    assert "failed (502)" in page.says("problem") and not page["result"].is_displayed()
    page.send(" ")
    assert "comment first" in page.says("problem")
    proxy.failing, proxy.held["never"] = False, threading.Event()
    page.browser.execute_script(
        "const wait = AbortSignal.timeout; AbortSignal.timeout = () => wait.call(AbortSignal, 2000)"
    )
    page.send("It never comes.")
    assert "did not answer" in page.says("problem")
    proxy.held["never"].set()


def test_a_correction_is_stored(page, server):
    page.ask(RUDE)
    page["moderator"].send_keys("ana")
    page.browser.find_element("css selector", "#labels button").click()
    wait_for(lambda: "Stored as" in page["stored"].text, seconds=60)
    stored = json.loads(server[1].read_text())
    assert (stored["text"], stored["annotator"], stored["label"]) == (RUDE, "ana", "fine")


def test_the_api_page_needs_no_network_and_works_under_a_sub_path(browser, proxy):
    requested_urls(browser)
    docs = Page(browser, f"{proxy.address}docs")
    assert "POST /predict" in docs.says("routes")
    docs["key"].send_keys(KEY)
    browser.find_element("css selector", "section button").click()
    wait_for(lambda: "probabilities" in browser.find_element("tag name", "pre").text, seconds=60)
    assert all(url.startswith(proxy.address) for url in requested_urls(browser))


def test_a_scale_with_context_and_hundreds_of_annotators(browser, train, tmp_path):
    rows = [(f"text {n}", str(3 * n + k), str(n % 5 - 3)) for n in range(100) for k in range(3)]
    model = train(votes(*rows).assign(context="earlier", split="train"))
    annobert.export(model, tmp_path / "m")
    with serving(tmp_path / "m", tmp_path / "log") as (address, _):
        page = Page(browser, address)
        assert "more" in page.says("more") and page["context"].is_displayed()
        offered = [int(one.text) for one in browser.find_elements("css selector", "#who button")]
        assert offered == sorted(offered) and len(offered) == 12
        page["search"].send_keys(model.annotators[-1])
        browser.find_element("css selector", "#who button").click()
        table = page.ask("text 3")
    assert "expected rating" in table and table.index("-3:") < table.index("-1:") < table.index(
        "\n1:"
    )


def test_a_model_without_views_says_so(browser, saved, tmp_path):
    with serving(saved("tfidf")[0], tmp_path / "log") as (address, _):
        page = Page(browser, address)
        assert "Everyone" not in page.ask(RUDE) and not page["who-row"].is_displayed()
        assert "alike for everyone" in page["meaning"].text and not page["correct"].is_displayed()
