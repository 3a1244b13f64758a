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
XET = re.compile(r"/xet/(?:token|v1/reconstructions/(?P<plan>\w+)|chunks/(?P<chunks>\w+))")
XET_CHUNK = 2**16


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
        self.xet_files = {}  # contents by hash
        self.xet_trouble = None  # a status for the Xet store alone to answer with
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def push(self, name, files, status=200, commit=None, xet=(), **info):
        """Commit `files` (a folder, or contents by name), serving those in `xet` through Xet. Returns the commit."""
        if not isinstance(files, dict):
            files = {str(path.relative_to(files)): path.read_bytes() for path in files.rglob("*") if path.is_file()}
        files = {file: data.encode() if isinstance(data, str) else data for file, data in files.items()}
        self.xet_files |= {hashlib.sha256(files[file]).hexdigest(): files[file] for file in xet}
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
        if path.startswith("/xet/"):
            return self.serve_xet(XET.fullmatch(path))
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
        digest = hashlib.sha256(data).hexdigest()
        headers = {"X_Repo_Commit": commit, "ETag": f'"{digest}"'}
        if digest in self.server.xet_files:
            headers |= {"X_Xet_Hash": digest, "X_Xet_Refresh_Route": f"{self.server.url}/xet/token"}
        return self.answer(200, data, **headers)

    do_HEAD = do_GET

    def serve_xet(self, match):
        """Each file is one run of uncompressed chunks."""
        store = f"{self.server.url}/xet"
        if not match:
            return self.answer(404)
        if not (digest := match["plan"] or match["chunks"]):
            return self.answer(200, X_Xet_Cas_Url=store, X_Xet_Access_Token="xet", X_Xet_Token_Expiration=2**32)
        if self.server.xet_trouble:
            return self.answer(self.server.xet_trouble)
        data = self.server.xet_files[digest]
        chunks = [data[start : start + XET_CHUNK] for start in range(0, len(data), XET_CHUNK)]
        packed = b"".join((b"\0" + len(chunk).to_bytes(3, "little")) * 2 + chunk for chunk in chunks)
        if match["chunks"]:
            return self.answer(206, packed)
        if not self.headers.get("Range", "bytes=0-").startswith("bytes=0-"):
            return self.answer(416)
        span = {"start": 0, "end": len(chunks)}
        source = {"range": span, "url": f"{store}/chunks/{digest}", "url_range": {"start": 0, "end": len(packed) - 1}}
        terms = [{"hash": digest, "unpacked_length": len(data), "range": span}]
        plan = {"offset_into_first_range": 0, "terms": terms, "fetch_info": {digest: [source]}}
        return self.answer(200, json.dumps(plan).encode())

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in (headers | {"Content_Length": len(body)}).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
