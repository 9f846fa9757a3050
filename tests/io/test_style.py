import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnf_core import InputError
from rnf_core.io.cells.style import NumberStyle

STYLES = {
    name: NumberStyle.of(pd.Series(cells), decimal)
    for name, cells, decimal in [
        ("german", ["3.610.600,00", "590,80"], ","),
        ("large", [59_080.0, 5908.0], "."),
        ("years", ["1999"] * 20 + ["19990"], "."),
        ("lakhs", ["80,000", "4,25,000"], "."),
        ("spaced", ["1\u00a0234,5"], ","),
        ("volume", ["884.54K", "1.21M"], "."),
        ("metres", ["1.8 m"], "."),
        ("race", ["3:56:00", "59:00"], "."),
        ("song", ["4:22"], "."),
    ]
}


def test_values_are_shown_in_one_style_that_follows_the_file():
    assert [style.show(5908) for style in STYLES.values()] == [
        *("5.908", "5,908", "5908", "5,908", "5\u00a0908", "5,908", "5908", "1:38:28", "98:28")
    ]
    assert [STYLES[name].show(361_060.5) for name in ("german", "years", "lakhs")] == [
        *("361.060,50", "361060.50", "3,61,060.50")
    ]


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("german", "261.177", 261_177),
        ("german", "137.186,00", 137_186),
        ("large", "361,060", 361_060),
        ("years", ".07", 0.07),
        ("years", " 4,5", 4.5),
        ("volume", "1.2m", 1_200_000),
        ("metres", "1.2m", 1.2),
        ("race", "1h 5m", 3_900),
        ("song", "58", 58),
    ],
)
def test_typing_follows_the_same_style(name, typed, value):
    assert STYLES[name].read(typed) == value


@pytest.mark.parametrize(
    ("name", "typed", "message"),
    [
        ("years", "1,234", "Type 1234 or 1.234"),
        ("race", "4:22", "Type 4:22:00 or 0:04:22"),
        ("race", "240", "like 1:02:03"),
        ("german", "361,060.5", "like 1.234,5"),
        *(("large", typed, "not a number") for typed in ("", "nan", "1e999", "5k", "4:22", "12,34")),
    ],
)
def test_unclear_typing_is_refused(name, typed, message):
    with pytest.raises(InputError, match=message):
        STYLES[name].read(typed)


@given(st.decimals(-1e9, 1e9, places=2).map(float), st.sampled_from(list(STYLES.values())))
def test_what_is_shown_can_be_typed(value, style):
    assert style.read(style.show(value)) == value
