import pytest

from tagloom.report.trust import Tag, judge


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
    assert judge(tags, [], opposed=True, thorough=True).verdict == verdict


def test_a_label_with_no_counter_example_earns_no_trust_and_shows_no_count():
    found = judge(known(40) + new(50), [], opposed=False, thorough=True)
    assert (found.verdict, found.evidence) == ("unsure", "not measured yet")


def test_a_label_that_is_often_left_out_is_not_called_weak():
    assert judge(known(4, 6) + new(50), [], opposed=True, thorough=False).verdict == "unsure"


def test_a_random_sample_outweighs_other_photos_and_picked_answers_do_not():
    found = judge(known(100) + new(200), known(5, 15, answered=True), True, True)
    assert (found.verdict, found.evidence) == ("weak", "5 of 20 spot checks right")
    assert judge(new(200), known(20, answered=True), False, False).verdict == "trust"
    picked = judge(known(100) + known(0, 12, 0.94, answered=True) + new(200), [], True, True)
    assert (picked.verdict, picked.sampled) == ("check", False)
