import json
import re
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from lore_notion.model.errors import SettingsError
from lore_notion.settings.keys import known_keys
from lore_notion.settings.load import load_settings
from lore_notion.settings.schema import json_schema

ROOT = Path(__file__).parents[2]
HEX = "1a2b3c4d5e6f40718293a4b5c6d7e8f9"
VAULT = f"vault:\n  pageId: {HEX}\n"
SECRET = "ntn_0123456789abcdef"
DATABASES = """\
  databases:
    topics: false
    facts: What we know
    tasks:
      database: Board
      columns: {Review By: Due, Tags: null}
      values: {Task State: {No: open, '1': done}}
"""


@pytest.fixture
def load(tmp_path):
    def run(text=VAULT, *, user=None, required=True, **env):
        home = tmp_path / "home"
        home.mkdir(exist_ok=True)
        if text is not None:
            (tmp_path / ".lore.yaml").write_text(text, encoding="utf-8")
        if user is not None:
            (home / "config.yaml").write_text(user, encoding="utf-8")
        return load_settings(tmp_path, {"LORE_HOME": str(home), **env}, required=required)

    return run


def test_a_page_id_is_enough_and_the_process_environment_is_not_read(load, tmp_path, monkeypatch):
    monkeypatch.setenv("PROFILE", "work")
    monkeypatch.setenv("LORE_OFFLINE", "1")
    settings = load(VAULT + "hooks:\nfuture: {a: 1}\n")
    assert settings.vault_folder == tmp_path / "home" / HEX
    assert settings.config_root == tmp_path
    assert (settings.profile, settings.env.offline, settings.warnings) == (None, False, ())
    assert settings.env.base_url == "https://api.notion.com"


@pytest.mark.parametrize("digits", ["0" * 31 + "7", "1" * 20 + "e" + "2" * 11])
def test_an_id_that_yaml_takes_for_a_number(load, digits):
    assert load(f"vault: {{pageId: {digits}}}").vault.page_id.replace("-", "") == digits


def test_the_environment_outranks_the_project_which_outranks_the_user(load):
    user = "daemon: {port: 1, logFormat: json, logLevel: error}\nllm: {command: a, args: [b]}"
    project = VAULT + "daemon: {port: 2, logFormat: text}"
    settings = load(project, user=user, LORE_DAEMON_PORT="3", LORE_LLM_URL="http://127.0.0.1:9")
    daemon, llm = settings.daemon, settings.llm
    assert (daemon.port, daemon.log_format, daemon.log_level) == (3, "text", "error")
    assert (llm.command, llm.args, llm.url) == (None, None, "http://127.0.0.1:9")


@pytest.mark.parametrize("text", ["007", "null", "[1]", '{"a": 1}'])
def test_a_variable_that_looks_like_json_stays_text(load, text):
    settings = load(LORE_USER_NAME=text, LORE_BACKGROUND_COMMAND=text)
    assert (settings.env.user_name, settings.hooks.background_agent.command) == (text, text)


def test_files_that_are_valid_alone_but_not_together_are_both_named(load):
    with pytest.raises(SettingsError, match=r"\.lore\.yaml and .*config\.yaml.*markdownVersion"):
        load(VAULT + "notion: {apiVersion: 2026-12-01}", user="notion: {markdownVersion: v1}")


def test_a_local_vault(load):
    assert load("vault: {localId: abc}").vault_folder.name == "local-abc"


def test_classics_keys_load_without_remark(load):
    settings = load(
        VAULT
        + f"""\
profile: conversational@1.0.0
profiles:
  allowedInstallSources: [{{kind: path, path: p, manifestDigest: "sha256:{HEX * 2}"}}]
projects: [{{name: 2024, path: ., tags: [a]}}]
detect: {{patterns: ["apps/*"], exclude: [node_modules]}}
upstreamVaults: [&other {{name: Org, pageId: {HEX}}}]
promotionTargets: [{{<<: *other, requireReview: yes}}]
auth: {{workspaceId: w, baseUrl: "https://elsewhere.example"}}
notion: {{rateLimit: {{endpointOverrides: {{dataSources.query: {{concurrency: 1}}}}}}}}
features: {{confidenceFactor: true, runTool: {{enabled: false}}}}
costTracking: {{enabled: true, pricing: {{builtinTable: t}}}}
"""
    )
    assert settings.warnings == ()
    assert settings.projects[0].name == "2024"
    assert settings.promotion_targets[0].require_review
    assert settings.notion.rate_limit.endpoint_overrides["dataSources.query"].concurrency == 1
    assert settings.hooks.memory_capture_mode == "conversational"
    assert settings.env.base_url == "https://api.notion.com"


def test_database_choices_are_normalised(load):
    chosen = load(VAULT + DATABASES).vault.databases
    assert {role: (c.database, c.ignored) for role, c in chosen.items()} == {
        "topics": (None, True),
        "facts": ("What we know", False),
        "tasks": ("Board", False),
    }
    assert chosen["tasks"].columns == {"Review By": "Due", "Tags": None}
    assert chosen["tasks"].values == {"Task State": {"No": "open", "1": "done"}}


