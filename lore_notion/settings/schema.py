"""Every key of a settings file. `python -m lore_notion.settings.schema` prints the JSON Schema."""

import json
import re
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    GetJsonSchemaHandler,
    model_validator,
)
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, SkipJsonSchema
from pydantic_core import CoreSchema

from lore_notion.model.ids import as_id
from lore_notion.settings.section import AnyCase, Name, Section
from lore_notion.settings.sweeps import Dream, Sweeps

ROLES = ("projects", "topics", "memories", "tasks", "decisions", "entities", "facts")


def _page_id(text: str) -> str:
    if found := as_id(text):
        return found
    raise ValueError("a Notion page link or id (in Notion: Share, then Copy link)")


def _matching(pattern: str, expected: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(expected)
        return text

    return AfterValidator(check)


PageId = Annotated[str, AfterValidator(_page_id)]
# It becomes a folder name, so a cloned repository must not be able to put a path in it.
LocalId = Annotated[str, _matching(r"[A-Za-z0-9_-]{1,64}", "up to 64 letters, digits, - and _")]
Profile = Annotated[str, _matching(r"[^\s@]+@[^\s@]+", "name@version, such as default@1.0.0")]
Commit = Annotated[str, _matching(r"[0-9a-fA-F]{40}", "a full commit hash of 40 hex digits")]
Digest = Annotated[str, _matching(r"sha256:[0-9a-fA-F]{64}", "sha256: followed by 64 hex digits")]


class DatabaseChoice(Section):
    """Which database fills a role, and how its columns map to Lore's fields."""

    database: Name | None = Field(
        default=None, description="The database's title, link or id, or a data source's id."
    )
    columns: dict[str, str | None] = Field(
        default={},
        description="Lore's field name to your column's name or property id; null unbinds it.",
    )
    values: dict[str, dict[str, str]] = Field(
        default={}, description="For each of Lore's fields, your option names to Lore's values."
    )
    ignored: SkipJsonSchema[bool] = Field(
        default=False, exclude=True, description="The role was set to false. This is not a key."
    )

    @model_validator(mode="before")
    @classmethod
    def _expand_short_form(cls, value: object) -> object:
        if not isinstance(value, bool | str):
            return value
        word = str(value).lower()
        if word in ("false", "no", "off"):
            return {"ignored": True}
        return {} if word == "true" else {"database": value}

    @classmethod
    def __get_pydantic_json_schema__(
        cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler, /
    ) -> JsonSchemaValue:
        schema = handler(core_schema)
        handler.resolve_ref_schema(schema)["type"] = ["object", "string", "boolean"]
        return schema


class Vault(Section):
    page_id: PageId | None = Field(
        default=None, description="The link or id of the Notion page that holds the databases."
    )
    local_id: LocalId | None = Field(
        default=None, description="Names a vault that is not in Notion yet, in place of pageId."
    )
    databases: dict[str, DatabaseChoice] = Field(
        default={},
        description="For a role: a database's title, link or id, false for none, or a mapping.",
        json_schema_extra={"propertyNames": {"enum": list(ROLES)}},
    )


class InstallSource(Section):
    kind: Literal["git", "path"] = Field(description="Where the profile comes from.")
    url: str | None = Field(default=None, description="The repository, for kind git.")
    commit: Commit | None = Field(default=None, description="The commit, for kind git.")
    path: str | None = Field(default=None, description="The folder or file, for kind path.")
    manifest_digest: Digest = Field(description="The digest that the profile must have.")

    @model_validator(mode="after")
    def _is_complete(self) -> "InstallSource":
        if not (self.url and self.commit if self.kind == "git" else self.path):
            raise ValueError("kind git with a url and a commit, or kind path with a path")
        return self


class Profiles(Section):
    allowed_install_sources: tuple[InstallSource, ...] = Field(
        default=(), description="The sources that `lore profile install --yes` may use."
    )


class Project(Section):
    name: Name = Field(description="The project's name in the vault.")
    path: str = Field(description="Its folder, from the config root; . is the catch-all.")
    tags: tuple[str, ...] = Field(default=(), description="Tags for the project.")


class Detect(Section):
    patterns: tuple[str, ...] = Field(default=(), description="Folder patterns for projects.")
    exclude: tuple[str, ...] = Field(default=(), description="Folders that are not projects.")


class Memory(Section):
    synopsis_max_chars: int = Field(default=150, ge=1, le=500, description="Longest synopsis.")


class UpstreamVault(Section):
    name: Name = Field(description="What the vault is called in output.")
    page_id: PageId = Field(description="The link or id of its page.")
    priority: int = Field(default=100, description="Lower numbers come first.")


class KnowledgeSource(Section):
    name: Name = Field(description="What the source is called in output.")
    notion: PageId = Field(description="The link or id of a page or a database.")
    project: Name | None = Field(default=None, description="Unset, it is for every project.")


class PromotionTarget(Section):
    name: Name = Field(description="What the vault is called in commands.")
    page_id: PageId = Field(description="The link or id of its page.")
    require_review: bool = Field(default=False, description="Promote memories as proposed.")


class Auth(Section):
    workspace_id: str | None = Field(
        default=None, description="Picks among the workspaces in ntn's auth.json."
    )
    base_url: str | None = Field(
        default=None, description="Ignored, so that a repository cannot redirect a token."
    )


class EndpointLimit(Section):
    requests_per_second: float | None = Field(default=None, gt=0, description="Average rate.")
    burst_size: int | None = Field(default=None, gt=0, description="Requests sent without a wait.")
    concurrency: int | None = Field(default=None, gt=0, description="Requests in flight at once.")


class RateLimit(Section):
    requests_per_second: float = Field(default=3.0, gt=0, description="Average request rate.")
    burst_size: int = Field(default=3, gt=0, description="Requests sent without a wait.")
    concurrency: int = Field(default=3, gt=0, description="Requests in flight at once.")
    endpoint_overrides: dict[str, EndpointLimit] = Field(
        default={}, description="Limits for single endpoints, such as dataSources.query."
    )


class Notion(Section):
    rate_limit: RateLimit = Field(default_factory=RateLimit, description="The pace of requests.")
    # YAML reads an unquoted version as a date.
    api_version: Annotated[Literal["2026-03-11", "2026-12-01"], BeforeValidator(str)] = Field(
        default="2026-03-11", description="The version of Notion's API. Teammates may differ."
    )
    markdown_version: Annotated[Literal["v1", "v2"] | None, AnyCase] = Field(
        default=None,
        description="The version of Notion's Markdown. By default v1, and v2 on 2026-12-01.",
    )
    timeout_seconds: float = Field(default=65.0, gt=0, description="How long to await an answer.")

    @property
    def markdown_in_use(self) -> str:
        return self.markdown_version or ("v1" if self.api_version == "2026-03-11" else "v2")

    @model_validator(mode="after")
    def _versions_agree(self) -> "Notion":
        if self.markdown_version == "v1" and self.api_version != "2026-03-11":
            raise ValueError(f"API version {self.api_version} has no v1, so remove markdownVersion")
        return self


class BackgroundAgent(Section):
    command: str | None = Field(default=None, description="The program for background runs.")
    args: tuple[str, ...] | None = Field(default=None, description="Its arguments.")


class Hooks(Section):
    auto_save: bool = Field(default=True, description="Save sessions as they go.")
    wake_up: bool = Field(default=True, description="Give context at a session's first prompt.")
    auto_digest: bool = Field(default=True, description="Write a weekly digest per project.")
    learning_extraction: bool = Field(default=True, description="Autosave also keeps learnings.")
    save_interval: int = Field(default=5, ge=1, description="User messages between autosaves.")
    propose_autosave_learnings: bool = Field(
        default=False, description="Save learnings as proposed, for review."
    )
    memory_capture_mode: Annotated[Literal["durable", "conversational"], AnyCase] = Field(
        default="durable", description="What autosave keeps. Unset, it follows the profile."
    )
    recall_every_prompt: bool = Field(
        default=False, description="Give each prompt the memories that clearly match it."
    )
    background_agent: BackgroundAgent = Field(
        default_factory=BackgroundAgent, description="Honoured only in the user-level file."
    )


class Sessions(Section):
    retention_days: int = Field(default=30, gt=0, description="How long transcripts are kept.")


class LoreMd(Section):
    enabled: bool = Field(default=False, description="The daemon keeps .lore.md in step.")
    project: Name | None = Field(default=None, description="Unset, the config root's project.")
    max_bytes: int = Field(default=32_000, ge=500, le=2_000_000, description="The file's budget.")
    pointer: Literal["AGENTS.md", "CLAUDE.md", "none"] = Field(
        default="AGENTS.md", description="The file that gets a pointer to it."
    )


class RunTool(Section):
    enabled: bool = Field(default=True, description="Use the endpoint at all.")
    block_edit: bool = Field(default=True, description="Use it to edit blocks.")
    filter_sql: bool = Field(default=True, description="Use it to filter.")
    search: bool = Field(default=True, description="Use it to search.")
    aggregate: bool = Field(default=True, description="Use it to count.")
    batch_creates: bool = Field(default=False, description="Use it to create pages in batches.")


class Features(Section):
    near_duplicate_probe: bool = Field(default=True, description="Look for near-duplicates.")
    autosave_learning_dedup: bool = Field(default=True, description="Skip repeated learnings.")
    auto_mentions: bool = Field(default=True, description="Record the entities a memory names.")
    auto_citations: bool = Field(default=True, description="Cite the files that a memory names.")
    task_reuse: bool = Field(default=True, description="Reuse an open task that matches.")
    task_crossref: bool = Field(default=True, description="Point out related open tasks.")
    learning_extraction: bool = Field(default=True, description="Extract learnings from sessions.")
    query_planning: bool = Field(default=True, description="Plan a search from its wording.")
    force_semantic_search: bool = Field(default=False, description="Always search by meaning.")
    confidence_factor: bool | None = Field(default=None, description="Retired.")
    run_tool: RunTool = Field(
        default_factory=RunTool, description="A Notion-internal endpoint that Lore does not use."
    )


class Pricing(Section):
    builtin_table: str | None = Field(default=None, description="The price table to use.")
    overrides_path: str | None = Field(default=None, description="A file of your own prices.")


class CostTracking(Section):
    enabled: bool = Field(default=False, description="Keep a local ledger of usage.")
    ledger_path: str | None = Field(default=None, description="The ledger's file.")
    pricing: Pricing = Field(default_factory=Pricing, description="Prices for the ledger.")


class Sync(Section):
    poll_seconds: float = Field(
        default=25.0, gt=0, description="Between polls of memories, tasks, decisions and facts."
    )
    slow_poll_seconds: float = Field(
        default=60.0, gt=0, description="Between polls of projects, topics and entities."
    )
    read_only: bool = Field(default=False, description="Never write to Notion.")
    comments: bool = Field(
        default=True, description="Post conflicts and parked writes as comments in Notion."
    )
    max_source_pages: int = Field(default=10_000, gt=0, description="The largest source.")
    journal_days: int = Field(default=90, gt=0, description="How long the journal is kept.")


class Curation(Section):
    propose_shared: bool = Field(default=False, description="Save shared memories as proposed.")
    propose_unscoped: bool = Field(
        default=False, description="Also save memories and decisions with no scope as proposed."
    )


class Scopes(Section):
    domain: Name | None = Field(
        default=None, description="Your domain. Unset, it is any that lists this repository."
    )
    role: Name | None = Field(default=None, description="Your role.")
    repo: Name | None = Field(
        default=None, description="This repository, as owner/name. Unset, its git remote says."
    )
    domains: dict[str, tuple[str, ...]] = Field(
        default={}, description="Each domain's repositories, whose memories its readers see."
    )
    exclude_repos: tuple[str, ...] = Field(
        default=(), description="Repositories whose memories are left out of recall."
    )


class Recall(Section):
    model: Name = Field(
        default="Xenova/all-MiniLM-L6-v2",
        description="The search model: a Hugging Face repository with an ONNX file, or a folder.",
    )
    model_file: Name | None = Field(
        default=None, description="Its ONNX file. Unset, the int8 one if there is one."
    )
    query_prefix: str = Field(default="", description="Put before a query, as e5 models need.")
    passage_prefix: str = Field(default="", description="Put before a passage.")
    pooling: Annotated[Literal["mean", "cls"], AnyCase] = Field(
        default="mean", description="How the model's token vectors become one."
    )
    keyword_weight: float = Field(
        default=0.4, ge=0, le=1, description="The share of a score that comes from keywords."
    )
    single_valued: tuple[str, ...] = Field(
        default=("owned_by", "created_by"),
        description="Predicates that allow a subject one object.",
    )
    wake_up_tokens: int = Field(default=4_000, ge=100, description="The budget of a wake-up.")
    log_queries: bool = Field(default=True, description="Keep this machine's queries.")
    log_days: int = Field(default=30, gt=0, description="How long queries are kept.")
    share_usage: bool = Field(
        default=False, description="Send Last Referenced At and fact scores to Notion once a day."
    )


class Llm(Section):
    command: Name | None = Field(
        default=None, description="A program that reads a prompt on stdin."
    )
    args: tuple[str, ...] | None = Field(
        default=None,
        description="Its arguments. Unset, claude and codex get ones that allow no tools.",
    )
    url: Name | None = Field(default=None, description="Or an OpenAI-compatible API root.")
    model: Name | None = Field(default=None, description="The model's name there.")
    timeout_seconds: float = Field(default=120.0, gt=0, description="How long to await an answer.")


class Proxy(Section):
    context_tokens: int = Field(
        default=120_000, ge=500, description="Old turns are replaced by notes past this history."
    )
    anthropic_url: Name | None = Field(default=None, description="Its API root, without /v1.")
    openai_url: Name | None = Field(default=None, description="Its API root, without /v1.")


class Daemon(Section):
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = Field(
        default="info", description="The least severe messages that the daemon logs."
    )
    port: int = Field(
        default=0,
        ge=0,
        le=65_535,
        description="Its port. 0 takes a free one, and then keeps to it.",
    )
    log_format: Annotated[Literal["text", "json"], AnyCase] = Field(
        default="text", description="json writes one object to a line."
    )
    host: Name = Field(
        default="127.0.0.1", description="The address that it listens on. User-level only."
    )
    allowed_hosts: tuple[Name, ...] = Field(
        default=(), description="Other names that it answers to. User-level only."
    )


class SettingsFile(Section):
    """Settings for Lore for Notion, in .lore.yaml or the user-level config.yaml."""

    vault: Vault = Field(default_factory=Vault, description="Which vault this is.")
    profile: Profile | None = Field(default=None, description="The vocabulary, as name@version.")
    profiles: Profiles = Field(default_factory=Profiles, description="Installing profiles.")
    projects: tuple[Project, ...] = Field(default=(), description="Folders and their projects.")
    detect: Detect = Field(default_factory=Detect, description="Accepted, and not consulted.")
    memory: Memory = Field(default_factory=Memory, description="Limits on memories.")
    sources: tuple[KnowledgeSource, ...] = Field(
        default=(), description="Other pages and databases to search. Lore never writes to them."
    )
    upstream_vaults: tuple[UpstreamVault, ...] = Field(
        default=(), description="Other vaults to read from."
    )
    promotion_targets: tuple[PromotionTarget, ...] = Field(
        default=(), description="Vaults that memories can be promoted to."
    )
    auth: Auth = Field(default_factory=Auth, description="Choosing a token. It holds no token.")
    notion: Notion = Field(default_factory=Notion, description="Requests to Notion.")
    hooks: Hooks = Field(default_factory=Hooks, description="Assistants' hooks.")
    sessions: Sessions = Field(default_factory=Sessions, description="Session memory.")
    lore_md: LoreMd = Field(default_factory=LoreMd, description="The file .lore.md.")
    features: Features = Field(default_factory=Features, description="Feature switches.")
    cost_tracking: CostTracking = Field(default_factory=CostTracking, description="Usage ledger.")
    sync: Sync = Field(default_factory=Sync, description="The mirror.")
    sweeps: Sweeps = Field(default_factory=Sweeps, description="Scheduled upkeep.")
    dream: Dream = Field(default_factory=Dream, description="The nightly tidying.")
    curation: Curation = Field(default_factory=Curation, description="Review of what is saved.")
    scopes: Scopes = Field(default_factory=Scopes, description="The reader's context.")
    recall: Recall = Field(default_factory=Recall, description="Search and wake-up.")
    proxy: Proxy = Field(default_factory=Proxy, description="`lore proxy` and `lore run`.")
    llm: Llm = Field(default_factory=Llm, description="Honoured only in the user-level file.")
    daemon: Daemon = Field(default_factory=Daemon, description="The daemon.")


def json_schema() -> dict[str, Any]:
    return {"$schema": GenerateJsonSchema.schema_dialect, **SettingsFile.model_json_schema()}


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
