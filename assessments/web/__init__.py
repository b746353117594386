"""The HTML views. Each subpackage is an area, with routes, `LINKS` and `PANELS` in `urls.py`."""
