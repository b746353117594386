"""Erasure, deletion and export of students' data."""
