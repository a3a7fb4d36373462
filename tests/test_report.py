def test_the_report(finished, page):
    page.goto((finished / "out/report.html").as_uri())
    text = page.inner_text("main")
    for expected in (
        "Of 60 images, 48 carry your 9 labels",
        "images whose labels the methods never saw",
        "broken.jpg",
        "features",
    ):
        assert expected in text
    assert page.eval_on_selector_all(".card img", "all => all.map(i => i.naturalWidth)") == [288] * 12
    assert "streaks of" in page.inner_text("table[id^=rules-]")

    page.fill("[data-filter=label-table]", "GRA")
    assert sorted(page.locator("#label-table tbody th:visible").all_inner_texts()) == ["grass", "gravel"]
    page.click(".why summary")
    assert "data:image/jpeg" in page.eval_on_selector(
        ".why .tile", "t => getComputedStyle(t).backgroundImage"
    )
    page.click("text=rule book")
    assert page.locator("#book details").count() == 9


def test_the_report_fits_a_phone(finished, page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((finished / "out/report.html").as_uri())
    page.click(".why summary")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
