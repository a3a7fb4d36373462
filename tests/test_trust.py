import pytest

from tagloom.report.trust import Tag, draw, judge


def known(right, wrong=0, score=0.95, unit=None, answered=False):
    return [
        Tag(f"k{score}-{n}", unit or f"k{score}-{n}", score, n < right, answered)
        for n in range(right + wrong)
    ]


def new(count, score=0.95, right=None):
    return [Tag(f"n{n}", f"n{n}", score, right, new=True) for n in range(count)]


@pytest.mark.parametrize(
    ("tags", "verdict"),
    [
        (known(38, 2) + new(50), "trust"),
        (known(4) + new(50), "unsure"),
        (known(8, 2) + new(50), "check"),
        (known(3, 7) + new(50), "weak"),
        (known(40), "no new tags"),
        (known(40, unit="one burst") + new(50), "unsure"),
        (known(40, score=0.99) + new(4, score=0.7), "unsure"),
        (known(40) + new(4, right=False), "check"),
        (known(36, 4) + new(2), "check"),
    ],
    ids=["sound", "four-photos", "mixed", "bad", "none", "copies", "less-likely", "left-out", "two-tags"],
)
def test_verdicts(tags, verdict):
    assert judge("bear", tags, opposed=True, thorough=True).verdict == verdict


def test_a_label_with_no_counter_example_earns_no_trust_and_shows_no_count():
    found = judge("bear", known(40) + new(50), opposed=False, thorough=True)
    assert (found.verdict, found.evidence) == ("unsure", "nothing to test it on")


def test_a_label_that_is_often_left_out_is_not_called_weak():
    assert judge("sky", known(4, 6) + new(50), opposed=True, thorough=False).verdict == "unsure"


def answered(tags, answers):
    return [
        tag._replace(right=yes, answered=True, new=False) for tag, yes in zip(tags, answers, strict=False)
    ]


def test_a_random_sample_outweighs_other_photos_and_picked_answers_do_not():
    drawn = sorted(new(200), key=lambda tag: draw(tag.photo, "bear"))
    found = judge("bear", known(100) + answered(drawn, [True] * 5 + [False] * 15) + drawn[20:], True, True)
    assert (found.verdict, found.evidence) == ("weak", "5 of 20 spot checks right")
    assert judge("bear", answered(drawn, [True] * 20) + drawn[20:], False, False).verdict == "trust"
    picked = judge("bear", known(100) + answered(drawn[::-1], [False] * 12) + drawn[:-12], True, True)
    assert (picked.verdict, picked.sampled) == ("check", False)
