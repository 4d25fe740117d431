import json
import os

import keyring
import keyring.backends.fail
import keyring.backends.null
import pytest

from lore_notion.model.errors import AuthError
from lore_notion.settings.load import load_settings
from lore_notion.settings.token import Token, find_token, forget_token, require_token, store_token

SECRET = "ntn_0123456789abcdef"
TYPED = Token(SECRET, "your input")
SANDBOX = "http://127.0.0.1:9"


class MemoryKeyring(keyring.backends.null.Keyring):
    def __init__(self):
        self.secrets = {}

    def get_password(self, service, account):
        return self.secrets.get((service, account))

    def set_password(self, service, account, secret):
        self.secrets[service, account] = secret

    def delete_password(self, service, account):
        del self.secrets[service, account]


@pytest.fixture
def use_keyring():
    before = keyring.get_keyring()
    yield keyring.set_keyring
    keyring.set_keyring(before)


@pytest.fixture
def settings(tmp_path):
    base = {"LORE_HOME": str(tmp_path / "home"), "HOME": str(tmp_path)}
    return lambda **env: load_settings(tmp_path, base | env, required=False)


@pytest.fixture
def ntn(tmp_path):
    folder = tmp_path / ".config" / "notion"
    folder.mkdir(parents=True)
    return folder / "auth.json"


def test_sources_outrank_each_other_in_order(settings, ntn, tmp_path):
    ntn.write_text(json.dumps({"a" * 32: "from-ntn", "version": "2", "meta": {}}))
    assert find_token(settings()).secret == "from-ntn"
    store_token(settings(), TYPED)
    assert find_token(settings()).secret == SECRET
    (tmp_path / "t").write_text("from-file\r\n", encoding="utf-16")
    assert find_token(settings(NOTION_API_TOKEN_FILE="~/t")).secret == "from-file"
    token = find_token(settings(NOTION_API_TOKEN_FILE="~/t", NOTION_API_TOKEN=' "from-env"\n'))
    assert token == Token("from-env", "NOTION_API_TOKEN")
    assert "from-env" not in f"{token} {token!r}"


def test_a_kept_token_is_offered_to_no_other_address(settings, ntn):
    ntn.write_text(json.dumps({"w": SECRET}))
    store_token(settings(), TYPED)
    sandbox = settings(LORE_NOTION_BASE_URL=SANDBOX)
    assert find_token(sandbox) is None
    store_token(sandbox, Token("play", "your input"))
    assert forget_token(sandbox) and not forget_token(sandbox)
    assert find_token(settings()).source.endswith("tokens.json")


def test_the_keyring_keeps_the_token_off_the_disk(settings, use_keyring, tmp_path):
    store_token(settings(), TYPED)
    use_keyring(ring := MemoryKeyring())
    assert store_token(settings(), TYPED) == "the system keyring"
    assert SECRET not in (tmp_path / "home" / "tokens.json").read_text()
    assert find_token(settings()).secret == SECRET

    use_keyring(keyring.backends.fail.Keyring())
    with pytest.raises(AuthError, match="Unlock the keyring"):
        find_token(settings())

    use_keyring(ring)
    assert forget_token(settings())
    assert ring.secrets == {} and find_token(settings()) is None


def test_a_keyring_that_keeps_nothing_gives_way_to_a_private_file(settings, use_keyring, tmp_path):
    use_keyring(keyring.backends.null.Keyring())
    path = tmp_path / "home" / "tokens.json"
    assert store_token(settings(), TYPED) == str(path)
    if os.name != "nt":
        assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_a_damaged_store_is_reported_and_replaced_by_a_login(settings, tmp_path):
    store_token(settings(), TYPED)
    (tmp_path / "home" / "tokens.json").write_text("{")
    with pytest.raises(AuthError, match="damaged"):
        find_token(settings())
    store_token(settings(), TYPED)
    assert find_token(settings()).secret == SECRET


def test_a_token_from_the_environment_is_never_stored(settings, tmp_path):
    given = settings(NOTION_API_TOKEN=SECRET)
    with pytest.raises(AuthError, match="never stored"):
        store_token(given, find_token(given))
    assert not (tmp_path / "home").exists()


def test_ntn_workspaces_are_chosen_and_never_guessed(settings, ntn):
    ntn.write_text(json.dumps({"one": "t1", "two": "t2"}))
    with pytest.raises(AuthError, match="NOTION_WORKSPACE_ID to one of one, two"):
        require_token(settings())
    assert find_token(settings(NOTION_WORKSPACE_ID="two")).secret == "t2"
    assert find_token(settings(NOTION_WORKSPACE_ID="three")) is None
    ntn.with_name("config.json").write_text('{"env": "dev"}')
    assert find_token(settings(NOTION_WORKSPACE_ID="two")) is None


@pytest.mark.parametrize("content", ["{", "[]", "null", '{"w": 1}'])
def test_an_odd_ntn_file_is_no_token(settings, ntn, content):
    ntn.write_text(content)
    assert find_token(settings()) is None


@pytest.mark.parametrize(
    ("env", "said"),
    [
        ({}, "lore auth login"),
        ({"LORE_NOTION_TOKEN": SECRET}, "no longer read"),
        ({"NOTION_API_TOKEN": f"{SECRET}\nmore"}, "line break"),
        ({"NOTION_API_TOKEN": f"{SECRET}…"}, "no token has"),
        ({"NOTION_API_TOKEN_FILE": "absent"}, "Cannot read"),
        ({"NOTION_API_TOKEN_FILE": SECRET}, "instead of a file"),
    ],
)
def test_errors_give_the_next_step_and_not_the_token(settings, env, said):
    with pytest.raises(AuthError, match=said) as caught:
        require_token(settings(**env))
    assert SECRET not in str(caught.value)


ONE, TWO = (f"{n * 8}-{n * 4}-4{n * 3}-8{n * 3}-{n * 12}" for n in "12")


def test_ntn_keeps_its_tokens_in_the_keychain(settings, ntn, use_keyring):
    ntn.with_name("workspaces.json").write_text(json.dumps({"prod": {ONE: {}, TWO: {}}}))
    with pytest.raises(AuthError, match="unlock the keyring"):
        require_token(settings())
    use_keyring(ring := MemoryKeyring())
    ring.secrets = {("notion-cli", ONE): "t1", ("notion-cli", TWO): "t2"}
    assert find_token(settings()) is None
    ntn.with_name("config.json").write_text(json.dumps({"defaultWorkspaceIds": {"prod": TWO}}))
    assert find_token(settings()).secret == "t2"
    assert find_token(settings(NOTION_WORKSPACE_ID=ONE.replace("-", ""))).secret == "t1"
    assert find_token(settings(LORE_NOTION_BASE_URL=SANDBOX)) is None
    ntn.write_text(json.dumps({TWO: "from-file"}))
    assert find_token(settings()).secret == "t2"
    assert find_token(settings(NOTION_KEYRING="0")).secret == "from-file"


def test_ntn_folders_outrank_each_other_in_order(settings, tmp_path):
    env = {"XDG_CONFIG_HOME": str(tmp_path / "xdg")}
    for name in (".notion", ".config/notion", "xdg/notion", "own"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "auth.json").write_text(json.dumps({ONE: name}))
        env |= {"NOTION_HOME": "~/own"} if name == "own" else {}
        assert find_token(settings(**env)).secret == name
