"""Derived keys equal classic Lore's, also where Python's defaults would give something else."""

import hashlib

import pytest

from lore_notion.model import keys
from lore_notion.model.errors import InvalidInput

AUTH_USES_JWT = "b574ab00b47e3c8182ad761582975f4f8604d13c13d403a8067f9063fc93049c"
AUTH_STATE = {"kind": "state", "title": "Auth", "content": "v2", "source": "manual"}
JAVASCRIPT_SPACES = [
    *range(0x09, 0x0E),
    *range(0x2000, 0x200B),
    *(0x20, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000, 0xFEFF),
]


@pytest.mark.parametrize(
    ("text", "decoded"),
    [
        ("plain", "plain"),
        ("R&D & more &nosuch; &#; &", "R&D & more &nosuch; &#; &"),
        ("R&amp;D", "R&D"),
        ("R&amp;amp;D", "R&D"),
        ("?a=1&copy=2", "?a=1©=2"),
        ("&#233;&#xE9;&#Xe9&eacute;", "éééé"),
        ("&#128;", "€"),
        ("&#0;&#xD800;&#x110000;", "\ufffd" * 3),
    ],
)
def test_decode_entities(text, decoded):
    assert keys.decode_entities(text) == decoded


def test_references_that_python_drops_are_kept():
    assert keys.decode_entities("a&#1;b&#x7f;&#xFFFF;&amp;#1;") == "a\x01b\x7f\uffff\x01"


def test_a_reference_may_have_any_number_of_digits():
    assert keys.decode_entities(f"&#{'9' * 5000};&#{'0' * 5000}65;") == "\ufffdA"


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        ("  Auth   Service. ", "auth service"),
        ("foo (bar)!?", "foo (bar)"),
        ("File.ts", "file.ts"),
        ("Straße", "straße"),
        ("...", ""),
        ("done . !", "done"),
        ("Cafe\u0301", "café"),
    ],
)
def test_fold(text, folded):
    assert keys.fold(text) == folded


@pytest.mark.parametrize("code", JAVASCRIPT_SPACES, ids=hex)
def test_javascript_whitespace_is_collapsed_and_trimmed(code):
    space = chr(code)
    assert keys.fold(f"{space}a{space}{space}b{space}") == "a b"
    assert keys.state_key(f"{space}state/auth{space}") == "state/auth"


@pytest.mark.parametrize("code", [0x1C, 0x1D, 0x1E, 0x1F, 0x85], ids=hex)
def test_whitespace_that_only_python_knows_is_text(code):
    mark = chr(code)
    assert keys.fold(f"{mark}a{mark}b{mark}") == f"{mark}a{mark}b{mark}"
    assert keys.state_key(f"state/auth{mark}") == "state/state-auth"


def test_subjects_are_decoded_and_entity_names_are_not():
    assert keys.subject_key("R&amp;D.") == "r&d"
    assert keys.entity_key("R&amp;D.") == "r&amp;d"


@pytest.mark.parametrize(
    ("triple", "key"),
    [
        (("AuthService", "uses", "JWT"), AUTH_USES_JWT),
        ((" authservice. ", "uses", "jwt!"), AUTH_USES_JWT),
        (
            ("Auth Service", "uses", "JWT"),
            "05f52a6d6dc33ff9033f1970a3ac17ab60a2ac323ac5278fa0cde977f9a419b9",
        ),
        (
            ("R&amp;amp;D", "owned_by", "Café"),
            "47140e2f41696e70ae86eddb3ed80fb952365da690bb7d6c4e22213b0a3c84e1",
        ),
    ],
)
def test_dedup_key(triple, key):
    assert keys.dedup_key(*triple) == key


def test_the_predicate_is_not_folded():
    assert keys.dedup_key("AuthService", "Uses", "JWT") != AUTH_USES_JWT


@pytest.mark.parametrize(
    ("changes", "digest"),
    [
        ({}, "3a1e3b4568c5a38436213e7f6723436747b43e4f06c528fc84d9df9311f10320"),
        ({"content": "é\nb"}, "21facd478d87a1abf6c11383e0537e0d096c9339c775be524dea8b43aad03d9a"),
        ({"author": "Ana"}, "a8f9c8acfc6e9c0a8730b183be3f1b0005ac1fe5b5b3708bfdd2ffd95d934488"),
        ({"title": "&#65;uth"}, "3a1e3b4568c5a38436213e7f6723436747b43e4f06c528fc84d9df9311f10320"),
    ],
)
def test_revision_hash(changes, digest):
    assert keys.revision_hash(**AUTH_STATE | changes) == digest


def test_half_an_emoji_is_hashed_as_javascript_hashes_it():
    assert keys.dedup_key("a\ud83d", "uses", "b") == keys.dedup_key("a\ufffd", "uses", "b")
    document = (
        rb'{"kind":"state","title":"Auth","content":"\ud83d",'
        rb'"synopsis":"","keywords":"","source":"manual","author":""}'
    )
    digest = keys.revision_hash(**AUTH_STATE | {"content": "\ud83d"})
    assert digest == hashlib.sha256(document).hexdigest()


@pytest.mark.parametrize(
    ("cap", "expected"),
    [(13, "one-two-three"), (12, "one-two"), (8, "one-two"), (7, "one"), (2, "on")],
)
def test_a_long_slug_loses_its_last_word(cap, expected):
    assert keys.slug("One, two, three", cap) == expected


@pytest.mark.parametrize(
    ("subject", "key"),
    [
        ("Auth", "state/auth"),
        ("Café / Login_v2!", "state/cafe-login-v2"),
        ("state/auth/tokens", "state/auth/tokens"),
        ("State/Auth", "state/state-auth"),
        ("a" * 90, "state/" + "a" * 80),
    ],
)
def test_state_key(subject, key):
    assert keys.state_key(subject) == key


@pytest.mark.parametrize(
    ("entity", "key"),
    [
        ("PR #1234", "procedure/pr-1234"),
        ("CacheMiss.retry", "procedure/cachemiss-retry"),
        ("1234", "procedure/fix-cache-miss"),
        ("db", "procedure/fix-cache-miss"),
        ("a" * 60, "procedure/" + "a" * 48),
    ],
)
def test_procedure_key(entity, key):
    assert keys.procedure_key(entity, "Fix cache miss") == key


def test_an_empty_slug_makes_no_key():
    with pytest.raises(InvalidInput, match="会員"):
        keys.state_key("会員")
    with pytest.raises(InvalidInput, match="会員"):
        keys.procedure_key("12", "会員")


@pytest.mark.parametrize(
    ("debt_id", "marker"),
    [
        ("orphan_fact::abc-123", "lore-debt-id-orphan_fact-abc-123"),
        ("duplicate_cluster::aaa::bbb", "lore-debt-id-duplicate_cluster-aaa-bbb"),
        ("scope_anomaly::expired", "lore-debt-id-scope_anomaly-expired"),
    ],
)
def test_debt_marker(debt_id, marker):
    assert keys.debt_marker(debt_id) == marker