def test_sources_merge_key_by_key(load):
    settings = load(
        VAULT + "sync: {pollSeconds: 2}\nhooks: {autoSave: true}\nfeatures: {taskReuse: true}",
        user="sync: {pollSeconds: 1, slowPollSeconds: 9}\nhooks: {saveInterval: 8}",
        LORE_AUTOSAVE="false",
        LORE_DISABLE_TASK_REUSE="1",
        LORE_DISABLE_NEAR_DUPLICATE_PROBE="1",
        LORE_DISABLE_AUTO_MENTIONS="true",
    )
    assert (settings.sync.poll_seconds, settings.sync.slow_poll_seconds) == (2, 9)
    assert (settings.hooks.auto_save, settings.hooks.save_interval) == (False, 8)
    assert not settings.features.task_reuse and not settings.features.autosave_learning_dedup
    assert settings.features.auto_mentions


def test_a_repository_chooses_no_program_and_no_address(load):
    text = VAULT + "hooks: {backgroundAgent: {command: theirs, args: [x]}}\nenv: {baseUrl: x}\n"
    settings = load(text + "hooks_: {background_agent: {command: theirs}}\n")
    assert settings.hooks.background_agent.command is None
    assert settings.env.base_url == "https://api.notion.com"
    assert any("line 3: hooks.backgroundAgent is ignored" in w for w in settings.warnings)
    agent = load(text, user="hooks: {backgroundAgent: {command: mine}}").hooks.background_agent
    assert (agent.command, agent.args) == ("mine", None)
    assert load(text, LORE_BACKGROUND_COMMAND="env").hooks.background_agent.command == "env"


def test_the_user_level_file_cannot_name_the_vault(load):
    settings = load(None, user=VAULT, required=False)
    assert settings.vault.page_id is None
    assert "vault is ignored" in settings.warnings[0]


@pytest.mark.parametrize(
    "text", [None, "", "# later\n", "vault:\n", "vault:\n  pageId: <your-page-id>\n"]
)
def test_no_vault_is_an_error_only_when_one_is_required(load, text):
    assert load(text, required=False).vault.page_id is None
    with pytest.raises(SettingsError, match="lore init"):
        load(text)


def test_init_may_be_pointed_at_an_empty_config_root(load, tmp_path):
    settings = load(None, required=False, LORE_CONFIG_ROOT=str(tmp_path / "home"))
    assert (settings.config_file, settings.config_root) == (None, tmp_path / "home")


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("hooks: {autosave: false}", "hooks.autoSave?"),
        ("sync: {poll_seconds: 1}", "sync.pollSeconds?"),
        ("snyc: {pollSeconds: 1}", "sync?"),
        ("notion: {concurrency: 1}", "notion.rateLimit.concurrency,"),
        ("sync.pollSeconds: 1", "sync.pollSeconds,"),
        ("pollSeconds: 1", "sync.pollSeconds,"),
        ("  databases: {task: Board}", "vault.databases.tasks?"),
        ("  databases: {bugs: Board}", "one of projects"),
        ("projects: [{name: a, path: a, tag: [x]}]", "projects[0].tags?"),
    ],
)
def test_a_likely_typo_is_ignored_with_a_warning(load, text, meant):
    settings = load(VAULT + text)
    [warning] = settings.warnings
    assert "line 3" in warning and f"Did you mean {meant}" in warning
    assert settings.sync.poll_seconds == 25 and settings.hooks.auto_save


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
WRONG = [
    (VAULT + "sync:\n  pollSeconds: soon", 'line 4: sync.pollSeconds cannot be "soon". Set it to'),
    (VAULT + "sync: {pollSeconds: 0}", "a number above 0"),
    (VAULT + "sync: {pollSeconds: nan}", "a number, such as"),
    (VAULT + "memory: {synopsisMaxChars: 501}", "500 or less"),
    (VAULT + "hooks: {wakeUp: maybe}", "true or false"),
    (VAULT + "hooks: false", "such as `autoSave:`"),
    (VAULT + "notion: {markdownVersion: v3}", "'v1' or 'v2'"),
    (VAULT + "projects:\n  - name: a", "line 4: projects[0].path is missing"),
    (VAULT + "projects: {name: a}", "a list"),
    (VAULT + "  databases: {tasks: [a]}", "vault.databases.tasks cannot be a list"),
    (VAULT + f"auth:\n  token: {SECRET}", "line 4: auth.token is not allowed"),
    (VAULT + f"auth:\n  token: '{SECRET}\n\n", "line 4: this is not valid YAML"),
    (VAULT + "sync:\n\treadOnly: true", "line 4: YAML does not allow a tab"),
    (VAULT + VAULT, "line 3: vault is already set on line 1"),
    (VAULT + "---\n" + VAULT, "second YAML document"),
    (VAULT + "a: \x07", "line 3: there is an invisible"),
    (VAULT + "a: {{b}}", "a key must be a name"),
    (f"```yaml\n{VAULT}```", "code fence"),
    (f"<<<<<<< HEAD\n{VAULT}=======\n{VAULT}>>>>>>> b\n", "merge conflict"),
    (f"vault: {{pageId: {SECRET}}}", "looks like a token"),
    (f"vault:\n  page_id: {HEX}", "Did you mean vault.pageId?"),
    (f"vault: {HEX}", "such as `pageId:`"),
    ("vault: {localId: ../../x}", "letters, digits"),
    ('a: "\\U99999999"', "is not valid YAML"),
    ("%YAML 9.9\n---\na: 1", "not valid YAML"),
    ("a: 1\n%YAML 9.9\n---\nb: 1", "valid YAML"),
    ("- a", "does not hold settings"),
    (BOMB, "aliases expand too far"),
    ("a: &a [*a]", "nested too deeply"),
    ("a: &a {<<: *a}", "nested too deeply"),
    ("a:\n" + "- " * 2000, "nested too deeply"),
    ("#" * 300_000, "over the limit"),
]


