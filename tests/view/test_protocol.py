import re
from pathlib import Path
from typing import is_typeddict

import numpy as np
import pytest

from aebano_widgets.view import protocol
from aebano_widgets.view.protocol import unpack

STEMS = np.random.default_rng(0).normal(0, 0.1, (3, 500)).astype(np.float32)


@pytest.mark.parametrize("gain", [0, 1e-6, 1, 300])
def test_compact_samples_keep_16_bits_of_their_own_peak(gain):
    samples = STEMS * gain
    error = abs(unpack(protocol.pack_samples(samples, compact=True)) - samples).max()
    assert error <= abs(samples).max() / 65_000


def test_proportional_differences_are_sent_as_a_ratio():
    assert protocol.pack_part(0, STEMS, -0.9 * STEMS)["differences"] == pytest.approx(-0.9)
    for stems in STEMS, 0 * STEMS:
        part = protocol.pack_part(0, stems, STEMS[::-1])
        np.testing.assert_array_equal(unpack(part["differences"]), STEMS[::-1])


def test_both_sides_name_the_same_fields():
    source = (Path(__file__).parents[2] / "js/src/protocol.ts").read_text()
    found = re.findall(r"interface (\w+) (?:extends (\w+) )?\{\n(.*?)\n\}", source, re.DOTALL)
    fields = {}
    for name, base, body in found:
        fields[name] = {*re.findall(r"^  (\w+):", body, re.MULTILINE), *fields.get(base, ())}
    for name, kind in vars(protocol).items():
        if is_typeddict(kind):
            assert fields[name] == kind.__required_keys__, name
