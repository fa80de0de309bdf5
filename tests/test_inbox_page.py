"""The inbox and its overview in a real browser."""

import time
from contextlib import nullcontext
from dataclasses import replace

import pytest
from helpers import is_dark, on_a_phone, requested_urls, serving, wait_for
from moderating import Caller, Page, keep, make_keys, opened, scored

import annobert
from annobert.core.model import predictor_of
from annobert.core.served_names import with_served_names
from annobert.demo import sample_votes
from annobert.server import keys
from annobert.server.inbox.flags import DISTRESS, Score


class Queue(Page):
    def wait(self, state="ready"):
        wait_for(lambda: self["page"].get_attribute("data-state") == state, seconds=60)

    def post(self):
        self.wait()
        return self["text"].text

    def decide(self, typed):
        """It gives the text that was decided on."""
        text = self.post()
        self.press(typed)
        self.wait()
        return text


def votes_in(file, columns="text, question, label"):
    with opened(file) as inbox:
        return [tuple(row) for row in inbox.execute(f"SELECT {columns} FROM votes")]


@pytest.fixture(scope="module")
def server(two_questions, tmp_path_factory):
    folder = tmp_path_factory.mktemp("queue")
    live, file, own = (
        folder / "live",
        folder / "inbox.db",
        predictor_of(annobert.load(two_questions)),
    )
    manifest = with_served_names(own.manifest, {"TOXICITY": "rudeness"})
    annobert.Model(replace(own, manifest=manifest)).save(live)
    flags = ["--watch", "--sample-share=1", "--second-opinions=1"]
    with serving(live, folder / "log", f"--inbox={file}", *flags) as (address, _):
        yield address, file, live


@pytest.fixture
def file(server):
    with opened(server[1]) as inbox:
        for table in ("posts", "texts", "traffic"):
            inbox.execute(f"DELETE FROM {table}")
        inbox.execute("UPDATE moderators SET turns = 0")
    return server[1]


@pytest.fixture
def open_on(browser, proxy, file):
    """Opens a moderator's queue of these posts, which are in order from the worst."""

    def with_posts(*posts, path="inbox"):
        own = [scored(one, question="rudeness") if isinstance(one, str) else one for one in posts]
        with opened(file) as inbox:
            keep(inbox, [one._replace(time=time.time()) for one in own], sample_share=1)
        return Queue(browser, proxy.address + path, make_keys(file, "ana")["ana"])

    return with_posts


def test_on_a_dark_phone_markup_stays_text_and_only_a_web_link_is_one(
    browser, open_on, file, proxy
):
    markup = "<img src=x onerror=document.title=1><b>idiot</b> " + "w" * 200
    first = scored(
        markup, question="<i>rude</i>", context=markup, link="javascript:document.title=1"
    )
    requested_urls(browser)
    with (
        open_on(first, scored("second", link="https://forum.example/t/2"), "third") as page,
        on_a_phone(browser, dark=True),
    ):
        assert page.post() == markup == page["context"].text and not page["link"].is_displayed()
        assert not page.all("#post :is(img, b, i)") and page.fits() and is_dark(browser)
        assert all(page.shows_whole(one) for one in page.all("#actions button"))
        with pytest.raises(Exception, match="TrustedHTML"):
            page.run("document.body.innerHTML = '<b></b>'")
        page["remove"].click()
        assert page.post() == "second" and page["link"].get_attribute("href").endswith("/t/2")
        with opened(file) as inbox:  # The page does not rely on the server's own check.
            assert inbox.execute("SELECT link FROM texts").fetchone()[0] is None
            inbox.execute("UPDATE texts SET link = 'javascript:1' WHERE text = 'third'")
        page["keep"].click()
        assert page.post() == "third" and not page["link"].is_displayed()
        browser.get(f"{proxy.address}overview")
        assert "<i>rude</i>" in page.says("flags") and page.fits() and not page.all("i")
    assert all(url.startswith(proxy.address) for url in requested_urls(browser))


def test_by_keyboard_alone_with_blur_skip_and_care(browser, open_on, file):
    distress = scored("sad")._replace(scores=[Score("self_harm", 0.9, 0.5, True, DISTRESS)])
    with open_on("first", "second", distress) as page:
        page.wait()
        page.press("b")
        assert "blur" in page["words"].value_of_css_property("filter")
        page.press("v")
        assert (
            page["words"].value_of_css_property("filter") == "none" and page.decide("s") == "first"
        )
        assert "blur" in page["words"].value_of_css_property("filter")
        page.press("b")
        assert page.decide("c") == "second" and "You skipped 1 post" in page["empty"].text

        def tab_to(words):
            for _ in range(20):
                page.press("\t")
                if browser.switch_to.active_element.text.startswith(words):
                    return page.press("\n")
            pytest.fail(f"{words} cannot be reached.")

        tab_to("Show what I skipped")
        assert page.decide("2r") == "first"
        tab_to("Care")
        page.says("kind", "May need support")
        assert "Remove" not in page["actions"].text and not page["reasons"].is_displayed()
        assert page.decide("r") == page.decide("h") != page.decide("h")
        page.says("empty", "All clear")
    assert votes_in(file) == [("first", "", "remove"), ("first", "sarcasm", "yes")]


