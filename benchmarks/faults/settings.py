"""The production settings, with the fault benchmark's instrumentation app installed."""

from config.settings import *  # noqa: F403
from config.settings import INSTALLED_APPS

INSTALLED_APPS += ["benchmarks.faults.instrumentation.InstrumentationConfig"]
