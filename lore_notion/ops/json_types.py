"""The JSON shapes that several operations return. `render_json.py` builds them."""

from typing import NotRequired, TypedDict

from lore_notion.ops.operation import Result

# For a result that is built by unpacking: `{**task_json(row), **RESULT_BASE}`. It adds no key, but
# mypy accepts such a literal only if one of its parts declares the optional keys of `Result`.
RESULT_BASE: Result = {}


class BriefJson(TypedDict):
    id: str
    title: str


class ScopeJson(TypedDict):
    kind: str | None
    key: str | None
    audience: str | None
    lifetime: str | None
    expiresAt: str | None


class PinJson(TypedDict):
    priority: float
    mutability: str


class CitationJson(TypedDict):
    path: str  # of a file, from the top of its checkout; or a page's link
    state: str  # unchanged, changed, moved, missing or unknown, in the caller's checkout
    lines: NotRequired[str]  # such as 40-52: where they are now, if that is known
    movedTo: NotRequired[str]


class MemorySummaryJson(BriefJson):
    """A memory, task or decision, without its body."""

    url: str | None  # None until Notion has the row
    kind: str
    source: str
    status: str
    category: str | None
    reviewBy: str | None
    doneAt: str | None
    decidedAt: str | None
    lastReferencedAt: str | None
    verifiedAt: str | None
    expiresOn: str | None
    revisionCount: float  # Lore writes whole numbers, but a person can type any number in Notion
    seenCount: float
    alternatives: str
    consequences: str
    author: str
    agent: str
    keywords: str
    synopsis: str
    session: str
    blockedBy: str
    entity: str
    topicKey: str
    compareNotes: str
    promotionSourceKey: str
    projectIds: list[str]
    supersedesIds: list[str]
    affectsIds: list[str]
    comparedWith: list[str]
    tags: list[str]
    topicId: str | None
    taskState: str | None  # None unless it is a task
    scope: ScopeJson | None
    pinned: PinJson | None
    stalenessDays: int
    conflictsWith: list[str]
    citations: list[CitationJson]
    archived: bool
    createdAt: str
    updatedAt: str


class MemoryJson(MemorySummaryJson):
    content: str


class FactJson(TypedDict):
    id: str
    subject: str
    object: str
    predicate: str
    validFrom: str | None
    validUntil: str | None
    reviewBy: str | None
    confidence: str
    confidenceScore: float | None
    lastReferencedAt: str | None
    observedAt: str | None
    invalidatedAt: str | None
    sourceMemoryId: str | None
    subjectEntityId: str | None
    objectEntityId: str | None
    invalidatedBySourceMemoryId: str | None
    disputedBy: list[str]  # facts that give its subject another object, where only one can be
    projectIds: list[str]
    scope: ScopeJson | None
    createdAt: str


class TaskJson(BriefJson):
    state: str
    projectIds: list[str]
    entity: str | None  # None if it is the title
    reviewBy: str | None
    blockedBy: str | None
    assigneeIds: list[str]  # Notion's user ids


class NamedJson(TypedDict):
    id: str
    name: str


class EntityJson(NamedJson):
    aliases: list[str]


class ProjectNameJson(TypedDict):
    id: str | None  # None for a project that only .lore.yaml names so far
    name: str


class ProjectJson(ProjectNameJson):
    path: str
    type: str
    status: str
    description: str


class PlacementJson(TypedDict):
    """A row's project and topic. With several, the id is the first's and the label names all."""

    projectId: str | None
    projectLabel: str | None
    topicId: str | None
    topicLabel: str | None
