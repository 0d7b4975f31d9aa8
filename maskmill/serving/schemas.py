"""The bodies of requests and answers. They check the first, and describe both in OpenAPI."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

_MOST_TEXTS = 10_000


class Texts(BaseModel):
    """One document as `text`, or several as `texts`."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "Ada Lovelace lived in London."}]})

    text: str | None = None
    texts: list[str] | None = Field(None, max_length=_MOST_TEXTS, fail_fast=True)

    @model_validator(mode="after")
    def _has_one_field(self) -> Self:
        if (self.text is None) == (self.texts is None):
            raise ValueError("give either text or texts")
        return self

    @property
    def documents(self) -> list[str]:
        return [self.text] if self.text is not None else (self.texts or [])

    def answer(self, documents: list[dict[str, Any]]) -> dict[str, Any]:
        """Returns what became of the documents, in the form in which they came."""
        return documents[0] if self.texts is None else {"documents": documents}


class Entity(BaseModel):
    """An abbreviation also has `long_form`. Linking adds `concept`, `concept_name` and `concept_score`."""

    model_config = ConfigDict(extra="allow")

    type: str
    text: str
    start: int = Field(description="In code points")
    end: int = Field(description="One past the last code point")
    score: float


class Tagged(BaseModel):
    entities: list[Entity]


class TaggedDocuments(BaseModel):
    documents: list[Tagged]


class Redacted(BaseModel):
    text: str


class RedactedDocuments(BaseModel):
    documents: list[Redacted]


class Error(BaseModel):
    error: str


class Project(BaseModel):
    """What Label Studio sends when it connects. Its access token is neither read nor kept."""

    label_config: str | None = Field(None, alias="schema")


class Task(BaseModel):
    data: dict[str, Any]


class Tasks(BaseModel):
    """What Label Studio sends for predictions."""

    tasks: list[Task] = Field(max_length=_MOST_TEXTS, fail_fast=True)
    label_config: str | None = None
