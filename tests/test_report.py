"""The report, in a real browser."""

import math
import re
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from helpers import crowd, is_dark, on_a_phone, requested_urls, votes, wait_for
from scipy.stats import spearmanr
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

import annobert
from annobert.data.coded import Coded
from annobert.demo import sample_votes, two_question_votes
from annobert.reporting import charts
from annobert.reporting.text_lists import dispute

MARKUP = "</script><img src=x onerror=alert(1)>"


def open_report(browser, path):
    """The number of marks in each chart, once all are drawn with no error and no request."""
    browser.get("about:blank")
    for log in ("browser", "performance"):
        browser.get_log(log)
    browser.get(path.as_uri())
    script = """return Object.fromEntries([...document.querySelectorAll('.chart')].map(
        (chart) => [chart.id, chart.querySelectorAll('.point, .js-line, .hm image').length]))"""
    drawn = (
        "return [...document.querySelectorAll('.chart')].every((one) => one.querySelector('svg'))"
    )
    wait_for(lambda: browser.execute_script(drawn), seconds=30)
    browser.execute_async_script("setTimeout(arguments[0], 100)")
    assert requested_urls(browser) == [path.as_uri()]
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
    return browser.execute_script(script)


def test_the_charts_are_drawn_and_the_threshold_moves(browser, sample, jury, tmp_path):
    annobert.report(sample, tmp_path / "r.html", model=jury)
    marks = open_report(browser, tmp_path / "r.html")
    assert len(marks) == 6 and all(marks.values()) and marks["chart-map"] == 7
    said, slider = (browser.find_element("id", name) for name in ("at-threshold", "threshold"))
    caught = annobert.evaluate(jury, sample, baselines=False)["confusion"][1][1]
    assert said.text.startswith(f"At {jury.threshold:.2f}: {caught} caught")
    slider.send_keys(Keys.HOME)
    assert said.text.startswith("At 0.01") and "Recall is 100%" in said.text
    line = "return document.getElementById('chart-threshold').layout.shapes[0].x0"
    assert browser.execute_script(line) == 0.01
    page = browser.find_element("tag name", "body").text
    assert "may not have read the texts.\n'flips_a_coin'" in page
    assert "The groups' sizes are 2 and 2" in page and "False alarms:" in page
    browser.get("about:blank")
    browser.back()
    said, slider = (browser.find_element("id", name) for name in ("at-threshold", "threshold"))
    wait_for(lambda: said.text, seconds=30)
    curve = "return JSON.parse(document.getElementById('payload').textContent)[0].curve.thresholds"
    shown = f"{browser.execute_script(curve)[int(slider.get_attribute('value'))]:.2f}"
    assert said.text.startswith(f"At {shown}") and slider.get_attribute("aria-valuetext") == shown


def test_markup_stays_text_and_hidden_until_clicked(browser, tmp_path):
    table = crowd(0, items=40, people=4, accuracy=0.5)[0]
    annobert.report(table.map(lambda cell: cell + MARKUP), tmp_path / "r.html")
    open_report(browser, tmp_path / "r.html")
    assert browser.find_elements("tag name", "img") == []
    summary, text = browser.find_elements("css selector", "#disputed details > *")[:2]
    assert not text.is_displayed()
    summary.click()
    assert text.text.startswith("t") and MARKUP in text.text


def test_a_report_for_sharing_names_nothing(jury, sample, tmp_path):
    files = tuple(replace(file, name="secret_file.csv") for file in sample.files)
    annobert.report(replace(sample, files=files), tmp_path / "r.html", model=jury, anonymous=True)
    page = (tmp_path / "r.html").read_text("utf-8").partition("</script>")[0]
    # A number could be taken for a real id, and these groups are too small to show.
    assert len(set(re.findall(r"Annotator [A-Z]{3}\b", page))) == 7
    assert not re.search(r"Annotator \d|Group [A-Z\d]", page)
    starts = sample_votes()["text"].str.extract(r"([A-Za-z ]{15})", expand=False).dropna()
    for secret in {*sample.annotators, *starts, "touchy", "secret_file", "damn", "bloody"}:
        assert secret not in page


