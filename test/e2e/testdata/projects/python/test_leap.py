from leap import is_leap


def test_century():
    assert not is_leap(1900)
