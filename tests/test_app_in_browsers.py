"""The app's screens, in Chromium and in Firefox."""

import shutil
import time

import numpy as np
import pandas as pd
import pytest
from apps import FOREIGN, MARKUP, ODD_FILES, App, tags_in, truth, wait_for
from helpers import COARSE, read_rows, tagloom
from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver import ActionChains, Keys

from tagloom.inputs.content import content_id
from tagloom.keywords.fields import FLAT
from tagloom.keywords.xmp import Packet

PROGRAMS = {"chromium": ("chromium", "chromedriver"), "firefox": ("firefox-esr", "geckodriver")}


@pytest.fixture(scope="module", params=PROGRAMS)
def driver(request):
    browser, server = map(shutil.which, PROGRAMS[request.param])
    if not (browser and server):
        pytest.skip(f"needs {' and '.join(PROGRAMS[request.param])} on PATH")
    if request.param == "firefox":
        kind, options, service = (
            webdriver.Firefox,
            webdriver.FirefoxOptions(),
            webdriver.FirefoxService(server),
        )
    else:
        kind, options, service = webdriver.Chrome, webdriver.ChromeOptions(), webdriver.ChromeService(server)
        for flag in ("--no-sandbox", "--disable-component-update", "--disable-dev-shm-usage"):
            options.add_argument(flag)
    options.add_argument("--headless")
    options.binary_location = browser
    with kind(options, service) as running:
        yield running


class Tab:
    """Every look at the page waits for it, since pages change by themselves."""

    def __init__(self, driver, app):
        self.driver, self.app = driver, app
        driver.set_window_size(1400, 1000)

    def open(self, page=""):
        self.driver.get(self.app.address + page)

    def run(self, script, *arguments):
        return self.driver.execute_script(f"return {script}", *arguments)

    def all(self, selector, value="e.textContent"):
        script = f"[[...document.querySelectorAll(arguments[0])].map(e => {value})]"
        return self.until(lambda: self.run(script, selector))[0]  # Firefox gives None as a page goes

    def until(self, condition):
        def holds():
            try:
                return condition()
            except WebDriverException:  # the page was being replaced
                return False

        return wait_for(holds, 60)

    def sees(self, text):
        self.until(
            lambda: text in (self.run("document.readyState == 'complete' && document.body.innerText") or "")
        )

    def click(self, selector, number=0):
        def clicked():
            found = self.driver.find_elements("xpath" if selector[0] == "/" else "css selector", selector)[
                number:
            ]
            if found:
                self.run("arguments[0].scrollIntoView({block: 'center'})", found[0])
                found[0].click()
            return found

        self.until(clicked)

    def choose(self, text):
        self.click(f"//*[self::a or self::button][starts-with(normalize-space(), '{text}')]")

    def press(self, *keys):
        for key in keys:
            chain = ActionChains(self.driver)
            shifted = len(key) == 1 and key.isupper()
            (
                chain.key_down(Keys.SHIFT).send_keys(key).key_up(Keys.SHIFT)
                if shifted
                else chain.send_keys(key)
            ).perform()

    def looks(self):
        """Take the time without which the app holds an answer to all for a slip."""
        time.sleep(1)

    def paths(self):
        return self.all(".tile", "e.title")

    def shows_answers(self, answers):
        self.until(lambda: self.all("[data-answer]", "e.dataset.answer")[: len(answers)] == answers)
        self.until(lambda: not self.all(".saving"))

    def moves_on_from(self, paths):
        self.until(lambda: self.run("document.readyState") == "complete" and self.paths() not in ([], paths))


@pytest.fixture
def tab(driver, app):
    yield Tab(driver, app)
    driver.get("about:blank")


def test_browsing_shows_every_tag_and_back_works(tab):
    tab.open()
    tab.choose("A to Z")
    tab.until(
        lambda: tab.all(".card b") == [MARKUP, "astronaut", "bricks", "cat", "coffee", "ground", FOREIGN]
    )
    tab.click(".card[aria-label=ground] a")
    tab.moves_on_from([])
    pages = [tab.paths()]
    while tab.all("[rel=next]"):
        tab.press("m")
        tab.moves_on_from(pages[-1])
        pages.append(tab.paths())
    new = [path for path, label in tags_in(tab.app.out, "predicted") if label == "ground"]
    assert sorted(path for page in pages for path in page) == sorted(new)
    tab.driver.back()
    tab.until(lambda: tab.paths() == pages[-2])
    tab.click(".tile .picture")
    tab.sees("Why ground?")
    assert tab.all(".reasons img")
    assert len(tab.paths()) == 12
    tab.choose("See more")
    tab.sees("Like this photo")
    tab.press("/", "cat not ground", Keys.ENTER)
    tab.sees("cat not ground")
    assert tab.paths() == list(tab.app.tiles("search", q="cat not ground")) != []


