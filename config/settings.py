"""Settings, all read from the environment. docs/configuration.md lists the variables."""

from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from django.conf import global_settings
from django.utils.csp import CSP
from platformdirs import user_state_path

from config import data_dir, mail

django_stubs_ext.monkeypatch()
env = environ.Env()

HOST = env.str("HOST", "") or "127.0.0.1"
PORT = int(env.str("PORT", "") or 8000)
# The public URL, for links in mail. With https, a reverse proxy is expected.
SITE_URL = env.str("SITE_URL", "").rstrip("/") or f"http://localhost:{PORT}"
DATA_DIR = data_dir.prepare_directory(env.str("DATA_DIR", ""))
# Spaces, models and uploads. All processes must share this directory. It is never served.
MEDIA_ROOT = Path(env.str("STORAGE_DIR", "") or DATA_DIR / "storage").expanduser().resolve()
# A copy of the erasure log that outlives DATA_DIR. Nothing is written before the first erasure.
ERASURE_LOG_DIR = Path(
    env.str("ERASURE_LOG_DIR", "") or user_state_path("secondreader") / "erasures"
).expanduser()
DATABASE_URL = env.str("DATABASE_URL", "")
REDIS_URL = env.str("REDIS_URL", "")
JOB_LEASE_SECONDS = float(env.str("JOB_LEASE_SECONDS", "") or 30)
ALLOW_UNREAD_ACCEPTANCE = env.parse_value(env.str("ALLOW_UNREAD_ACCEPTANCE", "") or "true", bool)
SCORING_WORKERS = int(env.str("SCORING_WORKERS", "") or 1)

DEBUG = False
SECRET_KEY = env.str("SECRET_KEY", "") or data_dir.load_secret_key(DATA_DIR)
ALLOWED_HOSTS = [
    *(host.strip() for host in env.list("ALLOWED_HOSTS", default=[])),
    HOST,
    urlsplit(SITE_URL).hostname,
    "127.0.0.1",
    "localhost",
    "[::1]",
]

INSTALLED_APPS = [
    "assessments",
    "corpora",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "assessments.web.rules.SignInRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "assessments.web.grading.blind_session.BlindSessionMiddleware",
    "assessments.web.conflicts.DeleteRaceMiddleware",
    "assessments.web.outages.OutageMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "config.urls"
WSGI_APPLICATION = "config.wsgi.application"
CELERY_APP = "config.celery.app"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "assessments.web.tags",
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
            ],
        },
    }
]
TIME_ZONE = env.str("TIME_ZONE", "") or "UTC"
USE_I18N = False

# Database and files

database = env.db_url_config(DATABASE_URL) if DATABASE_URL else {}
database.setdefault("ENGINE", "django.db.backends.sqlite3")
database.setdefault("NAME", DATA_DIR / "secondreader.sqlite3")
if database["ENGINE"].endswith("sqlite3"):
    # Upgrading a deferred transaction to a write fails immediately if the lock is held.
    database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        # Below synchronous=FULL, a power failure can lose an acknowledged submission.
        "init_command": "PRAGMA journal_mode=WAL;PRAGMA synchronous=FULL;PRAGMA secure_delete=ON",
    }
else:
    database["OPTIONS"] = {"connect_timeout": 5, **database.get("OPTIONS", {})}
DATABASES = {"default": {**database, "CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}}

STORAGES = {**global_settings.STORAGES, "default": {"BACKEND": "corpora.storage.Storage"}}
STATIC_URL = "/static/"
# Served from the installed packages, so `collectstatic` is not needed.
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 600

# Enough for an essay of maximum length in any script, and a year group's files in one upload.
DATA_UPLOAD_MAX_MEMORY_SIZE = 10 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000
DATA_UPLOAD_MAX_NUMBER_FILES = 500

# Mail is optional. Without EMAIL_URL none is sent.

EMAIL_URL = env.str("EMAIL_URL", "")
MAILERS = {"default": mail.parse_mailer_url(EMAIL_URL or "smtp://localhost")}
DEFAULT_FROM_EMAIL = env.str("EMAIL_FROM", "") or f"secondreader@{urlsplit(SITE_URL).hostname}"

# Authentication

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "login"
# School computers are shared.
SESSION_EXPIRE_AT_BROWSER_CLOSE = True
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
# A school shares one IP address, so a lockout applies to the pair of username and address.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = 0.25  # hours
# Otherwise every attempt during a lockout restarts it, even one with the correct password.
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"

# `start` trusts only this proxy's forwarded headers, for the real scheme and client address.
TRUSTED_PROXY = env.str("TRUSTED_PROXY", "") or "127.0.0.1"
HTTPS = SITE_URL.startswith("https://")
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = HTTPS
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if HTTPS else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = HTTPS
SECURE_REDIRECT_EXEMPT = ["^healthz$"]

SECURE_CSP = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:"],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
    "object-src": [CSP.NONE],
}

# Requests per minute for each token, in each web process.
API_RATE = max(int(env.str("API_RATE", "") or 12_000), 1)
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["assessments.api.authentication.TokenAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_THROTTLE_CLASSES": ["assessments.api.authentication.TokenRateThrottle"],
    "DEFAULT_PARSER_CLASSES": ["assessments.api.authentication.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "assessments.api.authentication.FirstRendererNegotiation",
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "assessments.api.schema.OperationSchema",
    "EXCEPTION_HANDLER": "assessments.api.problems.handle_exception",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "SecondReader API",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SORT_OPERATIONS": False,
    "PREPROCESSING_HOOKS": ["assessments.api.schema.filter_operations"],
    "POSTPROCESSING_HOOKS": [
        "assessments.api.schema.add_problem_component",
        "assessments.api.schema_components.extract_components",
    ],
}

LOG_FORMAT = "json" if env.str("LOG_FORMAT", "") == "json" else "plain"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
        "json": {
            "()": "pythonjsonlogger.json.JsonFormatter",
            "fmt": "%(levelname)s %(name)s %(message)s",
            "timestamp": True,
        },
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT}},
    "root": {"handlers": ["stderr"], "level": env.str("LOG_LEVEL", "").upper() or "WARNING"},
    # /healthz returns 503 until a worker is running, which should not be logged as an error.
    "filters": {
        "not_health": {
            "()": "django.utils.log.CallbackFilter",
            "callback": lambda record: (
                getattr(record, "status_code", None) != 503
                or record.request.path_info != "/healthz"
            ),
        }
    },
    "loggers": {"django": {"level": "ERROR"}, "django.request": {"filters": ["not_health"]}},
}
