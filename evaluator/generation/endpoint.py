"""Sampling from an OpenAI-compatible server, such as vLLM or llama.cpp."""

import os
from concurrent.futures import ThreadPoolExecutor

import httpx2

from detectors import openai_api
from evaluator.errors import InputError
from evaluator.generation.tasks import Task


class EndpointGenerator:
    """A batch is sent as simultaneous requests. The API has no repetition penalty, so the server's own applies."""

    def __init__(self, model: str, url: str) -> None:
        self.model, self.url = model, url

    def __call__(self, task: Task, texts: list[str], seeds: list[int]) -> list[str]:
        key = os.environ.get("DETECTBOARD_ENDPOINT_KEY")
        try:
            with openai_api.connect(key) as client, ThreadPoolExecutor(len(texts)) as pool:
                return list(pool.map(lambda text, seed: self._complete(client, task, text, seed), texts, seeds))
        except openai_api.EndpointError as error:
            raise InputError(f"{error} What was generated so far is kept, so building again resumes.") from None

    def _complete(self, client: httpx2.Client, task: Task, text: str, seed: int) -> str:
        prompt = task.prompt.format(text=text)
        body = {"model": self.model, "seed": seed, "max_tokens": task.max_new_tokens}
        body |= {"temperature": task.temperature, "top_p": task.top_p}
        body |= {"messages": [{"role": "user", "content": prompt}]} if task.chat else {"prompt": prompt}
        return openai_api.complete(client, self.url, body)
