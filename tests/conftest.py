"""Fixtures and collection hooks for the whole test suite."""

import pytest
from django.db import connection
from django.db.models.signals import post_migrate
from django.dispatch import receiver

from assessments.core import storage_binding
from assessments.core.models.installation import Installation
from tests.support import factories

INSTALLATION_ID = "00000000-0000-4000-8000-000000000001"

pytest_plugins = [
    "tests.support.fixtures.api",
    "tests.support.fixtures.drafts",
    "tests.support.fixtures.encoders",
    "tests.support.fixtures.feedback",
    "tests.support.fixtures.grading",
    "tests.support.fixtures.installation",
    "tests.support.fixtures.pages",
    "tests.support.fixtures.privacy",
    "tests.support.fixtures.ratings",
    "tests.support.fixtures.storage",
    "tests.support.fixtures.students",
    "tests.support.fixtures.webhooks",
    "tests.support.fixtures.wellbeing",
]


@receiver(post_migrate)
def bind_test_storage(app_config, **_):
    """Bind the storage, which outlives each test, when the database is created or flushed.

    The id is constant, as a flush can run while a test has replaced the storage directory.
    """
    is_assessments_app = app_config.label == Installation._meta.app_label
    if is_assessments_app and Installation._meta.db_table in connection.introspection.table_names():
        Installation.objects.update_or_create(defaults={"identifier": INSTALLATION_ID})
        storage_binding.write_marker(INSTALLATION_ID)


@pytest.fixture
def course(db):
    return factories.make_course()


@pytest.fixture
def prompt(course):
    """A prompt with one trait, "Overall", on a scale of 1 to 6."""
    return factories.make_prompt(course)


@pytest.fixture
def teacher(course):
    return factories.make_user("teacher", course=course, role="teacher")


@pytest.fixture
def student(course):
    return factories.make_user("student", course=course, role="student")


@pytest.fixture
def trained_prompt(prompt):
    """The `prompt` fixture with 30 graded and 6 ungraded essays, scored by model version 1."""
    factories.import_table(prompt)
    factories.train_and_score()
    prompt.refresh_from_db()
    return prompt


def pytest_configure(config):
    config.addinivalue_line("markers", "postgresql: deselected unless DATABASE_URL is PostgreSQL")
    config.addinivalue_line("markers", "database: set by itself on each test that uses a database")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if connection.vendor != "postgresql":
        deselected = [item for item in items if item.get_closest_marker("postgresql")]
        config.hook.pytest_deselected(items=deselected)
        items[:] = [item for item in items if item not in deselected]
    for item in items:
        uses_fixture = {"db", "transactional_db", "live_server"} & set(item.fixturenames)
        if uses_fixture or item.get_closest_marker("django_db"):
            item.add_marker("database")
