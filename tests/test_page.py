"""The Check and API pages in a real browser, behind a proxy that can delay or fail."""

import json
from contextlib import contextmanager

import pytest
from helpers import is_dark, on_a_phone, requested_urls, serving, votes, wait_for
from moderating import Page, lines_of

import annobert

KEY, RUDE = "a-key", "You are a clueless idiot."


class Check(Page):
    def send(self, text):
        self["text"].clear()
        self["text"].send_keys(text)
        self["check"].click()

    def ask(self, text):
        self.send(text)
        return self.says("answers")

    def settle(self):
        wait_for(lambda: self["result"].get_attribute("aria-busy") == "false", seconds=60)


@pytest.fixture(scope="module")
def server(two_questions, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    flags = ["--queue=4", "--attribute=TOXICITY=rudeness", f"--feedback={folder / 'f.jsonl'}"]
    with serving(two_questions, folder / "log", *flags, key=KEY) as (address, _):
        yield address, folder / "f.jsonl"


@pytest.fixture
def file(server):
    server[1].write_text("")
    return server[1]


@pytest.fixture
def page(browser, proxy):
    with Check(browser, proxy.address, KEY) as opened:
        opened.says("who")
        yield opened


@contextmanager
def answering(browser, proxy, facts, answers):
    """The page as it shows these answers, which no quickly trained model can be relied on for."""
    with Check(browser, proxy.address, KEY) as page:
        page.says("who")
        script = """const [question, answer] = arguments;
            const model = { questions: [question], served_as: {} };
            const { showAnswers } = await import("./static/answers.js");
            showAnswers(model, [], { answers: [[answer]], words: {} });
            document.getElementById("result").hidden = false;"""
        page.run(f"return (async () => {{ {script} }})()", facts, answers)
        yield page


def test_the_key_works_at_the_first_click_and_it_and_the_name_outlast_a_reload(browser, proxy):
    requested_urls(browser)
    with Check(browser, proxy.address, "wrong") as page:
        page.says("key-problem", "missing or wrong")
        page["key"].send_keys(KEY)
        page["enter"].click()
        page.says("who")
        page.ask(RUDE)
        page["moderator"].send_keys("ana")
        browser.refresh()
        page.ask(RUDE)
        assert page["moderator"].get_attribute("value") == "ana"
        assert not any(KEY in url for url in requested_urls(browser))
        page["sign-out"].click()
        wait_for(lambda: page.run("return document.activeElement.id") == "key", seconds=60)


def test_on_a_phone_two_groups_have_bars_side_by_side(browser, page):
    with on_a_phone(browser, dark=True):
        page.ask(RUDE)
        sides = page.all(".question:first-child .bar")
        names = [one.find_element("class name", "name").text for one in sides]
        assert names == ["Everyone", "easy (group)", "touchy (group)"]
        assert len({one.rect["y"] for one in sides}) == 1 and page.fits() and is_dark(browser)
        track, fill = (sides[0].find_element("class name", one).rect for one in ("track", "fill"))
        value = float(sides[0].find_element("class name", "value").text[:-1]) / 100
        assert fill["width"] / track["width"] == pytest.approx(value, abs=0.02)
        assert len(page.all(".threshold")) == 6 and page["words"].text == RUDE


def test_a_score_just_under_its_threshold_and_numbered_classes_read_plainly(browser, proxy):
    question = {"name": "label", "classes": ["0", "1"], "positive": "1"}
    answer = {"label": "0", "probabilities": {"0": 0.402, "1": 0.598}, "threshold": 0.6}
    with answering(browser, proxy, question, answer) as page:
        (bar,) = page.all(".bar")
        assert bar.text.split("\n")[:2] == ["Class 1", "59.8%"]
        assert bar.get_attribute("title") == "Under its threshold of 60.0%"


def test_a_label_that_is_not_the_likeliest_class_is_explained(browser, proxy):
    shares = {"-1": 0.2, "0": 0.1, "1": 0.7}
    question = {"name": "label", "classes": list(shares), "positive": None}
    answer = {"label": "-1", "probabilities": shares, "threshold": None, "rating": 0.5}
    with answering(browser, proxy, question, answer) as page:
        assert "“-1” although “1” is likelier: the model gives rarer" in page["answers"].text


def test_the_marked_words_of_a_long_comment_are_in_view(page):
    page.run("arguments[0].value = arguments[1]", page["text"], "Thanks, that works.\n" * 90 + RUDE)
    page["check"].click()
    page.says("answers")
    strongest = max(
        page.all("#words mark"), key=lambda one: abs(float(one.get_attribute("title").split()[0]))
    )
    assert page.run("return arguments[0].scrollTop", page["passage"]) > 0
    assert page.shows_whole(strongest, page["passage"]) and strongest.text in page["mattered"].text


def test_choosing_a_question_or_a_person_keeps_the_place_the_focus_and_the_question(browser, page):
    with on_a_phone(browser):
        page.ask(RUDE)
        (other,) = page.all("#answers button[aria-pressed=false]")
        name, person = other.get_attribute("value"), page.all("#who button")[-1]
        for chosen in (other, person):
            page.run("arguments[0].focus(); scrollTo(0, 200)", chosen)
            said = chosen.text
            page.press("\n")
            page.settle()
            assert (
                browser.switch_to.active_element.text == said and page.run("return scrollY") > 150
            )
            assert name in page["words-title"].text
        assert said in page["answers"].text


def test_a_slow_reply_hides_the_last_verdict_and_a_late_one_is_dropped(page, proxy):
    page.ask(RUDE)
    slow = proxy.hold("slow")
    page.send("A slow <b>idiot</b>.")
    assert page.says("status") == "Checking…" and not page["result"].is_displayed()
    page.ask("Thanks, <b>friend</b>.")
    slow.set()
    wait_for(lambda: any("slow" in body for body in proxy.answered))
    page.browser.execute_async_script("setTimeout(arguments[0], 300)")
    assert page["words"].text == "Thanks, <b>friend</b>."


def test_a_failure_a_refusal_or_a_timeout_is_said_in_words(page, proxy, file):
    page.ask(RUDE)
    page.run("arguments[0].value = 'a'.repeat(201)", page["moderator"])
    page.all("#choices .keep")[0].click()
    page.says("sent", "The field 'annotator' should have at most 200 characters.")
    proxy.failing.add("Another")
    page.send("Another.")
    assert "failed (502)" in page.says("problem") and not page["result"].is_displayed()
    page.send("Сегодня хорошая погода")
    page.says("problem", "no label, since it seems to be in Russian")
    page.send(" ")
    page.says("problem", "comment first")
    never = proxy.hold("never")
    page.run(
        "const wait = AbortSignal.timeout; AbortSignal.timeout = () => wait.call(AbortSignal, 1500)"
    )
    page.send("It never comes.")
    page.says("problem", "did not answer")
    never.set()


def test_keep_is_a_decision_stored_once_that_shows_and_can_be_taken_back(page, file):
    page.ask(RUDE)
    page["moderator"].send_keys("ana")
    keep, remove, _, yes = page.all("#choices button")
    page.double_click(keep)
    page.says("sent", "Stored")
    (stored,) = lines_of(file)
    assert (stored["question"], stored["label"], stored["annotator"]) == ("", "keep", "ana")
    assert [one.get_attribute("aria-pressed") for one in (keep, remove)] == ["true", "false"]
    remove.click()
    yes.click()
    wait_for(lambda: page["sent"].text.count("Stored") == 2, seconds=60)
    assert len(annobert.read(file).questions) == 2
    page.all("#sent button")[0].click()
    wait_for(lambda: page["sent"].text.count("Taken back") == 2, seconds=60)
    assert annobert.read(file).votes["label"].tolist() == ["remove"]


def test_a_decision_that_fails_after_the_next_comment_is_typed_is_kept(page, proxy, file):
    page.ask(RUDE)
    slow = proxy.hold("/feedback")
    proxy.lost.add("/feedback")
    page.all("#choices .remove")[0].click()
    page.ask("The next one.")
    slow.set()
    assert RUDE in page.says("sent", "Not stored. The server failed (502).")
    proxy.lost.clear()
    page.all("#sent button")[0].click()
    page.says("sent", "Stored")
    assert [one["text"] for one in lines_of(file)] == [RUDE]


def test_every_example_on_the_api_page_works_and_none_is_stored(browser, proxy, file):
    requested_urls(browser)
    with Page(browser, f"{proxy.address}docs") as page:
        assert "suggestscore" in page.says("routes", "/feedback")
        for at, route in enumerate(page.all("details")):
            page.run("arguments[0].open = true", route)
            route.find_element("tag name", "button").click()
            if at == 0:
                page.sign_in(KEY)
            reply = wait_for(lambda own=route: own.find_element("tag name", "pre").text, seconds=60)
            assert "Status 200" in route.text
            assert "/metrics" in route.text or reply.count("\n") >= len(json.loads(reply))
        assert all(url.startswith(proxy.address) for url in requested_urls(browser))
    assert file.read_text() == ""


def test_a_scale_with_context_and_hundreds_of_annotators(browser, train, tmp_path):
    rows = [(f"text {n}", str(3 * n + k), str(n % 5 - 3)) for n in range(100) for k in range(3)]
    table = votes(*rows).assign(context=lambda own: "before " + own["text"], split="train")
    model = train(annobert.read(table, annotator="annotator"), out=tmp_path / "m")
    with serving(tmp_path / "m", tmp_path / "log") as (address, _), Check(browser, address) as page:
        assert "more" in page.says("more") and page["context"].is_displayed()
        offered = [int(one.text) for one in page.all("#who button")]
        assert offered == sorted(offered) and len(offered) == 12
        page["search"].send_keys(model.annotators[-1])
        page.all("#who button")[0].click()
        assert "Expected rating" in page.ask("text 3") and not page["correct"].is_displayed()
        names = [one.text for one in page.all(".bar .name")]
    assert names == [f"Class {number}" for number in range(-3, 2)] * 2
