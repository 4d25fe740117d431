"""Every operation in turn, as one story, and what Notion must hold at its end."""

from lore_notion.ops.table import all_operations

# A name for its result's id, the operation, its arguments, and words that its answer must have.
# `@name` in an argument stands for that id.
TOUR = [
    ("note", "memory save", {"title": "InvoiceSync hits 429s", "content": "Back off.", "kind": "incident", "topicName": "Limits", "tags": ["api"], "category": "lesson"}, "Saved memory"),
    ("book", "memory save", {"title": "Restarting InvoiceSync", "content": "Drain first.", "kind": "runbook"}, "Saved"),
    ("state", "memory save", {"title": "Auth", "content": "v1", "subject": "auth", "replace": True}, "Saved"),
    ("", "memory save", {"title": "Auth", "content": "v2", "subject": "auth", "replace": True}, "revision 2"),
    ("", "memory history", {"subject": "auth"}, "Revision 2"),
    ("", "memory update", {"memoryId": "@note", "synopsis": "100 a minute", "expiresAt": "2099-01-01"}, "Updated"),
    ("", "memory reinforce", {"memoryId": "@note"}, "seen 2 times"),
    ("", "memory verify", {"memoryId": "@note"}, "Verified"),
    ("", "memory get", {"memoryId": "@note"}, "Back off."),
    ("", "memory expand", {"ids": ["@book", "@note"]}, "Drain first."),
    ("", "memory suggest-topic-key", {"title": "The JWT model", "kind": "decision"}, "decision/jwt-model"),
    ("", "memory compare", {"memoryIdA": "@note", "memoryIdB": "@book", "verdict": "related", "reason": "Same job"}, "Recorded"),
    ("yes", "memory save", {"title": "Good idea", "content": "Yes", "status": "proposed"}, "Saved"),
    ("no", "memory save", {"title": "Bad idea", "content": "No", "status": "proposed"}, "Saved"),
    ("spam", "memory save", {"title": "Spam", "content": "Buy", "status": "proposed"}, "Saved"),
    ("", "inbox list", {}, "3 proposed"),
    ("", "memory approve", {"memoryId": "@yes", "reviewer": "Ada"}, "Approved"),
    ("", "memory reject", {"memoryId": "@no", "reviewer": "Ada", "reason": "Wrong"}, "Rejected"),
    ("", "inbox archive", {"memoryId": "@spam"}, "Archived"),
    ("better", "memory supersede", {"memoryId": "@yes", "title": "Better idea", "content": "Yes, and"}, "Superseded"),
    ("", "memory archive", {"memoryId": "@better"}, "Archived"),
    ("old", "decision create", {"decision": "Use cookies", "rationale": "Simple", "affects": ["Auth"]}, "Created"),
    ("new", "decision create", {"decision": "Use JWT", "rationale": "Stateless"}, "Created"),
    ("", "decision supersede", {"newDecisionId": "@new", "oldDecisionId": "@old"}, "Superseded"),
    ("", "decision review", {"decisionId": "@new", "reviewBy": "2020-01-01"}, "2020-01-01"),
    ("", "decision update", {"decisionId": "@new", "consequences": "Keys to rotate"}, "Updated decision"),
    ("", "decision list", {}, "1 decision"),
    ("", "decision get", {"decisionId": "@old"}, "Use JWT"),
    ("", "decision context", {"entity": "auth"}, "Use JWT"),
    ("fact", "fact create", {"subject": "Auth", "predicate": "uses", "object": "Redis", "sourceMemoryId": "@new"}, "Created"),
    ("", "fact extend", {"factId": "@fact", "reviewBy": "2030-01-01"}, "2030-01-01"),
    ("", "fact list", {"predicate": "uses"}, "Auth uses Redis"),
    ("", "entities alias", {"entity": "Auth", "aliases": ["login"]}, "Added"),
    ("", "entities update", {"entity": "Auth", "kind": "system"}, "Updated"),
    ("", "entities list", {}, "Auth [login]"),
    ("", "entities merge", {"source": "Redis", "into": "Auth"}, "would change"),
    ("", "query ask", {"entity": "Auth"}, "Auth uses Redis"),
    ("", "fact invalidate", {"factId": "@fact", "sourceMemoryId": "@note"}, "Invalidated"),
    ("task", "task create", {"subject": "Rotate keys", "dueDate": "2020-01-01"}, "Created task:"),
    ("other", "task create", {"subject": "Write docs"}, "Created task:"),
    ("", "task update", {"taskId": "@task", "state": "blocked", "blockedBy": "Legal"}, "blocked"),
    ("", "task get", {"taskId": "@task"}, "Blocked By: Legal"),
    ("", "task list", {}, "blocked by Legal"),
    ("", "task reconcile", {}, "0 tasks"),
    ("", "query audit", {}, "2 rows due"),
    ("", "task close", {"taskId": "@task", "reason": "Rotated"}, "Closed"),
    ("", "task close-many", {"ids": ["@task", "@other"], "state": "cancelled"}, "Closed 1 task; 1 already"),
    ("", "pinned pin", {"memoryId": "@note", "priority": 5}, "Pinned"),
    ("", "pinned pin", {"memoryId": "@book"}, "Pinned"),
    ("", "pinned update", {"memoryId": "@note", "priority": 9}, "Updated"),
    ("", "pinned unpin", {"memoryId": "@book"}, "Unpinned"),
    ("", "pinned list", {}, "1 of 1 pin"),
    ("", "procedure scan-candidates", {}, "procedure/invoicesync"),
    ("way", "procedure propose", {"title": "Unstick it", "steps": ["Drain, then wait"], "sourceMemoryIds": ["@note", "@book"]}, "Proposed"),
    ("", "procedure deprecate", {"memoryId": "@book", "reason": "Automated"}, "Deprecated"),
    ("", "project save", {"name": "Web"}, "Created"),
    ("", "project list", {}, "Billing"),
    ("", "project get", {"name": "Billing"}, "Limits"),
    ("", "project topics", {}, "Limits"),
    ("", "query recall", {"topicName": "limit"}, "1 memory"),
    ("", "query search", {"query": "back off", "explain": True}, "Score trace"),
    ("", "context wake-up", {}, "Pinned Context"),
    ("", "context digest", {}, "Use JWT"),
    ("", "conflicts scan", {}, "to judge"),
    ("", "debt scan", {}, "overdue_governance"),
    ("", "debt create-tasks", {"dryRun": True}, "DRY-RUN CREATE task:"),
    ("", "dream run", {"allowUnscoped": True}, "No language model was used"),
    ("", "dream log", {}, "1 Dream"),
    ("dream", "dream show", {}, "the whole vault"),
    ("", "dream approve", {"run": "@dream"}, "Approved 0"),
    ("", "dream dismiss", {"run": "@dream"}, "Dismissed 0"),
    ("", "dream rollback", {"run": "@dream"}, "Rolled back 0"),
    ("", "digest write", {"dryRun": True}, "Use JWT"),
    ("", "lore-md export", {}, "Wrote .lore.md"),
    ("", "lore-md import", {}, "0 new and 0 edited"),
    ("", "query history", {"id": "@note"}, "100 a minute"),
    ("", "context status", {}, "0 active"),
]  # fmt: skip