@pytest.mark.parametrize(
    "table",
    [
        votes(("t", "a", "x")),
        votes(("t", "a", "x"), ("t", "b", "x"), ("u", "a", "x")),
        votes(*((f"text {n}", "ab"[n % 2], "xyz"[n % 3]) for n in range(30))),
    ],
    ids=["one vote", "one label", "no overlap"],
)
def test_thin_data_still_gets_a_report(browser, table, tmp_path):
    annobert.report(table, tmp_path / "r.html")
    open_report(browser, tmp_path / "r.html")
    assert "nan" not in browser.find_element("tag name", "body").text.lower().split()


def report_of(browser, table, tmp_path, **options):
    annobert.report(table, tmp_path / "r.html", **options)
    open_report(browser, tmp_path / "r.html")
    return lambda name: browser.find_element("id", name).get_attribute("textContent")


def chart(browser, name):
    return browser.execute_script(
        f"const {{data, layout}} = document.getElementById('chart-{name}'); return {{data, layout}}"
    )


def test_on_a_scale_nobody_is_called_lenient_and_the_widest_split_comes_first(browser, tmp_path):
    random = np.random.default_rng(0)
    rows = [
        (f"word{n % 9} thing{n % 7} {n}", who, int(random.integers(-1, 1)) - 2 * (who == "harsh"))
        for n in range(99)
        for who in ("a", "b", "c", "harsh")
    ]
    rows += [("near", f"p{at}", one) for at, one in enumerate([-3, -3, -2, -2, -1, -1])]
    rows += [("far", f"p{at}", one) for at, one in enumerate([1, 1, 1, -3, -3, -3])]
    text_of = report_of(browser, votes(*rows).assign(context="what came before"), tmp_path)
    assert "enien" not in text_of("audit") and "Rates higher" in text_of("audit")
    first = browser.find_element("css selector", "#disputed tbody tr").get_attribute("textContent")
    assert "what came beforefar" in first and first.index("“-3”") < first.index("“1”")
    leaning = {
        name: x
        for trace in chart(browser, "audit")["data"]
        for name, x in zip(trace["text"], trace["x"], strict=True)
    }
    topics = chart(browser, "topics")
    on_topics = topics["data"][0]["z"][topics["layout"]["yaxis"]["ticktext"].index("harsh")]
    assert leaning["harsh"] < 0 and max(filter(None, on_topics)) < 0


def test_an_even_split_is_more_disputed_than_two_to_one():
    rows = [("lopsided", who, label) for who, label in zip("abc", "xxy", strict=True)]
    scores = dispute(Coded(annobert.read(votes(*rows, ("even", "a", "x"), ("even", "b", "y")))))
    assert scores[1] > scores[0] > 0


def test_the_map_is_true_or_left_out(browser, sample, tmp_path):
    report_of(browser, sample, tmp_path)
    places = {
        name: (x, y)
        for trace in chart(browser, "map")["data"]
        for name, x, y in zip(trace["text"], trace["x"], trace["y"], strict=True)
    }
    pairs = annobert.check(sample)["pairs"]
    distances = [math.dist(*map(places.get, pair["annotators"])) for pair in pairs]
    assert spearmanr(distances, [pair["kappa"] for pair in pairs]).statistic < -0.5
    strangers = votes(
        *((f"t{n}", f"p{(n + k) % 60}", str(n % 2)) for n in range(120) for k in range(2))
    )
    assert "There is no map" in report_of(browser, strangers, tmp_path, overwrite=True)("map")


def test_swapped_labels_are_called_that_and_cost_nobody_else(browser, tmp_path):
    table = crowd(0, people=4)[0]
    table.loc[table["annotator"] == "honest0", "label"] = table["label"].map(
        {"c0": "c1", "c1": "c0"}
    )
    findings = report_of(browser, table, tmp_path)("findings")
    assert "1 of 4 annotators voted against the others" in findings and "no fault" not in findings


