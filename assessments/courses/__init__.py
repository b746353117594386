"""Courses, classes and enrolments."""
