"""The `setup` command, which creates STORAGE_DIR and installs the encoders."""

from functools import partial
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from scoring.embeddings.encoder import EncoderUnavailableError, fetch_encoder
from scoring.embeddings.transformer.checkpoints import ENGLISH, MULTILINGUAL
from scoring.embeddings.transformer.essay_encoder import is_essay_encoder_enabled
from scoring.embeddings.transformer.installation import install_checkpoint


class Command(BaseCommand):
    help = "Prepare the data directory and fetch the encoders. It is safe to rerun."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--multilingual",
            action="store_true",
            help="also fetch the essay encoder for languages other than English (1.1 GB)",
        )

    def handle(self, *args: Any, multilingual: bool, **options: Any) -> None:
        settings.MEDIA_ROOT.mkdir(mode=0o700, parents=True, exist_ok=True)
        report = partial(self.stderr.write, style_func=str)
        try:
            is_enabled = is_essay_encoder_enabled()
            if multilingual and not is_enabled:
                raise CommandError("--multilingual needs the essay encoder. Set ESSAY_ENCODER=on.")
            fetch_encoder()
            if is_enabled:
                install_checkpoint(ENGLISH, report)
            # An upgrade that changes the digest must not drop the other languages' encoder.
            if is_enabled and (multilingual or MULTILINGUAL.list_builds()):
                install_checkpoint(MULTILINGUAL, report)
        except EncoderUnavailableError as error:
            raise CommandError(str(error)) from error