def test_all_doubtful_gold_is_listed_whole_from_any_split(browser, tmp_path):
    rows = [
        (f"{'long ' * 500}end{n}", who, "xy"[n % 2], "xy"[(n + (n < 19)) % 2])
        for n in range(60)
        for who in "ab"
    ]
    text_of = report_of(
        browser, pd.DataFrame(rows, columns=["text", "annotator", "label", "gold"]), tmp_path
    )
    assert "19 gold labels may be wrong" in text_of("findings") and "Showing 15 of 19" in text_of(
        "gold"
    )
    browser.find_element("css selector", "#gold .listing > button").click()
    assert all(f"end{n}" in text_of("gold") for n in range(19))


def test_out_of_fold_answers_find_wrong_gold_among_the_training_items(browser, tmp_path):
    rows = [
        (f"{('lovely thanks', 'stupid idiot')[n % 2]} {n}", "a", ("fine", "rude")[n % 2])
        for n in range(400)
    ]
    table = votes(*rows, ("stupid idiot indeed", "a", "fine")).assign(split="train")
    assert "stupid idiot indeed" in report_of(
        browser, table, tmp_path, model=annobert.train(table, model="tfidf", folds=4)
    )("gold")


@pytest.mark.parametrize("classes", [("abuse", "fine", "spam"), ("1", "2", "3")])
def test_a_model_of_three_classes_or_a_scale_has_no_slider(classes, browser, tmp_path):
    words = ("stupid idiot", "lovely thanks", "cheap pills")
    table = votes(*((f"{words[n % 3]} {n}", "a", classes[n % 3]) for n in range(150)))
    model = annobert.train(table, model="tfidf", folds=1)
    report_of(browser, table, tmp_path, model=model)
    assert boxes(browser, "#chart-calibration .point") and not boxes(browser, "#threshold")
    cells = browser.find_elements("css selector", ".confusion th[scope=row] ~ td")
    shown = np.reshape([int(one.get_attribute("textContent")) for one in cells], (3, 3))
    assert shown.tolist() == annobert.evaluate(model, table, baselines=False)["confusion"]


def test_many_annotators_on_a_phone(browser, tmp_path):
    table, truth = crowd(0, items=60, people=150)
    coin = votes(*((f"t{n}", "coin", f"c{n * 7 // 3 % 2}") for n in range(len(truth))))
    with on_a_phone(browser, dark=True):
        text_of = report_of(browser, pd.concat([table, coin]), tmp_path)
        assert browser.execute_script(
            "return document.documentElement.scrollWidth"
        ) == 390 and is_dark(browser)
        assert browser.find_element("id", "audit").size["height"] < 2000
        layout = chart(browser, "audit")["layout"]
        assert layout["dragmode"] is False and layout["xaxis"]["fixedrange"]
        assert (
            browser.find_element("css selector", "#audit thead th").value_of_css_property(
                "position"
            )
            == "sticky"
        )
        browser.find_element("css selector", "#audit input").send_keys("honest14")
        assert "Showing 11 of 11" in text_of("audit")
        for _ in range(2):
            browser.execute_script("document.querySelector('#audit th button').click()")
        assert browser.find_element("css selector", "#audit tbody td").text == "honest149"


def test_pointing_at_a_careless_dot_names_it_and_not_one_under_it():
    points, kinds = np.array([[0, 0], [0.001, 0.001], [1, 1]]), ["careless", "fine", "fine"]
    colours, names = {"fine": "", "careless": ""}, ["coin", "under", "far"]
    drawn = charts.people(points, names, kinds, colours, np.ones(3), ({}, {}), "careless")
    assert [list(one["text"]) for one in drawn["data"] if "hoverinfo" in one] == [["under"]]


def boxes(browser, selector):
    script = """return [...document.querySelectorAll(arguments[0])].map(
        (one) => one.getBoundingClientRect())"""
    return browser.execute_script(script, selector)


