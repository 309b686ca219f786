"""The runtime's reading of answers, against Python's own JSON."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import scralign
from scralign._protocol import protocol
from scralign._references import Reference

ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1)
PROBLEM = {"type": "about:blank", "title": "Conflict", "status": 409}


@given(TEXT, ANY_JSON, st.booleans(), st.sampled_from([None, 1]))
def test_a_problem_is_read_however_it_is_spelled(detail, evidence, escaped, indent):
    problem = {"evidence": evidence, **PROBLEM, "detail": detail}
    error = protocol.read_refusal(
        409, json.dumps(problem, ensure_ascii=escaped, indent=indent).encode()
    )
    assert (type(error), str(error)) == (scralign.ServiceError, detail)


@given(st.binary() | st.text('{}[]":,\\u0 ').map(lambda text: f"{{{text}}}".encode()))
def test_junk_is_an_outage(body):
    assert protocol.read_receipt(body, 200, body) == ("keep", b"")
    with pytest.raises(scralign.UnreachableError):
        protocol.read_release(Reference.parse("face"), "", 200, body)


def test_a_problem_that_was_cut_short_is_an_outage():
    whole = json.dumps(PROBLEM | {"detail": 'a "}'}).encode()
    errors = {type(protocol.read_refusal(409, whole[:size])) for size in range(len(whole))}
    assert errors == {scralign.UnreachableError}
