import pytest

from xrapp.errors import XrappError
from xrapp.tracking.registry import split_spec


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("simulator", ("simulator", "")),
        (r"simulator:C:\a.toml", ("simulator", r"C:\a.toml")),
        ("vicon:localhost:801", ("vicon", "localhost:801")),
        (r"C:\takes\a.mcap", ("replay", r"C:\takes\a.mcap")),
        ("take.mcap", ("replay", "take.mcap")),
    ],
)
def test_a_spec_names_a_driver_only_if_that_is_registered(spec, expected):
    assert split_spec(spec) == expected


def test_a_mistyped_driver_gets_the_nearest_name():
    with pytest.raises(XrappError, match="mean 'vicon'"):
        split_spec("vicom:localhost")
