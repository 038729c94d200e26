"""The weights of runs."""

from hypothesis import given
from hypothesis import strategies as st

from smartcc.tune import blending
from smartcc.tune.blending import Part


@given(st.lists(st.integers(1000, 10**10), min_size=1, max_size=32), st.integers(1, 10**10))
def test_a_recording_outweighs_all_tests_and_a_longer_test_weighs_more_but_not_in_step(works, own):
    parts = [*(Part("tests", each) for each in sorted(works)), Part("recording", own)]
    *tests, recorded = (p.work * w for p, w in zip(parts, blending.weights(parts), strict=True))
    assert recorded > 4 * sum(tests)
    ratio = max(works) / min(works)
    assert 0.7 * ratio**0.5 <= tests[-1] / tests[0] <= 1.4 * ratio**0.5
