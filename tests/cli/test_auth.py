import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

GOOD = "ntn_0123456789abcdef"
ME = {
    "object": "user",
    "id": "00000000-0000-4000-8000-000000000001",
    "name": "Lore bot",
    "type": "bot",
    "bot": {"owner": {"type": "workspace", "workspace": True}, "workspace_name": "Acme"},
}
REFUSAL = {"object": "error", "status": 401, "code": "unauthorized", "message": "Invalid."}


class UsersMe(BaseHTTPRequestHandler):
    def do_GET(self):
        accepted = (self.path, self.headers["Authorization"]) == ("/v1/users/me", f"Bearer {GOOD}")
        body = json.dumps(ME if accepted else REFUSAL).encode()
        self.send_response(200 if accepted else 401)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(autouse=True)
def notion(isolated, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), UsersMe) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("LORE_NOTION_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        yield
        server.shutdown()


def auth(*args, stdin="", exits=0, **env):
    done = subprocess.run(
        [sys.executable, "-m", "lore_notion", "auth", *args],
        input=stdin,
        env=os.environ | env,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == exits, done.stderr
    assert "ntn_" not in done.stdout + done.stderr and "Traceback" not in done.stderr
    return done


def test_login_status_and_logout(tmp_path):
    said = auth("login", stdin=f"{GOOD}\n").stdout
    assert "Lore bot in Acme" in said and str(tmp_path / "lore-home" / "tokens.json") in said
    status = json.loads(auth("--json", "status").stdout)
    assert (status["authenticated"], status["workspace"]) == (True, "Acme")
    assert "Removed" in auth("--logout", "-y").stdout
    assert "lore auth login" in auth(exits=1).stderr


def test_a_refused_token_is_not_stored(tmp_path):
    [line] = auth("login", stdin="ntn_revoked0000", exits=1).stderr.splitlines()
    assert "not stored" in line
    assert not (tmp_path / "lore-home").exists()


def test_login_without_input_shows_the_steps():
    assert "New token" in auth("login", exits=1).stderr


def test_a_token_from_the_environment_leaves_nothing_on_disk(tmp_path):
    assert auth("--whoami", NOTION_API_TOKEN=GOOD).stdout == "Lore bot in Acme\n"
    assert "still set" in auth("logout", NOTION_API_TOKEN=GOOD).stdout
    assert list(tmp_path.iterdir()) == []


def test_status_of_a_revoked_token_is_still_one_document():
    status = json.loads(auth("status", "--json", exits=1, NOTION_API_TOKEN="ntn_revoked").stdout)
    assert (status["authenticated"], status["source"]) == (False, "NOTION_API_TOKEN")
    assert status["error"]


def test_offline_status_asks_nobody():
    assert "Not checked" in auth(NOTION_API_TOKEN="ntn_revoked", LORE_OFFLINE="1").stdout


def test_classics_login_flag_points_to_ours():
    [line] = auth("--login", exits=1).stderr.splitlines()
    assert "lore auth login" in line


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_at_a_terminal_the_token_is_not_shown():
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "lore_notion", "auth", "login"]
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(command, start_new_session=True, **streams) as process:
        os.close(theirs)
        screen = b""
        while b"Token:" not in screen:
            screen += os.read(ours, 4096) or pytest.fail(screen.decode())
        os.write(ours, f"{GOOD}\n".encode())
        while b"Next:" not in screen:
            screen += os.read(ours, 4096) or pytest.fail(screen.decode())
    os.close(ours)
    assert process.returncode == 0
    assert b"New token" in screen and GOOD.encode() not in screen
