"""An OpenAI-compatible server on loopback that answers each prompt with a text from a table."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REFUSAL_CODES = {"temperature": "unsupported_value"}


class Endpoint(ThreadingHTTPServer):
    """`answer` turns a prompt into a text, or into a status to fail with.

    A failure carries `failure_headers`. The parameters in `refuses` get OpenAI's refusal. With `counts_tokens`, each
    character is a token, and `reasoning_tokens` are spent unseen before the first.
    """

    request_queue_size = 128

    def __init__(self, answer, *, refuses=(), counts_tokens=False, reasoning_tokens=0):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer, self.requests, self.headers = answer, [], []
        self.refuses, self.counts_tokens, self.reasoning_tokens = refuses, counts_tokens, reasoning_tokens
        self.failure_headers = {"Retry-After": "0.01"}
        self.context_tokens = 10**6
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def refusal(self, name):
        code = REFUSAL_CODES.get(name, "unsupported_parameter")
        message = f"{code.replace('_', ' ').capitalize()}: '{name}' is not supported with this model."
        return {"message": message, "type": "invalid_request_error", "param": name, "code": code}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(request)
        server.headers.append(self.headers)
        if refused := [name for name in server.refuses if name in request]:
            return self.send(400, {"error": server.refusal(refused[0])})
        limit = request.get("max_tokens") or request["max_completion_tokens"]
        if limit > server.context_tokens:
            return self.send(400, {"error": {"message": "This is more than the model's context length."}})
        chat = "chat" in self.path
        answer = server.answer(request["messages"][0]["content"] if chat else request["prompt"])
        if isinstance(answer, int):
            return self.send(answer, {"error": {"message": "It failed."}}, server.failure_headers)
        text = answer[: max(0, limit - server.reasoning_tokens)] if server.counts_tokens else answer
        choice = {"message": {"content": text}} if chat else {"text": text}
        choice["finish_reason"] = "stop" if text == answer else "length"
        usage = {"completion_tokens_details": {"reasoning_tokens": min(limit, server.reasoning_tokens)}}
        return self.send(200, {"choices": [choice], "usage": usage})

    def send(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass
