"""Settings. Everything that differs between deployments comes from the environment; see docs/hosting.md."""

import os
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.http.request import split_domain_port
from django.utils.functional import lazy

from leaderboard import environment
from leaderboard.environment import choice, number
from leaderboard.home import home_path, secret

PACKAGE = Path(__file__).parent
HOME = home_path()

SECRET_KEY = lazy(cache(secret), str)("secret_key")  # made at its first use, so that importing this writes nothing
DEBUG = False
PUBLIC_URL = environment.public_url()
_local_url = os.environ.get("DETECTBOARD_LOCAL_URL", "http://127.0.0.1:8000")
SITE_URL = PUBLIC_URL or _local_url  # for links that are made outside a request
ALLOWED_HOSTS = ["127.0.0.1", "localhost", split_domain_port(urlsplit(SITE_URL).netloc)[0]]
if PUBLIC_URL.startswith("http:"):  # every request is given the public address, but forms work at the local one too
    CSRF_TRUSTED_ORIGINS = [_local_url, _local_url.replace("127.0.0.1", "localhost")]
if PUBLIC_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)$"]
    # Browsers' preload lists take only a year or more, so a month commits nobody to them.
    SECURE_HSTS_SECONDS, SECURE_HSTS_INCLUDE_SUBDOMAINS, SECURE_HSTS_PRELOAD = 30 * 86400, True, True
ALLAUTH_TRUSTED_PROXY_COUNT = number("DETECTBOARD_PROXIES", int, 1 if PUBLIC_URL else 0)
METRICS_TOKEN = os.environ.get("DETECTBOARD_METRICS_TOKEN", "")

# Limits on submissions
SUBMISSIONS_PER_DAY = number("DETECTBOARD_SUBMISSIONS_PER_DAY", int, 20)
# Of those that meet hidden text. None leaves it to the release's size, unless the operator has chosen a daily limit.
SUBMISSIONS_PER_WEEK: int | None = None
if os.environ.get("DETECTBOARD_SUBMISSIONS_PER_WEEK") or os.environ.get("DETECTBOARD_SUBMISSIONS_PER_DAY"):
    SUBMISSIONS_PER_WEEK = number("DETECTBOARD_SUBMISSIONS_PER_WEEK", int, 7 * SUBMISSIONS_PER_DAY)
MAX_MODEL_BYTES = number("DETECTBOARD_MODEL_GB", float, 10) * 1e9
MAX_UPLOAD_BYTES = number("DETECTBOARD_UPLOAD_MB", float, 200) * 1e6
MAX_WEIGHTS_BYTES = number("DETECTBOARD_WEIGHTS_MB", float, 1000) * 1e6
MAX_RELEASE_BYTES = 2e9
ATTEMPTS_PER_HOUR = max(60, 3 * SUBMISSIONS_PER_DAY)  # refused ones too, since each costs requests to the Hub
TRIALS_PER_HOUR = number("DETECTBOARD_TRIALS_PER_HOUR", int, 20)
DATA_UPLOAD_MAX_NUMBER_FILES = 520

# Limits on private tests
MAX_TEST_BYTES = number("DETECTBOARD_TEST_MB", float, 100) * 1e6
MAX_TEST_TEXTS = number("DETECTBOARD_TEST_TEXTS", int, 10_000, allow_zero=False)
TEST_TEXTS_PER_WEEK = number("DETECTBOARD_TEST_TEXTS_PER_WEEK", int, 20_000)
TEST_DAYS = number("DETECTBOARD_TEST_DAYS", int, 30, allow_zero=False)

# Jobs
SHARD_TEXTS = number("DETECTBOARD_SHARD_TEXTS", int, 512, allow_zero=False)
LEASE_SECONDS = number("DETECTBOARD_LEASE_SECONDS", float, 30, allow_zero=False)
MODEL_CACHE_BYTES = number("DETECTBOARD_MODEL_CACHE_GB", float, 100) * 1e9
SPARE_SANDBOX = choice("DETECTBOARD_SPARE_SANDBOX", "on", "off") == "on"
MIN_FREE_BYTES = number("DETECTBOARD_LEAST_FREE_MB", float, 500) * 1e6
DETECTOR_LIMITS: dict[str, Any] = {
    field: number(name, float, 0, allow_zero=False) * unit
    for field, name, unit in (
        ("memory_bytes", "DETECTBOARD_MEMORY_GB", 1e9),
        ("call_seconds", "DETECTBOARD_CALL_SECONDS", 1),
    )
    if os.environ.get(name)
}
BROKER_URL = environment.broker_url()