def test_every_queue_leaves_room_for_its_post_on_any_screen(browser, file, proxy):
    now, layout = time.time(), "const own = arguments[0].getBoundingClientRect(); return own"
    distress = [Score("self_harm", 0.9, 0.5, True, DISTRESS)]
    posts = [scored("main", time=now), scored("care", time=now)._replace(scores=distress)]
    posts.append(scored("unread", time=now, caution="In French.")._replace(scores=[]))
    with opened(file) as inbox:
        keep(inbox, posts)
    with Queue(browser, f"{proxy.address}inbox", make_keys(file, "lead")["lead"]) as page:
        for post in posts:
            page.wait()
            page.run(f"location.hash = '{post.text}'")
            page.says("text", post.text)
            assert page.run("return innerWidth") > 760
            for screen in (nullcontext(), on_a_phone(browser)):
                with screen:
                    words, last = (page.run(layout, page[one]) for one in ("words", "reasons-row"))
                    assert words["width"] > 300
                    assert not last["height"] or last["top"] >= words["bottom"]
                    tabs = page.run(layout, page.all("#queues a")[-1])
                    assert tabs["right"] <= page.run("return innerWidth") and tabs["width"]


def test_slow_failed_and_repeated_requests_decide_each_post_once(browser, open_on, file, proxy):
    with open_on("first", "second", "third") as page:
        page.wait()
        slow = proxy.hold("/decide")
        page.press("rrk")
        assert page.says("status") == "Saving…" and page["text"].text == "first"
        slow.set()
        assert page.post() == "second"
        proxy.lost.add("/decide")
        page.double_click(page["keep"])
        page.says("problem", "“Keep” may not have been saved. The server failed (502).")
        page.press("r")
        proxy.lost.clear()
        proxy.failing.add("/next")
        page.press("\n")
        page.says("problem", "The next post did not load.")
        page.press("r")
        proxy.failing.clear()
        page.press("\n")
        assert page.post() == "third"
        assert votes_in(file, "text, label")[:2] == [("first", "remove"), ("second", "keep")]
        with opened(file) as inbox:
            assert inbox.execute("SELECT count(*) FROM decisions").fetchone()[0] == 2
            keys.revoke(inbox, "ana")
        page.press("r")
        page.says("key-problem", "revoked")
        assert not page["text"].is_displayed()


def test_two_moderators_teach_the_served_model(browser, server, file, cli, tmp_path):
    """The team forbids swearing, which the served model mostly lets pass."""
    address, _, live = server
    kinds = {f"{text} Well.": kind for text, kind in sample_votes()[["text", "kind"]].to_numpy()}
    kinds = dict([one for one in kinds.items() if one[1] != "sarcastic"][::2])
    own, bot = make_keys(file, "ana", "ben", "lead"), Caller(address, "")

    def send(texts):
        bot("predict", texts=texts)
        wait_for(lambda: Caller(address, own["lead"])("inbox/overview")["waiting"]["main"])

    send(
        [
            next(text for text, kind in kinds.items() if kind == wanted)
            for wanted in ("insulting", "swearing")
        ]
    )
    with Queue(browser, f"{address}/inbox", own["ana"]) as ana:
        insult = ana.post()
        with Queue(browser, f"{address}/inbox", own["ben"]) as ben:
            swearing = ben.post()
            assert (kinds[insult], kinds[swearing]) == ("insulting", "swearing")
            ana.decide("k")
            ana.decide("u")
            assert ana.decide("1r") == insult and votes_in(file, "label") == [
                ("remove",),
                ("rude",),
            ]
            assert ben.decide("k") == swearing and ben.post() == insult
            assert "ana" not in ben["page"].text and not ben["verdicts"].text
            ben.decide("r")
        ana.run("location.reload()")
        ana.says("text", swearing)
        ana.decide("r")
    with Queue(browser, f"{address}/inbox#disputed", own["lead"]) as lead:
        assert lead.says("verdicts") == "ben chose to keep\nana chose to remove"
        assert lead.decide("r") == swearing

    send([text for text in kinds if text not in (insult, swearing)])
    for moderator in (Caller(address, own[name]) for name in ("ana", "ben")):
        while post := moderator.next():
            moderator.decide(post, "keep" if kinds[post["text"]] == "plain" else "remove")
    with Page(browser, f"{address}/overview", own["lead"]) as page:
        assert f"differed on 1 of the {len(kinds)} posts" in page.says("differ")

    def flagged_by_toxicity(kind):
        texts = [text for text, its in kinds.items() if its == kind]
        question = bot("model")["served_as"]["TOXICITY"]
        answers = bot("predict", texts=texts, question=question, do_not_store=True)["predictions"]
        return sum(one["label"] in ("rude", "remove") for one in answers) / len(texts)

    new, quickly = tmp_path / "new", ["--learning-rate=1e-3", "--epochs=4", "--folds=1"]
    cli("train", file, "--start", live, "--serve-as=TOXICITY=decision", "--out", new, *quickly)
    # One text has a vote on rudeness, which must not stop the gate.
    assert (
        "'rudeness' has no held-out"
        in cli("evaluate", new, file, "--against", live, "--fail-if-worse").err
    )
    assert flagged_by_toxicity("swearing") < 0.5
    cli("export", new, "--out", live, "--overwrite")
    wait_for(lambda: bot("model")["version"] == 2, seconds=60)
    assert flagged_by_toxicity("swearing") > 0.75 and flagged_by_toxicity("plain") < 0.2
    send(["Damn, a post for the new model."])
    assert Caller(address, own["ana"]).next()["scores"][0]["question"] == "decision"
