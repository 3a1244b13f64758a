"""Sampling from an OpenAI-compatible server, such as vLLM or llama.cpp."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx2

from evaluator.errors import InputError
from evaluator.generation.tasks import Task

PAUSES = (0, 1, 4, 15)  # seconds before each try


class EndpointGenerator:
    """A batch is sent as simultaneous requests. The API has no repetition penalty, so the server's own applies."""

    def __init__(self, model: str, url: str) -> None:
        self.model, self.url = model, url.rstrip("/")
        key = os.environ.get("DETECTBOARD_ENDPOINT_KEY")
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}

    def __call__(self, task: Task, texts: list[str], seeds: list[int]) -> list[str]:
        with httpx2.Client(headers=self.headers, timeout=600) as client, ThreadPoolExecutor(len(texts)) as pool:
            return list(pool.map(lambda text, seed: self._complete(client, task, text, seed), texts, seeds))

    def _complete(self, client: httpx2.Client, task: Task, text: str, seed: int) -> str:
        prompt = task.prompt.format(text=text)
        body = {"model": self.model, "seed": seed, "max_tokens": task.max_new_tokens}
        body |= {"temperature": task.temperature, "top_p": task.top_p}
        body |= {"messages": [{"role": "user", "content": prompt}]} if task.chat else {"prompt": prompt}
        response = self._post(client, f"{self.url}/{'chat/' if task.chat else ''}completions", body)
        try:
            choice = response.json()["choices"][0]
            return str((choice["message"]["content"] if task.chat else choice["text"]) or "")
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{self.url} did not answer as an OpenAI-compatible server does.") from None

    def _post(self, client: httpx2.Client, url: str, body: dict[str, Any]) -> httpx2.Response:
        for pause in PAUSES:
            time.sleep(pause)
            try:
                response = client.post(url, json=body)
            except httpx2.TransportError as error:
                problem = f"could not be reached ({error})"
                continue
            if response.is_success:
                return response
            problem = f"answered {response.status_code} ({response.text:.200})"
            if response.status_code != 429 and not response.is_server_error:
                break
        raise InputError(f"{url} {problem}. What was generated so far is kept, so building again resumes.")
