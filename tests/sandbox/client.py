"""A thin client for the sandbox's own tests."""

import httpx


def text(content):
    return [{"text": {"content": content}}]


def titles(answer):
    cells = (row["properties"]["Name"]["title"] for row in answer["results"])
    return ["".join(item["plain_text"] for item in cell) for cell in cells]


class Refusal(Exception):
    """Reads as `<status> <code>: <message>`."""

    def __init__(self, response):
        self.response = response
        self.body = response.json()
        super().__init__(f"{response.status_code} {self.body['code']}: {self.body['message']}")


class Api:
    def __init__(self, notion, token=None, version="2026-03-11", base_url=None):
        self.notion = notion
        self.http = httpx.Client(
            transport=None if base_url else notion.transport(),
            base_url=f"{base_url or 'http://127.0.0.1:0'}/v1/",
            headers={"Authorization": f"Bearer {token or notion.token}", "Notion-Version": version},
            trust_env=False,
        )

    def send(self, method, path, body=None):
        response = self.http.request(method, path, json=body)
        if response.is_error:
            raise Refusal(response)
        return response.json()

    def get(self, path):
        return self.send("GET", path)

    def post(self, path, **body):
        return self.send("POST", path, body)

    def patch(self, path, **body):
        return self.send("PATCH", path, body)

    def create(self, db, properties=None, **body):
        parent = {"data_source_id": self.notion.data_source(db)}
        return self.post("pages", parent=parent, properties=properties or {}, **body)

    def set(self, page, **properties):
        return self.patch(f"pages/{page}", properties=properties)["properties"]

    def query(self, db, parameters="", **body):
        return self.post(f"data_sources/{self.notion.data_source(db)}/query{parameters}", **body)

    def pages_of(self, db, **body):
        answers = [self.query(db, **body)]
        while answers[-1]["has_more"]:
            answers.append(self.query(db, **body, start_cursor=answers[-1]["next_cursor"]))
        return answers

    def schema(self, db):
        return self.get(f"data_sources/{self.notion.data_source(db)}")["properties"]

    def alter(self, db, **properties):
        path = f"data_sources/{self.notion.data_source(db)}"
        return self.patch(path, properties=properties)["properties"]

    def markdown(self, page, command, **arguments):
        return self.patch(f"pages/{page}/markdown", type=command, **{command: arguments})

    def stamp(self, page):
        return self.get(f"pages/{page}")["last_edited_time"]

    def read(self, page, version="v1"):
        return self.get(f"pages/{page}/markdown?markdown_version={version}")["markdown"]

    def replace(self, page, markdown, version="v1"):
        command = {"type": "replace_content", "replace_content": {"new_str": markdown}}
        return self.patch(f"pages/{page}/markdown", markdown_version=version, **command)

    def update(self, page, old, new, version="v1"):
        updates = {"content_updates": [{"old_str": old, "new_str": new}]}
        command = {"type": "update_content", "update_content": updates}
        return self.patch(f"pages/{page}/markdown", markdown_version=version, **command)
