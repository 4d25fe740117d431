"""Turns a text into a unit vector, with onnxruntime. Threads may share one embedder."""

import os

import numpy as np
from numpy.typing import NDArray

from lore_notion.model.text import one_line
from lore_notion.recall.models import Model, ModelError

Vector = NDArray[np.float32]

_MAX_TOKENS = 256
MAX_CHARS = 4_000  # more than the tokens can hold, so that a huge query is not even tokenised


class Embedder:
    def __init__(self, model: Model) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        self.model = model
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # Texts are short: more threads gain little, and their spinning starves numpy's.
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        try:
            tokenizer = Tokenizer.from_file(str(model.tokenizer))
            tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MAX_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(
                str(model.onnx), options, providers=["CPUExecutionProvider"]
            )
            self._inputs = [given.name for given in self._session.get_inputs()]
            self.width = len(self.query("a"))
        except Exception as error:  # neither library has a common class for a bad file
            raise ModelError(
                f"The search model {model.name} cannot be run: {one_line(str(error), 160)}",
                hint="`lore index --rebuild` downloads it again.",
            ) from error

    def query(self, text: str) -> Vector:
        return self.embed(self.model.query_prefix + text)[0]

    def passage(self, text: str) -> tuple[Vector, int]:
        """Its vector, and the number of tokens that it took."""
        return self.embed(self.model.passage_prefix + text)

    def embed(self, text: str) -> tuple[Vector, int]:
        # One text at a time: with int8 weights, a vector would depend on the rest of its batch.
        readable = text[:MAX_CHARS].encode(errors="replace").decode()
        ids = np.array([self._tokenizer.encode(readable).ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
        feed = {name: given.get(name, np.zeros_like(ids)) for name in self._inputs}
        output = self._session.run(None, feed)[0][0]
        if output.ndim == 2:  # a vector for each token
            output = output[0] if self.model.pooling == "cls" else output.mean(axis=0)
        vector: Vector = (output / (np.linalg.norm(output) or 1)).astype(np.float32)
        return vector, ids.size
