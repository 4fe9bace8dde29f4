"""What a project can begin from."""

from pathlib import Path
from typing import Final

from wakeline_schemas.settings import Settings
from wakeline_schemas.settings.sandbox import TemplateSettings

_DEFAULT: Final = TemplateSettings(
    folder=str(Path(__file__).with_name("default_template")),
    description="A static web site, in plain HTML and CSS.",
    build="sh build.sh",
)


def templates_of(settings: Settings) -> dict[str, TemplateSettings]:
    return {"default": _DEFAULT, **settings.templates}
