"""Source documents, and the semantic spaces that are built from them."""

from django.conf import settings
from django.db import models


class Corpus(models.Model):
    """A set of documents that prompts use as sources or as background texts."""

    name = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="corpora"
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name_plural = "corpora"
        ordering = ("name", "pk")

    def __str__(self) -> str:
        return self.name


class Document(models.Model):
    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="documents")
    title = models.CharField(max_length=200)
    text = models.TextField()

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return self.title


class StoredSpace(models.Model):
    """A stored LSA space. Model versions with the same texts and settings share one."""

    fingerprint = models.CharField(max_length=128, unique=True)
    file = models.FileField(upload_to="spaces", max_length=255)
    k = models.PositiveIntegerField("dimensions")
    term_count = models.PositiveIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.term_count:,} terms in {self.k} dimensions"
