"""An OpenAI-compatible endpoint that refuses a request."""

import pytest

from lore_notion.llm.backends import ModelFailure, endpoint
from lore_notion.settings.load import load_settings
from tests.support.http import answering


def model_at(url, tmp_path):
    env = {"LORE_HOME": str(tmp_path), "LORE_LLM_URL": url, "LORE_LLM_API_KEY": "made-up-key"}
    return endpoint(load_settings(tmp_path, env, required=False))


def test_a_temperature_that_is_refused_is_not_sent_again(tmp_path):
    sent = []

    def respond(path, headers, request):
        sent.append(("temperature" in request, request["response_format"]["type"]))
        if "temperature" in request:
            return 400, {"error": {"message": "Unsupported value: 'temperature'."}}
        return 200, {"choices": [{"message": {"content": "{}"}}]}

    with answering(respond) as url:
        complete = model_at(url, tmp_path)
        assert complete("A", {}) == complete("B", {}) == "{}"
    assert sent == [(True, "json_schema"), (False, "json_schema"), (False, "json_schema")]


def test_an_error_gives_the_servers_reason_without_the_key(tmp_path):
    refusal = 401, {"error": {"message": "Incorrect API key: made-up-key"}}
    with answering(lambda *_: refusal) as url, pytest.raises(ModelFailure) as failure:
        model_at(url, tmp_path)("A", {})
    assert str(failure.value).endswith("401. Incorrect API key: [redacted]")
