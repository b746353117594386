"""The `start` command, which runs the web server, the workers and the sweeper."""

import logging
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError, CommandParser
from django.core.servers.basehttp import get_internal_wsgi_application
from django.db import connection

from assessments import jobs
from assessments.accounts.services import accounts
from assessments.automated_scoring.services import retirement
from assessments.core import database_snapshots
from assessments.courses.models import Course
from assessments.demo import loader, short_year
from assessments.integrations.services import endpoints
from assessments.jobs import runner, supervisor, threads
from assessments.jobs.status import HEARTBEAT_SECONDS
from assessments.management import database
from assessments.privacy.services import cache_invalidation
from corpora.limits import MAX_ZIP_BYTES, MEGABYTE
from scoring.embeddings.encoder import EncoderUnavailableError

logger = logging.getLogger(__name__)

COMPONENTS = ("web", "worker", "sweeper")
WEB_THREADS = 8
PROXY_HEADERS = "x-forwarded-for x-forwarded-proto"
POLL_INTERVAL_SECONDS = 0.25
# The sweeper's tasks, each with its interval in seconds.
PERIODIC_TASKS: dict[Callable[[], object], int] = {
    threads.dispatch_jobs: 1,
    runner.sweep_jobs: 2,
    runner.run_maintenance: 60,
    retirement.purge_expired_storage: 3600,
    database_snapshots.delete_expired_snapshots: 3600,
}


@contextmanager
def _translate_bind_errors(port: int, setting: str) -> Iterator[None]:
    try:
        yield
    except (OSError, OverflowError, ValueError) as error:
        raise CommandError(
            f"Cannot listen on {settings.HOST}, port {port}: {error}. Set {setting} to another."
        ) from error


class Command(BaseCommand):
    help = "Migrate, then run the web server, the Celery workers and the job sweeper."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--only", choices=COMPONENTS, help="run one part")
        parser.add_argument(
            "--queue",
            action="append",
            choices=jobs.QUEUES,
            help="run workers for this queue alone (repeats)",
        )
        parser.add_argument(
            "--metrics-port", type=int, metavar="PORT", help="serve Prometheus metrics on HOST"
        )
        parser.add_argument("--no-demo", action="store_true", help="load no demo on a first start")

    def handle(self, *args: Any, **options: Any) -> None:
        components = (options["only"],) if options["only"] else COMPONENTS
        self.stopping = False
        if os.geteuid() == 0:
            logger.warning("Running as root. An ordinary account is safer.")
        for signum in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # nohup sets SIGHUP to be ignored, which must be preserved.
            if signum != signal.SIGHUP or signal.getsignal(signum) != signal.SIG_IGN:
                signal.signal(signum, self._request_stop)
        # Bind first, so that a port conflict fails before the one-time password is generated.
        server = self._create_server() if "web" in components else None
        if port := options["metrics_port"]:
            from assessments.management import metrics

            with _translate_bind_errors(port, "HOST or --metrics-port"):
                metrics.serve_metrics(settings.HOST, port)
        with database.prepare_installation():
            endpoints.pause_endpoints_if_restored()
            if server:
                self._create_initial_data(with_demo=not options["no_demo"])

        if "worker" in components:
            self._install_essay_encoder()

        workers: list[supervisor.WorkerProcess] = []
        try:
            default_queues = [
                queue for queue in jobs.QUEUES if queue != "mail" or settings.EMAIL_URL
            ]
            for queue in options["queue"] or default_queues if "worker" in components else ():
                worker_count = settings.SCORING_WORKERS if queue == "scoring" else 1
                workers += (supervisor.WorkerProcess(queue) for _ in range(worker_count))
            for task, interval_seconds in PERIODIC_TASKS.items() if "sweeper" in components else ():
                self._start_periodic_task(interval_seconds, task)
            if server:
                self._start_periodic_task(
                    HEARTBEAT_SECONDS, cache_invalidation.clear_caches_if_erased
                )
                threading.Thread(target=server.run, daemon=True).start()
                host = f"[{settings.HOST}]" if ":" in settings.HOST else settings.HOST
                address = settings.SITE_URL if settings.HTTPS else f"http://{host}:{settings.PORT}"
                self._print_message(f"SecondReader is at {address}/  (Ctrl+C stops it)")
            else:
                self._print_message(f"The {components[0]} is running (Ctrl+C stops it)")
            while not self.stopping:
                for worker in workers:
                    worker.restart_if_exited()
                time.sleep(POLL_INTERVAL_SECONDS)
        finally:
            if server:
                # Let in-flight requests finish.
                server.task_dispatcher.shutdown(timeout=3)
            supervisor.stop_workers(workers)

    def _install_essay_encoder(self) -> None:
        """Run `setup` if the essay encoder is missing. It reports its own errors on stderr."""
        from scoring.embeddings.transformer.essay_encoder import find_essay_encoder

        try:
            find_essay_encoder()
        except EncoderUnavailableError:
            # A child process releases the build's memory, and can be stopped during a download.
            command = [*supervisor.MANAGE_COMMAND, "setup"]
            with subprocess.Popen(command, env=supervisor.build_child_environment()) as process:
                while process.poll() is None:
                    if self.stopping:
                        process.terminate()
                    time.sleep(POLL_INTERVAL_SECONDS)

    def _request_stop(self, *_: Any) -> None:
        self.stopping = True

    def _print_message(self, message: str) -> None:
        self.stdout.write(message)
        self.stdout.flush()

    def _create_server(self) -> Any:
        from waitress.server import create_server

        # A short request queue is normal when a class submits at once, and needs no warning.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        application = get_internal_wsgi_application()
        # With HTTPS, only the reverse proxy is trusted to report the client address and scheme.
        proxy_options: dict[str, Any] = {
            "trusted_proxy": settings.TRUSTED_PROXY,
            "trusted_proxy_headers": PROXY_HEADERS,
        }
        with _translate_bind_errors(settings.PORT, "HOST or PORT"):
            return create_server(
                application,
                host=settings.HOST,
                port=settings.PORT,
                threads=WEB_THREADS,
                connection_limit=1000,
                asyncore_use_poll=True,
                max_request_body_size=MAX_ZIP_BYTES + MEGABYTE,
                ident="SecondReader",
                **(proxy_options if settings.HTTPS else {}),
            )

    def _create_initial_data(self, with_demo: bool) -> None:
        is_empty = not Course.objects.exists() and not User.objects.exists()
        if is_empty and with_demo and not settings.DATABASE_URL and not settings.HTTPS:
            loader.load_demo()
            short_year.load_short_year()
        if not User.objects.filter(is_superuser=True).exists():
            user, password = accounts.reset_admin_password()
            self._print_message(
                f"Sign in as\n  username: {user.username}\n  password: {password}\n"
                "This password is shown only once. The reset_admin_password command sets another."
            )

    def _start_periodic_task(self, interval_seconds: float, task: Callable[[], object]) -> None:
        def run_periodically() -> None:
            while not self.stopping:
                try:
                    task()
                except Exception:
                    logger.exception("%s failed, and will be tried again", task.__name__)
                    connection.close()
                time.sleep(interval_seconds)

        threading.Thread(target=run_periodically, daemon=True).start()
