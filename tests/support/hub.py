"""A stand-in for the Hugging Face Hub, on loopback, that speaks enough of its protocol for the real client."""

import hashlib
import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

INFO = re.compile(r"/api/(?:models|datasets)/(?P<id>[^/]+/[^/]+)(?:/revision/(?P<revision>.+))?")
FILE = re.compile(r"(?:/datasets)?/(?P<id>[^/]+/[^/]+)/resolve/(?P<revision>[^/]+)/(?P<file>.+)")


@dataclass
class StoredRepo:
    commits: dict = field(default_factory=dict)
    main: str = ""
    info: dict = field(default_factory=dict)
    status: int = 200


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.repos, self.downloads, self.authorizations = {}, [], []
        self.trouble = None  # a status to answer everything with, or "silence"
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def push(self, name, files, status=200, commit=None, **info):
        """Commit `files` (a folder, or contents by name) to a repository. Returns the commit."""
        if not isinstance(files, dict):
            files = {str(path.relative_to(files)): path.read_bytes() for path in files.rglob("*") if path.is_file()}
        files = {file: data.encode() if isinstance(data, str) else data for file, data in files.items()}
        repo = self.repos.setdefault(name, StoredRepo())
        repo.main = commit or hashlib.sha1(repr(sorted(files.items())).encode()).hexdigest()
        repo.commits[repo.main], repo.info, repo.status = files, info, status
        return repo.main


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.authorizations += self.headers.get_all("Authorization", [])
        if self.server.trouble == "silence":
            while self.server.trouble:
                time.sleep(0.1)
            return None
        if self.server.trouble:
            return self.answer(self.server.trouble)
        path = unquote(urlsplit(self.path).path)
        match = INFO.fullmatch(path) or FILE.fullmatch(path)
        repo = match and self.server.repos.get(match["id"])
        if not repo:
            return self.answer(404, X_Error_Code="RepoNotFound")
        if repo.status != 200:
            return self.answer(repo.status)
        commit = repo.main if match["revision"] in (None, "main") else match["revision"]
        if commit not in repo.commits:
            return self.answer(404, X_Error_Code="RevisionNotFound")
        files = repo.commits[commit]
        if match.re is INFO:
            siblings = [{"rfilename": name, "size": len(data)} for name, data in files.items()]
            info = {"id": match["id"], "sha": commit, "private": False, "gated": False, "siblings": siblings}
            return self.answer(200, json.dumps(info | repo.info).encode())
        if (data := files.get(match["file"])) is None:
            return self.answer(404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit)
        if self.command == "GET":
            self.server.downloads.append((match["id"], match["file"]))
        return self.answer(200, data, X_Repo_Commit=commit, ETag=f'"{hashlib.sha256(data).hexdigest()}"')

    do_HEAD = do_GET

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in (headers | {"Content_Length": len(body)}).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