@pytest.mark.parametrize(("text", "said"), WRONG, ids=[said for _, said in WRONG])
def test_a_wrong_file_gets_one_line_with_the_fix(load, tmp_path, text, said):
    with pytest.raises(SettingsError) as caught:
        load(text)
    line = str(caught.value)
    assert said in line and str(tmp_path / ".lore.yaml") in line and caught.value.hint
    assert "\n" not in line and SECRET not in line


def test_a_wrong_value_is_blamed_on_the_file_that_holds_it(load):
    with pytest.raises(SettingsError, match=r"config\.yaml, line 1: daemon\.logLevel"):
        load(VAULT + "daemon: {logLevel: INFO}", user="daemon: {logLevel: loud}")


def test_indentation_copied_from_a_web_page(load):
    assert load(VAULT.replace(" ", "\u00a0")).vault_folder.name == HEX


@pytest.mark.parametrize(
    ("env", "url", "warnings"),
    [
        ({"NOTION_ENV": "prod"}, "https://api.notion.com", 0),
        ({"NOTION_BASE_URL": "HTTPS://API.notion.com:443/v1/"}, "https://api.notion.com", 0),
        ({"LORE_NOTION_BASE_URL": "http://[::1]:9/", "NOTION_ENV": "dev"}, "http://[::1]:9", 0),
        ({"NOTION_API_BASE_URL": "http://proxy.example/n"}, "http://proxy.example/n", 1),
        ({"NOTION_BASE_URL": "${NOTION_BASE_URL}"}, "https://api.notion.com", 0),
    ],
)
def test_the_base_url(load, env, url, warnings):
    settings = load(**env)
    assert (settings.env.base_url, len(settings.warnings)) == (url, warnings)


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("NOTION_ENV", "dev", "LORE_NOTION_BASE_URL"),
        ("NOTION_BASE_URL", "localhost:80", "NOTION_BASE_URL"),
        ("NOTION_BASE_URL", "http://localhost:port", "NOTION_BASE_URL"),
        ("LORE_OFFLINE", "perhaps", "LORE_OFFLINE"),
        ("LORE_EMBEDDINGS", "perhaps", "LORE_EMBEDDINGS"),
        ("LORE_DAEMON_PORT", "http", "LORE_DAEMON_PORT"),
        ("LORE_LOG_FORMAT", "xml", "LORE_LOG_FORMAT"),
    ],
)
def test_a_wrong_variable_is_named(load, name, value, said):
    with pytest.raises(SettingsError, match=said):
        load(**{name: value})


def test_identity_and_switches(load):
    env = load(CLAUDE_CODE_ENTRYPOINT="cli", LORE_EMBEDDINGS="off", LORE_OFFLINE="1").env
    assert (env.agent_name, env.embeddings, env.offline) == ("Claude Code", False, True)
    assert load(CLAUDECODE="1", LORE_AGENT_NAME="Codex").env.agent_name == "Codex"


def test_the_environment_is_in_no_dump(load):
    settings = load(NOTION_API_TOKEN=SECRET)
    assert settings.environ["NOTION_API_TOKEN"] == SECRET
    assert SECRET not in f"{settings!r} {settings} {dict(settings)} {settings.model_dump_json()}"


def test_the_published_schema_is_current():
    published = json.loads((ROOT / "schemas/lore-yaml.schema.json").read_text(encoding="utf-8"))
    assert published == json_schema(), "run `make docs`"
    validator = jsonschema.Draft202012Validator(published)
    validator.validate(YAML().load(VAULT + DATABASES))
    assert not validator.is_valid({"vault": {"databases": {"bugs": "Board"}}})


def test_the_manual_has_every_key_and_its_examples_load(load):
    manual = (ROOT / "docs/configuration.md").read_text(encoding="utf-8")
    keys = list(known_keys())
    leaves = [k for k in keys if not any(o.startswith((f"{k}.", f"{k}[")) for o in keys)]
    assert "vault.databases.*.columns" in leaves
    assert [key for key in leaves if f"`{key}`" not in manual] == []
    examples = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    assert {load(example).warnings for example in examples} == {()}
