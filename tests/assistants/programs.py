"""How to run each real assistant headless, with an empty home, against the scripted model."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

KEY = "made-up-key"
WINDOW = 100_000  # tokens, for the assistants that are told the model's size


def installed_programs():
    return Path(os.environ["LORE_TEST_HOSTS"]) / "node_modules/.bin"


def merge_json(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings))


class Program:
    key = ""

    def __init__(self, shell, model):
        self.shell, self.model, self.home = shell, model, shell.project.parent / "user"
        self.home.mkdir(exist_ok=True)
        folders = (installed_programs(), Path(shutil.which("node")).parent, "/usr/bin", "/bin")
        self.path_without_lore = os.pathsep.join(map(str, folders))
        shell.env |= {"HOME": str(self.home), "LORE_EMBEDDINGS": "off"}
        shell.env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{self.path_without_lore}"
        self.env = self.configure()

    def run(self, prompt, *, resume=False, cwd=None, env=None, prefix=()):
        """Returns the requests that reached the model."""
        first, cwd = len(self.model.asked), cwd or self.shell.project
        done = subprocess.run(
            [*prefix, *self.command(prompt, resume)],
            cwd=cwd,
            env=self.shell.env | self.env | {"PWD": str(cwd)} | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=90,
        )
        self.output = done.stdout + done.stderr
        print(self.output)
        assert done.returncode == 0
        return self.model.asked[first:]


class ClaudeCode(Program):
    key, full = "claude", 990_000

    def configure(self):
        merge_json(self.home / ".claude/settings.json", {"enableAllProjectMcpServers": True})
        return {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def command(self, prompt, resume):
        again = ["--continue"] * resume
        return ["claude", *again, "-p", prompt, "--allowedTools", "mcp__lore"]


class Codex(Program):
    key, full = "codex", WINDOW - 1_000

    def configure(self):
        (self.home / ".codex").mkdir(exist_ok=True)
        (self.home / ".codex/config.toml").write_text(
            f'model = "scripted"\nmodel_provider = "mine"\nmodel_context_window = {WINDOW}\n\n'
            f'[model_providers.mine]\nname = "Mine"\nbase_url = "{self.model.url}/v1"\n'
            'env_key = "MY_KEY"\nwire_api = "responses"\n\n'
            f'[projects."{self.shell.project}"]\ntrust_level = "trusted"\n'
        )
        return {"MY_KEY": KEY}

    def command(self, prompt, resume):
        again = ["resume", "--last"] * resume
        return ["codex", "exec", "--dangerously-bypass-hook-trust", *again, prompt]


class OpenCode(Program):
    key, full = "opencode", WINDOW - 1_000

    def configure(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": KEY},
            "models": {"scripted": {"limit": {"context": WINDOW, "output": 4_000}}},
        }
        settings = {"model": "mine/scripted", "provider": {"mine": provider}}
        merge_json(self.home / ".config/opencode/opencode.json", settings)
        return {
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "npm_config_offline": "true",  # it would retry installing its plugin types for a minute
        }

    def command(self, prompt, resume):
        return ["opencode", "run", *["--continue"] * resume, prompt]


class Pi(Program):
    key, full = "pi", WINDOW - 1_000

    def configure(self):
        provider = {"baseUrl": f"{self.model.url}/v1", "api": "openai-completions", "apiKey": KEY}
        provider["models"] = [{"id": "scripted", "contextWindow": WINDOW}]
        merge_json(self.home / ".pi/agent/models.json", {"providers": {"mine": provider}})
        merge_json(self.home / ".pi/agent/settings.json", {"compaction": {"keepRecentTokens": 10}})
        return {"PI_OFFLINE": "1"}

    def command(self, prompt, resume):
        again = ["--continue"] * resume
        return ["pi", "--approve", "--model", "mine/scripted", *again, "-p", prompt]


class Gemini(Program):
    key, full = "gemini", 900_000

    def configure(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        merge_json(self.home / ".gemini/settings.json", settings)
        return {
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": KEY,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def command(self, prompt, resume):
        again = ["--resume", "latest"] * resume
        return ["gemini", "-m", "gemini-2.5-pro", "--approval-mode", "yolo", *again, "-p", prompt]


PROGRAMS = {program.key: program for program in (ClaudeCode, Codex, OpenCode, Pi, Gemini)}
