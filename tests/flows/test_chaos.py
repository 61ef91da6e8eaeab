from scripts.chaos import chaos


def test_a_small_bad_night_breaks_no_promise(tmp_path):
    night = chaos(tmp_path, seed=1, dispatches=10, kills=6)
    assert night["broken"] == {}
    assert night["kills"] >= 3
    assert night["outcomes"]["published"] >= 5