def take_tour(call, *, mcp):
    """`call` takes an operation and its arguments, and returns its answer's text and its id."""
    ids, operations = {}, all_operations()

    def filled(value):
        if isinstance(value, list):
            return [*map(filled, value)]
        return ids[value[1:]] if str(value).startswith("@") else value

    for name, operation, arguments, said in TOUR:
        if operations[operation].mcp or not mcp:
            text, ids[name] = call(
                operations[operation], {k: filled(v) for k, v in arguments.items()}
            )
            assert said in text, operation
    return ids


def check_notion(notion, shell, ids):
    shell.run("sync")
    page = {
        name: shell.json("history", row_id)["id"]
        for name, row_id in ids.items()
        if name not in ("", "dream")
    }
    expected = {
        "note": (
            {
                "Kind": "incident",
                "Synopsis": "100 a minute",
                "Lifetime": "expires",
                "Seen Count": 2,
            },
            {
                "Pinned": True,
                "Pinned Priority": 9,
                "Category": "lesson",
                "Compared With": [page["book"]],
            },
            "> Pinned block updated",
        ),
        "book": ({"Status": "deprecated"}, "> Unpinned", "## Deprecated (", "Automated"),
        "state": (
            {"Kind": "state", "Topic Key": "state/auth", "Revision Count": 2},
            "---\n## Revision 2 (",
        ),
        "yes": ({"Status": "superseded"}, "**Verdict:** approved\n**Reviewer:** "),
        "no": ({"Status": "rejected"}, "**Reason:** Wrong"),
        "old": ({"Status": "superseded"}, "Simple"),
        "new": ({"Status": "accepted", "Supersedes": [page["old"]], "Review By": "2020-01-01"},),
        "fact": ({"Object": "Redis", "Confidence Score": 0.45, "Invalidated By": [page["note"]]},),
        "task": (
            {"Task State": "done", "Entity": "Rotate keys", "Blocked By": "Legal"},
            ") - done\nRotated",
        ),
        "other": ({"Task State": "cancelled"},),
        "way": (
            {"Kind": "procedure", "Status": "proposed"},
            f"1. Drain, then wait\n## Sources\n- {page['note']}",
        ),
    }
    for name, parts in expected.items():
        for part in parts:
            if isinstance(part, dict):
                assert {key: notion.cells(page[name]).get(key) for key in part} == part, name
            else:
                assert part in notion.body(page[name]), name
    assert shell.json("memory", "get", ids["better"])["archived"]
    shell.run("check", "--deep")
