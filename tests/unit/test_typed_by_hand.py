"""Files and bodies as editors and other programs really write them."""

import pytest

from wakeline_infra.config import load_config
from wakeline_schemas.errors import Invalid, Misconfigured
from wakeline_schemas.requests import NewRevert, parse_request


def test_a_whole_number_may_have_a_decimal_point():
    assert parse_request(b'{"to": 20.0}', NewRevert).to == 20
    for body in (b'{"to": 20.5}', b'{"to": "20"}'):
        with pytest.raises(Invalid, match="Expected `int`"):
            parse_request(body, NewRevert)


def test_a_character_that_pasting_brings_along_is_named(tmp_path):
    (path := tmp_path / "wakeline.toml").write_text("[chats]\napproval =\u00a0true\n")
    with pytest.raises(Misconfigured, match=r"line 2.*a no-break space"):
        load_config(path, {})