def test_answers_do_not_push_photos_past_the_next_page(tab):
    tab.open("label?name=ground&show=new")
    first = tab.paths()
    tab.press(Keys.RIGHT, "y", "y", "y")
    tab.shows_answers(["yes"] * 3)
    tab.press("m")
    tab.moves_on_from(first)
    assert "start=57" in tab.driver.current_url


def test_pictures_of_any_format_load(tab, library):
    for name in ODD_FILES:
        tab.open(f"photo?image={content_id(library / 'images' / name)}")
        tab.until(lambda: tab.all("#large", "e.naturalWidth") == [288])
        assert tab.all("h1") == [name.rpartition("/")[2]]


def test_teaching_by_keyboard_alone(tab, library):
    rockets = truth(library, "rocket")
    tab.open("photos")
    tab.press(Keys.RIGHT)
    for path in tab.paths()[:20]:
        tab.press(*["p"] * (path in rockets), Keys.RIGHT)
    while not tab.run("document.activeElement.matches('#picked input')"):
        tab.press(Keys.TAB)
    tab.press("rocket", Keys.ENTER)
    tab.sees("Which show rocket?")
    for _ in range(3):
        asked = tab.paths()
        tab.press(*("y" if path in rockets else Keys.RIGHT for path in asked))
        tab.looks()
        tab.press("N")
        tab.moves_on_from(asked)
        assert set(asked).isdisjoint(tab.paths())
    tab.driver.back()
    tab.shows_answers(["yes" if path in rockets else "no" for path in asked])

    tab.app.settle()
    tab.open("label?name=rocket&show=new")
    new = set(tab.paths())
    tagloom("update", "--in", tab.app.out)
    assert new == {path for path, label in tags_in(tab.app.out, "predicted") if label == "rocket"}
    assert len(new & rockets) >= 20


def test_clicks_undo_reloads_and_two_tabs(tab):
    tab.open("teach?name=cat")
    address, first = tab.driver.current_url, tab.driver.current_window_handle
    for number in (0, 1, 1):
        tab.click(".tile .picture", number)
    tab.shows_answers(["yes", "no", ""])

    tab.driver.switch_to.new_window("tab")
    tab.driver.get(address)
    tab.shows_answers(["yes", "no", ""])
    tab.click(".tile [data-say=yes]", 2)
    tab.shows_answers(["yes", "no", "yes", ""])
    tab.driver.close()
    tab.driver.switch_to.window(first)
    tab.shows_answers(["yes", "no", "yes", ""])

    tab.driver.refresh()
    tab.sees("3 answers")
    tab.press("z")
    tab.shows_answers(["yes", "yes", "yes", ""])
    tab.press(Keys.LEFT, "u")
    tab.shows_answers(["yes", "yes", "", ""])
    tab.sees("2 answers")


def test_quick_undoing_skips_no_answer(tab):
    tab.open("teach?name=cat")
    tab.press("n" * 8)
    tab.shows_answers(["no"] * 8)
    tab.press("z" * 7)
    tab.shows_answers(["no", *[""] * 11])


def test_no_photo_is_answered_unseen(tab):
    tab.open("teach?name=cat")
    first = tab.paths()
    # The second half of a double click comes when no time has passed.
    tab.run(
        "performance.now = () => 0, document.querySelector('[data-rest=no]').click(), delete performance.now"
    )
    tab.looks()
    tab.shows_answers([""] * 12)
    tab.choose("No to the rest")
    tab.moves_on_from(first)
    tab.press("z")
    tab.until(lambda: tab.paths() == first)
    tab.shows_answers([""] * 12)

    tab.open("label?name=ground&show=new")
    tab.looks()
    tab.press("Y")
    tab.until(lambda: tab.run("scrollY"))
    tab.shows_answers([""] * 60)


def test_an_answer_that_was_not_stored_is_not_shown(tab):
    tab.open("teach?name=cat")
    tab.app.kill()
    tab.press("y")
    tab.sees("Not done")
    tab.shows_answers([""] * 12)


