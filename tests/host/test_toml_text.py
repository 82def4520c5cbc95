"""The TOML that we write reads back as what was given."""

import math
import tomllib

import numpy as np
import pytest

from plumepilot_host.support.toml_text import format_toml


@pytest.mark.parametrize("value", [math.pi, -1.23456789012e-7, 5e-324, 6.02214076e23, 2.0, math.inf, np.float64(1 / 3)])
def test_a_float_keeps_twelve_digits(value):
    table = tomllib.loads(format_toml({"alone": value, "section": {"nested": [[value]]}}))
    for found in (table["alone"], table["section"]["nested"][0][0]):
        assert isinstance(found, float)
        assert f"{found:.11e}" == f"{value:.11e}"


def test_values_are_written_as_a_person_would():
    text = format_toml({"sum": 0.1 + 0.2, "count": 3, "on": True, "name": "µ"})
    assert text == 'sum = 0.3\ncount = 3\non = true\nname = "µ"\n'
