"""Readers and writers of delimited files and workbooks, as rows of strings."""
