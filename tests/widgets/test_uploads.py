import pytest

import aebano_widgets as aw
from aebano_widgets.widgets.uploads import LIMIT_BYTES, Uploads


def test_interleaved_files_come_out_whole():
    uploads = Uploads()
    assert uploads.add("a", "a.wav", 4, 0, b"12") is None
    assert uploads.add("b", "b.wav", 3, 0, b"x") is None
    first, second = uploads.add("a", "a.wav", 4, 2, b"34"), uploads.add("b", "b.wav", 3, 1, b"yz")
    assert (first.name, first.read(), second.read()) == ("a.wav", b"1234", b"xyz")


def test_a_lost_chunk_is_an_error():
    with pytest.raises(aw.AebanoError, match="lost"):
        Uploads().add("a", "a.wav", 4, 2, b"34")


def test_too_large_a_file_is_refused_at_its_first_chunk():
    with pytest.raises(aw.AebanoError, match="limit of 1 GB"):
        Uploads().add("a", "a.wav", LIMIT_BYTES + 1, 0, b"12")
