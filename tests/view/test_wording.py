from aebano_widgets.view import wording


def patch(p, *influences, flags=()):
    features = [
        {"tint": {"auto": i}, "p_perturbed": p / 10, "log_odds_drop": 7} for i in influences
    ]
    return {"p_original": p, "features": features, "flags": flags}


def test_a_large_ratio_at_a_tiny_probability_is_not_the_finding():
    likely = patch(0.8, -0.9, 0.4)
    assert wording.strongest([patch(1e-4, 0.95), likely]) == (likely, 2)
    assert wording.strongest([patch(0.8, -0.9, 0.01)]) is None


def test_the_sentence_says_what_where_and_how_much():
    where = 1, 2, 300, 900
    text = wording.support("dog", patch(0.8, 0.9), 1, where, exact=False)
    assert "“dog” relies most on a region around 300\u2013900 Hz at 1.00\u20132.00 s" in text
    assert text.endswith("from 0.80 to 0.08.")
    sure = patch(1.0, 0.9, flags=["saturated"])
    assert wording.support("dog", sure, 1, where, exact=True).endswith("log-odds by 7.0.")
    late = wording.support("dog", sure, 1, (3599.5, 3599.999, 0, 1), exact=True)
    assert "at 59:59.50\u20131:00:00.00: " in late
