"""Warnings about a rater's statistics, as display text. The thresholds are project heuristics."""

from collections.abc import Collection, Mapping
from statistics import median

from scoring.psychometrics.estimates import Estimate
from scoring.psychometrics.halo import Halo
from scoring.psychometrics.rater_standard import STANDARD_NAMES
from scoring.psychometrics.raters import RaterPool, RaterProfile

MIN_READS = 30
# In units of the median rater's score SD.
MIN_SEVERITY_OFFSET = 0.25
# An alert needs stronger evidence than a warning, because every rater and trait is tested again
# after each rating.
MIN_ALERT_READS = 15
MIN_ALERT_Z_SCORE = 3.0
MAX_INFIT = 1.3
MIN_SD_RATIO = 0.75
MAX_HALO_EXCESS = 0.15
MIN_DURATION_RATIO = 1 / 3
MIN_CHECK_EXACT_PERCENTAGE = 60


def collect_rater_warnings(pool: RaterPool, halos: Mapping[str, Halo]) -> dict[str, list[str]]:
    """Return the warnings for each rater in `pool`, by name. A list can be empty."""
    if not pool.raters:
        return {}
    min_offset = _get_min_offset(pool)
    durations = [
        duration
        for profile in pool.raters
        if (duration := profile.median_seconds.value) is not None
    ]
    median_duration = median(durations) if durations else 0
    return {
        profile.rater: _list_warnings(
            profile,
            halos.get(profile.rater),
            _describe_severity(pool, profile, min_offset),
            median_duration,
        )
        for profile in pool.raters
    }


def collect_severity_alerts(pool: RaterPool, acknowledged: Collection[str] = ()) -> dict[str, str]:
    """Return, by name, a predicate that describes each steadily harsh or lenient rater.

    A rater in `acknowledged` is included only if their monitored reads show the same offset.
    """
    alerts = {}
    for profile in pool.raters:
        points, monitored = profile.points or 0, profile.monitored_points
        if (
            profile.drift.alert
            or profile.n < MIN_ALERT_READS
            or abs(points) < _get_min_offset(pool)
            or abs(profile.severity.value or 0) < MIN_ALERT_Z_SCORE * (profile.standard_error or 0)
        ):
            continue
        if profile.rater in acknowledged:
            has_same_sign = all(
                points * (bound or 0) > 0 for bound in (monitored.low, monitored.high)
            )
            points = monitored.value or 0
            if (
                monitored.n < MIN_ALERT_READS
                or not has_same_sign
                or abs(points) < _get_min_offset(pool)
            ):
                continue
        if pool.standard != "pair":
            alerts[profile.rater] = (
                f"is steadily {'lenient' if points > 0 else 'harsh'}: about {abs(points):.1f} "
                f"points {'above' if points > 0 else 'below'} {STANDARD_NAMES[pool.standard]}, "
                f"over {profile.n:,} essays."
            )
        elif points < 0:
            alerts[profile.rater] = (
                f"steadily scores about {2 * -points:.1f} points below the other rater. "
                "Check essays or a third rater would show which of them is off the standard."
            )
    return alerts


def _get_min_offset(pool: RaterPool) -> float:
    """Return the smallest offset from the standard that is reported, in scale points."""
    min_gap = MIN_SEVERITY_OFFSET * median(profile.sd for profile in pool.raters)
    return min_gap / 2 if pool.standard == "pair" else min_gap


def _describe_severity(pool: RaterPool, profile: RaterProfile, min_offset: float) -> str:
    """Return the warning about the severity of `profile`, or "" if there is none."""
    is_significant = (profile.severity.low or 0) > 0 or (profile.severity.high or 0) < 0
    if not (is_significant and profile.points and abs(profile.points) >= min_offset):
        return ""
    if pool.standard == "pair":
        direction = "above" if profile.points > 0 else "below"
        return f"{abs(profile.points):.2f} points {direction} the midpoint of two raters"
    return f"{'lenient' if profile.points > 0 else 'harsh'} by {abs(profile.points):.2f} points"


def _list_warnings(
    profile: RaterProfile, halo: Halo | None, severity_warning: str, median_duration: float
) -> list[str]:
    warnings = []
    if profile.drift.alert and (shift := profile.drift.shift.value):
        warnings.append(f"has drifted {'up' if shift > 0 else 'down'} by {abs(shift):.2f} points")
    if severity_warning:
        warnings.append(severity_warning)
    if profile.n >= MIN_READS and (profile.infit or 0) > MAX_INFIT:
        warnings.append("erratic")
    if _is_below_limit(profile.spread, MIN_SD_RATIO):
        warnings.append("uses little of the scale")
    if (
        halo
        and halo.r.n >= MIN_READS
        and _is_below_limit(halo.others_r, (halo.r.value or 0) - MAX_HALO_EXCESS)
    ):
        warnings.append("scores the traits alike")
    if _is_below_limit(profile.median_seconds, MIN_DURATION_RATIO * median_duration):
        warnings.append("reads much faster than the others")
    if (profile.checks.exact.high or 100) < MIN_CHECK_EXACT_PERCENTAGE:
        warnings.append("misses check essays")
    return warnings


def _is_below_limit(estimate: Estimate, limit: float) -> bool:
    """Return True if `estimate` is below `limit` and is based on at least `MIN_READS` reads."""
    return estimate.value is not None and estimate.n >= MIN_READS and estimate.value < limit
