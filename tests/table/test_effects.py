"""A send's effects are given by position, so each has to be seen in its own field."""

import pytest

from tallyproof.table import Send
from tallyproof.table.effects import Effects, effects


@pytest.mark.parametrize("switch", ["drain", "ordered", "fence"])
def test_each_key_of_a_send_becomes_its_own_effect(switch):
    alike = {"done": "fetched", "lag": 2, "bytes": 3, "slot": 4, "version": 5, "range": (0, 64)}
    alike |= {"flag": "ready", "value": 6}
    send = Send(
        to="b",
        buffer="in",
        counter="landed",
        packets=7,
        accumulate=True,
        source="out",
        from_="memory",
        source_version=8,
        source_range=(64, 128),
        **alike,
        **{switch: True},
    )
    assert effects(send, "a") == Effects(
        op=send,
        client="a",
        at="memory",
        blocks="network",
        to=("b",),
        writes="in",
        counts="landed",
        amount=7,
        sort="accumulating",
        reads="out",
        read_version=8,
        read_range=(64, 128),
        **alike,
        **{"polls" if switch == "drain" else switch: True},
    )