def test_on_a_phone_names_keep_apart_and_findings_stay_on_the_screen(browser, tmp_path):
    table, own_view = crowd(0, people=10)[0], crowd(1, people=2)[0]
    table = pd.concat([table, own_view.assign(annotator=own_view["annotator"] + " dissents")])
    table["gender"] = np.where(table["annotator"] < "honest4", "Woman", "Rather not say at all")
    report_of(browser, table, tmp_path)
    with on_a_phone(browser):
        wait_for(lambda: boxes(browser, "#chart-map svg")[0]["width"] < 390, seconds=30)
        for name in ("map", "audit"):
            tags = wait_for(lambda: boxes(browser, f"#chart-{name} .annotation-text"), seconds=30)  # noqa: B023
            assert len(tags) >= 10
            for one, other in [
                *combinations(tags, 2),
                *product(tags, boxes(browser, f"#chart-{name} .point")),
            ]:
                assert any(
                    min(one[end], other[end]) <= max(one[start], other[start])
                    for start, end in (("left", "right"), ("top", "bottom"))
                )
        cells = boxes(browser, "#groups td, #audit td")
        assert len(cells) > 60 and max(cell["right"] for cell in cells) <= 390


def test_a_search_finds_the_users_own_values_and_the_nearest_first(browser, tmp_path):
    table = crowd(0, items=60, people=20, accuracy=0.6)[0]
    # The audit lists the busiest first, so this one would come after its namesakes.
    report_of(browser, table.drop(table.index[table["annotator"] == "honest1"][:30]), tmp_path)
    browser.find_element("css selector", "#audit input").send_keys("Honest1")
    found = [one.text for one in browser.find_elements("css selector", "#audit td:first-child")]
    assert found[0] == "honest1" and len(found) == 11
    more = browser.find_element("css selector", "#disputed .listing > button")
    more.send_keys(Keys.ENTER)
    rows = browser.find_elements("css selector", "#disputed tbody tr")
    assert not more.is_displayed() and browser.switch_to.active_element == rows[15]
    for section in ("#disputed", "#audit"):
        search = browser.find_element("css selector", f"{section} input")
        search.clear()
        search.send_keys("text")
        assert browser.find_elements("css selector", f"{section} tbody tr") == []


def test_one_question_shows_at_a_time_and_its_charts_wait_until_they_are_near(browser, tmp_path):
    annobert.report(two_question_votes(), tmp_path / "r.html")
    browser.get((tmp_path / "r.html").as_uri())

    def in_view():
        articles = [one.is_displayed() for one in browser.find_elements("tag name", "article")]
        return articles, chooser.first_selected_option.text

    chooser = Select(browser.find_element("id", "chooser"))
    assert in_view() == ([True, False], "rudeness") and not boxes(browser, "#chart-topics svg")
    browser.find_element("link text", "Topics").click()
    wait_for(lambda: boxes(browser, "#chart-topics svg"), seconds=30)
    assert 0 <= boxes(browser, "#chooser")[0]["top"] < 50 and not boxes(browser, "#question-1 svg")
    chooser.select_by_visible_text("sarcasm")
    wait_for(lambda: boxes(browser, "#chart-topics-1 svg"), seconds=30)
    assert in_view() == ([False, True], "sarcasm") and browser.current_url.endswith("#topics-1")
    browser.refresh()
    chooser = Select(browser.find_element("id", "chooser"))
    assert in_view() == ([False, True], "sarcasm")
    browser.execute_script("dispatchEvent(new Event('beforeprint'))")
    assert boxes(browser, "#chart-audit-1 svg") and not boxes(browser, "#question-0 svg")
    browser.back()
    wait_for(lambda: browser.find_element("id", "question-0").is_displayed(), seconds=30)
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []


def test_with_a_very_rare_class_the_ticks_differ_and_there_is_no_map(browser, tmp_path):
    rows = [(f"t{n}", who, str(int(n == at))) for n in range(700) for at, who in enumerate("abcd")]
    text_of = report_of(browser, votes(*rows), tmp_path)
    for axis in "xy":
        ticks = [one.text for one in browser.find_elements("css selector", f".{axis}tick")]
        assert len(set(ticks)) == len(ticks) > 2
    assert max(float(tick.rstrip("%")) for tick in ticks) <= 100
    assert not browser.find_elements("css selector", "#map, #agreement, #topics")
    assert "All but 4 of the 2,800 votes" in text_of("findings")
    assert "agree little" not in text_of("findings") and "Follows" not in text_of("audit")
