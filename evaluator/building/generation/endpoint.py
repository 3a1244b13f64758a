"""Sampling from an OpenAI-compatible server, such as vLLM or llama.cpp."""

import os
from concurrent.futures import ThreadPoolExecutor

from detectors import openai_api
from evaluator.building.generation.tasks import Task
from evaluator.errors import InputError
from evaluator.records import Json


class EndpointGenerator:
    """Samples text from a model on a server.

    A batch is sent as simultaneous requests. The API has no repetition penalty, so the server's own applies.
    """

    def __init__(self, model: str, url: str) -> None:
        self.client = openai_api.Client(url, model, os.environ.get("DETECTBOARD_ENDPOINT_KEY"))

    def __call__(self, task: Task, texts: list[str], seeds: list[int]) -> list[str]:
        """Return one output for each text, each sampled from its own seed."""
        try:
            with ThreadPoolExecutor(len(texts)) as pool:
                return list(pool.map(lambda text, seed: self._complete(task, text, seed), texts, seeds))
        except openai_api.EndpointError as error:
            raise InputError(f"{error} What was generated so far is kept, so building again resumes.") from None

    def _complete(self, task: Task, text: str, seed: int) -> str:
        """Request one completion, as a chat if the task is one."""
        prompt = task.prompt.format(text=text)
        body: Json = {"seed": seed, "temperature": task.temperature, "top_p": task.top_p}
        if task.chat:
            body["messages"] = [{"role": "user", "content": prompt}]
        else:
            body["prompt"] = prompt
        return self.client.complete(body, task.max_new_tokens).text