def test_a_spot_check_and_a_wrong_label_of_ones_own(tab):
    tab.open("label?name=ground")
    tab.choose("Spot-check")
    tab.click(".asking .picture", 3)
    tab.looks()
    tab.choose("The rest are right")
    tab.shows_answers(["yes"] * 3 + ["no"] + ["yes"] * 16)
    tab.sees("spot checks right")

    slip = read_rows(tab.app.out / "suspects.csv")[0]
    tab.open()
    tab.choose("Labels that look wrong")
    tab.click(f".tile[title='{slip['image']}'] [data-say=no]")
    tab.sees("Saved")
    assert list(tab.app.tiles("label", name="bricks", show="rejected")) == [slip["image"]]
    tab.click(f".tile[title='{slip['image']}'] .picture")
    tab.click(".add input")
    tab.press("holiday", Keys.ENTER)
    tab.until(lambda: "holiday" in tab.all(".tags [data-answer=yes] a"))
    tab.sees("holiday")  # keys do nothing until the page has loaded
    tab.press("z")
    tab.until(lambda: tab.app.get("label", name="holiday").status_code == 404)
    assert list(tab.app.tiles("label", name="bricks", show="rejected")) == [slip["image"]]


def test_from_a_cold_start_to_keywords_and_back(driver, library, tmp_path):
    (images := tmp_path / "images").mkdir()
    for file in sorted(library.glob("images/collage-*"))[:100]:
        shutil.copy(file, images)
    before = {file: file.read_bytes() for file in images.iterdir()}
    with App(
        tmp_path / "out", images, "--labels", library / "labels.csv", "--set=methods=embedding", COARSE
    ) as app:
        (tab := Tab(driver, app)).open()
        tab.sees("7 labels")
        app.settle()
        tab.open("label?name=cat&show=new")
        rejected, kept = tab.paths()[:2]
        tab.press(Keys.RIGHT, "n")
        tab.shows_answers(["no"])
        tab.choose("Keywords")
        tab.choose("Preview writing")
        tab.sees("Would add keywords")
        assert f"{kept}.xmp" in tab.all("td")
        assert set(images.iterdir()) == before.keys()

        tab.click("[name=embed]")
        tab.sees("Preview again")
        assert tab.all("[data-post=apply]", "e.checkVisibility()") == [False]
        tab.driver.refresh()
        tab.choose("Write them")
        tab.sees("Added keywords")
        with_cat = {
            file.stem for file in images.glob("*.xmp") if "cat" in Packet(file.read_bytes()).values(FLAT)
        }
        assert kept in with_cat
        assert rejected not in with_cat
        tab.choose("Preview undoing")
        tab.choose("Remove them")
        tab.sees("Removed our keywords")
        driver.get("about:blank")
    assert {file: file.read_bytes() for file in images.iterdir()} == before


def test_every_screen_fits_a_phone_and_keeps_text_as_text(tab, library):
    image = content_id(library / "images" / min(truth(library, MARKUP) & truth(library, FOREIGN)))
    screens = ["", "photos", "suspects", "keywords", "search", "label?name=none", f"photo?image={image}"]
    screens += [
        f"{page}={name.replace('&', '%26')}"
        for page in ("label?name", "teach?name", "check?name", "search?q")
        for name in (MARKUP, FOREIGN)
    ]
    # A browser's window cannot be as narrow as a phone, but a pop-up can.
    tab.open()
    first = tab.driver.current_window_handle
    tab.run("void open('about:blank', 'phone', 'width=360,height=700')")
    tab.driver.switch_to.window(tab.until(lambda: set(tab.driver.window_handles) - {first}).pop())
    try:
        for screen in screens:
            tab.open(screen)
            assert tab.run("document.documentElement.scrollWidth <= innerWidth && innerWidth") in range(
                300, 501
            ), screen
            assert not tab.all("[onerror]"), screen
            assert all(
                url.startswith(tab.app.address) for url in tab.all("[src], [href]", "e.src || e.href")
            ), screen
    finally:
        tab.driver.close()
        tab.driver.switch_to.window(first)


def test_a_concept_is_renamed_and_a_rule_struck(driver, finished, tmp_path):
    with App(shutil.copytree(finished / "out", tmp_path / "out")) as app:
        tab = Tab(driver, app)
        tab.open("rules?name=cat")
        tab.click(".crop")
        tab.until(lambda: tab.all("dialog[open] img", "e.naturalWidth")[:1] == [288])
        tab.click("dialog img")
        tab.click("summary")
        tab.click("[name=new]")
        tab.press(MARKUP, Keys.ENTER)
        tab.sees(f"is now “{MARKUP}”")

        tab.open("rules?name=coffee")
        rule = tab.all(".rule > p > button", "e.value")[0]
        tab.choose("Strike rule")
        tab.sees(rule)
        app.settle()
        tab.until(lambda: not tab.all(".rule.struck"))
        rules = pd.read_parquet(app.out / "concept-rules/rules.parquet")
        assert MARKUP in np.concatenate(rules[rules.label == "cat"].terms.tolist())
        assert rule not in {f"{own.label} ← {' + '.join(own.terms)}" for own in rules.itertuples()}

        tab.click("[data-post=restore]")
        tab.until(lambda: rule in tab.all(".rule > p > button", "e.value"))
        driver.get("about:blank")
