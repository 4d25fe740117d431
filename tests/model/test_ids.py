import pytest

from lore_notion.model.errors import InvalidInput
from lore_notion.model.ids import as_id, page_url, parse_id

HEX = "1a2b3c4d5e6f40718293a4b5c6d7e8f9"
ID = "1a2b3c4d-5e6f-4071-8293-a4b5c6d7e8f9"
OTHER = "f" * 32


@pytest.mark.parametrize(
    "text",
    [
        HEX,
        ID.upper(),
        f' "{ID}"\n',
        f"“{HEX}”",
        f"Team-Vault-{HEX}",
        f"<https://www.notion.so/{HEX}>",
        f"notion.so/acme/Caf%C3%A9-decade-{HEX}/",
        f"https://www.notion.so/acme/{HEX}?v={OTHER}",
        f"https://www.notion.so/acme/{OTHER}?v={OTHER}&p={HEX}&pm=s",
        f"https://www.notion.so/Vault-{HEX}?pvs=4#{OTHER}",
        f"https://app.notion.com/p/Vault-{HEX}?source=copy_link",
        f"https://acme.notion.site/Vault-{ID}",
        f"notion://www.notion.so/{HEX}",
        page_url(ID),
    ],
)
def test_every_pasted_form_gives_the_dashed_id(text):
    assert as_id(text) == parse_id(text) == ID


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Tasks",
        HEX[:-1],
        HEX + "0",
        f"Notes on run-{HEX}",
        "https://acme.notion.site/handbook",
        f"https://www.notion.so/acme?v={OTHER}",
        f"https://example.com/{HEX}",
    ],
)
def test_other_text_is_refused_with_the_next_step(text):
    assert as_id(text) is None
    with pytest.raises(InvalidInput, match="Copy link"):
        parse_id(text)


def test_a_token_given_as_a_page_is_not_echoed():
    with pytest.raises(InvalidInput, match="lore auth login") as caught:
        parse_id("ntn_0123456789abcdef")
    assert "0123" not in str(caught.value)
