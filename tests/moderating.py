"""Moderators as tests play them: on an inbox's file, through its routes, and in a browser."""

import json
import random
import threading
import uuid
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import requests
from helpers import on_loopback, wait_for

from annobert.server import keys
from annobert.server.inbox import keeping
from annobert.server.inbox.database import Database
from annobert.server.inbox.flags import HARM, Score
from annobert.server.inbox.keeping import InboxSettings, Scored


@contextmanager
def opened(file):
    with closing(Database(file, create=True)) as database, database.writing() as inbox:
        yield inbox


def make_keys(file, *names):
    """Whoever is called "lead" is one."""
    with opened(file) as inbox:
        return {
            name: keys.new_key(inbox, name, is_lead=name == "lead", replace=True) for name in names
        }


def scored(text, value=0.9, time=0, question="toxicity", **more):
    return Scored(text, time, [Score(question, value, 0.5, value >= 0.5, HARM)], **more)


def keep(inbox, posts, luck=None, **settings):
    own = InboxSettings(path=None, **{"second_opinions": 0} | settings)
    return keeping.keep(inbox, posts, own, luck or random.Random(0))


class Caller:
    def __init__(self, address, key):
        self.address, self.headers = address, {"Authorization": f"Bearer {key}"}

    def send(self, path, **body):
        method = "POST" if body else "GET"
        return requests.request(
            method, f"{self.address}/{path}", json=body or None, headers=self.headers, timeout=120
        )

    def __call__(self, path, **body):
        reply = self.send(path, **body)
        assert reply.ok, reply.text
        return reply.json()

    def next(self, queue="main"):
        return self("inbox/next", queue=queue)["post"]

    def decide(self, post, action, queue="main", **more):
        body = {"id": uuid.uuid4().hex, "post": post["number"], "action": action, "queue": queue}
        return self("inbox/decide", **body | more)["id"]


@contextmanager
def proxied(address):
    """A proxy at a sub-path. A rule applies to each request with its word in the path or body.

    `held` has an event to wait for. `failing` requests get a 502, and so do `lost` ones, but only
    after the server has answered them.
    """
    state = SimpleNamespace(held={}, failing=set(), lost=set(), answered=[])

    class Proxy(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            whole = f"{self.path} {body.decode()}"
            if not self.path.startswith("/under/here/") or any(w in whole for w in state.failing):
                return self.send_error(502)
            for word, event in list(state.held.items()):
                if word in whole:
                    event.wait(60)
            url = address + self.path.removeprefix("/under/here")
            reply = requests.request(self.command, url, data=body, headers=dict(self.headers))
            state.answered.append(whole)
            if any(word in whole for word in state.lost):
                return self.send_error(502)
            with suppress(OSError):
                self.send_response(reply.status_code)
                for name, value in reply.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.content)
            return None

        do_POST = do_GET

    with on_loopback(Proxy) as own:
        state.address = f"{own}/under/here/"
        state.hold = lambda word: state.held.setdefault(word, threading.Event())
        yield state


class Page:
    """It has a tab of its own, as each moderator has."""

    def __init__(self, browser, address, key=None):
        self.browser = browser
        browser.switch_to.new_window("tab")
        self.tab = browser.current_window_handle
        browser.get(address)
        if key:
            self.sign_in(key)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.run("localStorage.clear()")
        self.browser.close()
        self.browser.switch_to.window(self.browser.window_handles[0])

    def _in_front(self):
        if self.browser.current_window_handle != self.tab:
            self.browser.switch_to.window(self.tab)
        return self.browser

    def __getitem__(self, name):
        return self._in_front().find_element("id", name)

    def all(self, selector):
        return self._in_front().find_elements("css selector", selector)

    def run(self, script, *arguments):
        return self._in_front().execute_script(script, *arguments)

    def press(self, typed):
        from selenium.webdriver import ActionChains

        ActionChains(self._in_front()).send_keys(typed).perform()

    def double_click(self, element):
        from selenium.webdriver import ActionChains

        ActionChains(self._in_front(), duration=0).double_click(element).perform()

    def sign_in(self, key):
        wait_for(self["key"].is_displayed, seconds=60)
        self.press(f"{key}\n")

    def says(self, name, words=""):
        return wait_for(lambda: words in (text := self[name].text) and text, seconds=60)

    def fits(self, width=390):
        return self.run("return document.documentElement.scrollWidth") == width

    def shows_whole(self, element, box=None):
        script = """const [own, box] = [...arguments].map((one) => one?.getBoundingClientRect());
            return own.top >= (box?.top ?? 0) && own.bottom <= (box?.bottom ?? innerHeight)"""
        return self.run(script, element, box)


def lines_of(file):
    return [json.loads(line) for line in file.read_text().splitlines()]
