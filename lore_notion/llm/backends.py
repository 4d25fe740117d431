"""The two ways to reach a model: a program that reads stdin, and an OpenAI-compatible endpoint."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from lore_notion.llm.programs import without_tools
from lore_notion.model.errors import LoreError, SettingsError
from lore_notion.model.secrets import redacted
from lore_notion.model.text import one_line
from lore_notion.settings.load import Settings
from lore_notion.settings.variables import variable

Complete = Callable[[str, dict[str, Any]], str]  # from a prompt and its answer's schema

BEFORE_PROXY = "LORE_BEFORE_PROXY"  # as JSON, the variables that `lore run` has replaced

_LONGEST_ANSWER_BYTES = 200_000
_REFUSED = (400, 422)
_WITHHELD = ("NOTION_", "LORE_", "GITHUB_TOKEN", "GH_TOKEN", "CLAUDECODE")
# So that a hook in the model's own session does not start another.
_NO_HOOKS = {"LORE_AUTOSAVE": "false", "LORE_BACKGROUND_AGENT": "true"}


class ModelFailure(LoreError):
    """One call failed. It has changed nothing."""


def program(settings: Settings, command: str) -> Complete:
    path = shutil.which(os.path.expanduser(command), path=settings.environ.get("PATH"))  # noqa: PTH111
    if path is None:
        raise SettingsError(
            f"The language model's program, {command}, is not on PATH.",
            hint="Set llm.command in the user-level settings, with any arguments in llm.args.",
        )
    given, timeout_s = settings.llm.args, settings.llm.timeout_seconds
    whole_path = Path(path).absolute()
    own = {**settings.environ, **json.loads(settings.environ.get(BEFORE_PROXY) or "{}")}
    env = {
        k: v for k, v in own.items() if v is not None and not k.startswith(_WITHHELD)
    } | _NO_HOOKS

    def complete(prompt: str, schema: dict[str, Any]) -> str:
        # An empty folder, so that it finds no project's instructions, servers or .lore.yaml.
        with (
            tempfile.TemporaryDirectory() as folder,
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as err,
        ):
            try:
                words = without_tools(whole_path, env, Path(folder)) if given is None else given
                with subprocess.Popen(
                    [whole_path, *words],
                    stdin=subprocess.PIPE,
                    stdout=out,
                    stderr=err,
                    cwd=folder,
                    env=env,
                    start_new_session=True,
                ) as process:
                    try:
                        process.communicate(prompt.encode(errors="replace"), timeout_s)
                    finally:
                        _stop(process)
            except subprocess.TimeoutExpired:
                raise ModelFailure(f"{command} did not answer in {timeout_s:g} s.") from None
            except OSError as error:
                raise ModelFailure(f"{command} cannot be run: {error.strerror}.") from error
            source = err if process.returncode else out
            source.seek(0)
            text = source.read(_LONGEST_ANSWER_BYTES).decode(errors="replace")
        if process.returncode:
            raise ModelFailure(f"{command} exited with {process.returncode}: {one_line(text, 160)}")
        return text

    return complete


def endpoint(settings: Settings) -> Complete:
    import httpx

    chosen = settings.llm
    if settings.env.offline:
        raise SettingsError("LORE_OFFLINE is set, so the model is not called.", hint="Unset it.")
    url = f"{(chosen.url or '').rstrip('/').removesuffix('/chat/completions')}/chat/completions"
    key = variable(settings.environ, "LORE_LLM_API_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    sampling = {"temperature": 0}  # until the model refuses it

    def post(request: dict[str, Any]) -> httpx.Response:
        sent = request | sampling
        answer = httpx.post(url, json=sent, headers=headers, timeout=chosen.timeout_seconds)
        if (
            answer.status_code in _REFUSED
            and "temperature" in sent
            and "temperature" in answer.text
        ):
            sampling.clear()
            return post(request)
        return answer

    def complete(prompt: str, schema: dict[str, Any]) -> str:
        request: dict[str, Any] = {
            "model": chosen.model or "default",
            "messages": [{"role": "user", "content": prompt}],
        }
        # A small model keeps to a schema only when its server enforces it, and not all servers can.
        enforced = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        try:
            for form in (enforced, {"type": "json_object"}):
                answer = post(request | {"response_format": form})
                if answer.status_code not in _REFUSED:
                    break
            if answer.is_error:
                reason = one_line(redacted(_reason_in(answer.text), [key] if key else []), 300)
                raise ModelFailure(
                    f"The model's endpoint answered {answer.status_code}. {reason}".strip()
                )
            return str(answer.json()["choices"][0]["message"]["content"])[:_LONGEST_ANSWER_BYTES]
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ModelFailure(f"The model's endpoint failed: {type(error).__name__}.") from None
        except (ValueError, LookupError, TypeError):
            raise ModelFailure("The model's endpoint did not answer as OpenAI's does.") from None

    return complete


def _reason_in(text: str) -> str:
    try:
        return str(json.loads(text)["error"]["message"])
    except (ValueError, LookupError, TypeError):
        return text[:2_000]


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Kills the process, and on POSIX its children too."""
    if process.poll() is None:
        with suppress(OSError):
            if os.name == "posix":
                os.killpg(process.pid, signal.SIGKILL)
            else:
                process.kill()