_database: dict[str, Any] = dict(environment.database() or {})
if _database:
    if "postgresql" in _database["ENGINE"]:
        # A process that is frozen in a transaction would otherwise keep its locks, and stop every other.
        _frozen = f"-c idle_in_transaction_session_timeout={LEASE_SECONDS * 1000:.0f}"
        _database["OPTIONS"] = {"connect_timeout": 5, "tcp_user_timeout": 20_000, "options": _frozen} | _database.get(
            "OPTIONS", {}
        )
    DATABASES = {"default": _database}
else:
    DATABASES = {
        "default": {
            "ENGINE": "leaderboard.sqlite",
            "NAME": HOME / "database" / "detectboard.sqlite3",
            "TEST": {"NAME": ":memory:"},
            "CONN_MAX_AGE": 60,
            # A transaction that takes the write lock at its start waits its turn; one that upgrades later fails.
            "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": "PRAGMA journal_mode=WAL"},
        }
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
CACHES = {
    # The limits on signing in count here, so every process must share it.
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    },
    "pages": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "LOCATION": "pages",
        "TIMEOUT": 3600,
        "OPTIONS": {"MAX_ENTRIES": 300},
    },
}

# No URL serves these files: they include hidden splits and uploads.
MEDIA_ROOT = HOME / "files"
if bucket := os.environ.get("DETECTBOARD_S3_BUCKET"):  # boto3 reads the endpoint and the keys from AWS_ variables
    STORAGES = {
        "default": {
            "BACKEND": "storages.backends.s3.S3Storage",
            "OPTIONS": {"bucket_name": bucket, "max_memory_size": 10**7},
        },
        "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
    }
STATIC_URL = "/static/"
STATICFILES_DIRS = [PACKAGE / "static"]
WHITENOISE_USE_FINDERS = True

INSTALLED_APPS = [
    "leaderboard.accounts",
    "leaderboard.releases",
    "leaderboard.submissions",
    "leaderboard.jobs",
    "leaderboard.results",
    "leaderboard.closed",
    "leaderboard.studies",
    "leaderboard.trials",
    "leaderboard.private_tests",
    "leaderboard.web",
    "allauth",
    "allauth.account",
    "django_htmx",
    "ninja",  # serves the API's documentation from the package rather than a CDN
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "leaderboard.web.middleware.use_public_address",
    "leaderboard.web.middleware.finish_reading",
    "django.middleware.security.SecurityMiddleware",
    "leaderboard.web.middleware.restrict_content",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "leaderboard.web.caching.reuse_pages",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "leaderboard.web.middleware.accept_tokens",
    "leaderboard.web.middleware.limit_request_size",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "leaderboard.web.middleware.ExplainRefusedWrites",
]
ROOT_URLCONF = "leaderboard.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [PACKAGE / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
TIME_ZONE = "UTC"
USE_I18N = False

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
ACCOUNT_LOGIN_METHODS = {"username", "email"}
ACCOUNT_SIGNUP_FIELDS = ["username*", "email*", "password1*", "password2*"]
ACCOUNT_EMAIL_VERIFICATION = "mandatory" if PUBLIC_URL else "none"
ACCOUNT_CHANGE_EMAIL = True  # a user has one address, which a new one replaces
ACCOUNT_ADAPTER = "leaderboard.accounts.adapter.Adapter"
ACCOUNT_FORMS = {"add_email": "leaderboard.accounts.forms.AddEmailForm"}
ACCOUNT_USERNAME_BLACKLIST = ["admin", "detectboard"]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "submissions"

if _mail := environment.mail_server():
    _smtp = {
        "host": _mail.host,
        "port": _mail.port,
        "username": _mail.user,
        "password": _mail.password,
        "use_ssl": _mail.is_smtps,
        "use_tls": not _mail.is_smtps and bool(_mail.password),
        "timeout": 10,
    }
    MAILERS = {"default": {"BACKEND": "django.core.mail.backends.smtp.EmailBackend", "OPTIONS": _smtp}}
else:
    MAILERS = {"default": {"BACKEND": "django.core.mail.backends.console.EmailBackend"}}
DEFAULT_FROM_EMAIL = os.environ.get("DETECTBOARD_MAIL_FROM") or f"detectboard@{urlsplit(SITE_URL).hostname}"

_log_level = choice("DETECTBOARD_LOG_LEVEL", "info", "debug", "warning", "warn", "error", "critical")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"format": "%(asctime)s %(message)s", "datefmt": "%H:%M:%S"},
        "json": {
            "()": "pythonjsonlogger.json.JsonFormatter",
            "format": "%(levelname)s %(name)s %(message)s",
            "timestamp": True,
        },
    },
    "handlers": {
        "console": {"class": "logging.StreamHandler", "formatter": choice("DETECTBOARD_LOG_FORMAT", "plain", "json")}
    },
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "detectboard": {"level": _log_level.upper()},
        "leaderboard": {"level": _log_level.upper()},
        "django.request": {"level": "ERROR"},
    },
}
