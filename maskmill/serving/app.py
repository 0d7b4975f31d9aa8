"""The routes."""

import base64
import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, Response
from starlette.exceptions import HTTPException

from maskmill import __version__
from maskmill.annotations.task_files import label_config
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.serving import schemas
from maskmill.serving.batching import Batcher
from maskmill.serving.guard import error_response, json_response
from maskmill.serving.label_studio import prediction, read_controls
from maskmill.tagging.entity import Entity


@dataclass(frozen=True)
class Service:
    """What is served."""

    tag_all: Callable[[list[str]], Iterable[list[Entity]]]
    redact_all: Callable[[list[str]], Iterable[str]]
    types: Sequence[str]
    version: str  # It changes with the predictions.


def _page() -> HTMLResponse:
    """Returns the page, with a policy that lets it run only its own script, and reach only this server."""
    page = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    policy = ["default-src 'none'", "connect-src 'self'", "img-src data:", "frame-ancestors 'none'"]
    for tag, content in re.findall(r"<(script|style)>(.*?)</\1>", page, re.DOTALL):
        digest = base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()
        policy.append(f"{tag}-src 'sha256-{digest}'")
    return HTMLResponse(page, headers={"Content-Security-Policy": "; ".join(policy)})


def _own_routes(service: Service, tagger: Batcher[list[Entity]]) -> APIRouter:
    routes = APIRouter()
    redactor = Batcher(service.redact_all)

    @routes.post("/tag", response_model=schemas.Tagged | schemas.TaggedDocuments)
    async def tag(request: schemas.Texts) -> Response:
        """Find the entities of each document, in order of their start."""
        found = await tagger.run(request.documents)
        documents = [{"entities": [entity.to_dict() for entity in entities]} for entities in found]
        return json_response(request.answer(documents))

    @routes.post("/redact", response_model=schemas.Redacted | schemas.RedactedDocuments)
    async def redact(request: schemas.Texts) -> Response:
        """Replace the personal details of each document."""
        texts = await redactor.run(request.documents)
        return json_response(request.answer([{"text": text} for text in texts]))

    @routes.get("/health")
    async def health() -> dict[str, Any]:
        """Say that the server is ready, and which types it finds."""
        return {"status": "UP", "model_version": service.version, "types": service.types}

    @routes.get("/", response_class=HTMLResponse)
    async def page() -> Response:
        """Show a page on which to try the tagger."""
        return _page()

    return routes


def _label_studio_routes(service: Service, tagger: Batcher[list[Entity]]) -> APIRouter:
    routes = APIRouter(tags=["Label Studio"])
    usual_config = label_config(service.types)

    @routes.post("/setup")
    async def setup(project: schemas.Project) -> dict[str, str]:
        """Name the model. A project may connect before it has labels."""
        try:
            read_controls(project.label_config or usual_config, service.types)
        except InputError as error:  # Label Studio wouldn't show its message.
            log.warning(f"A Label Studio project can get no predictions yet. {error}")
        return {"model_version": service.version}

    @routes.post("/predict")
    async def predict(request: schemas.Tasks) -> Response:
        """Predict for each task, with the names of the project's labelling configuration."""
        regions: list[list[dict[str, Any]]] = [[] for _ in request.tasks]
        for control in read_controls(request.label_config or usual_config, service.types):
            found = await tagger.run([control.text_in(task.data) for task in request.tasks])
            for own, entities in zip(regions, found, strict=True):
                own += control.regions(entities)
        return json_response({"results": [prediction(own, service.version) for own in regions]})

    return routes


def _describe_invalid(error: RequestValidationError) -> str:
    """Returns the first mistake in a body, without the value that FastAPI's own answer would repeat."""
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return f'The body is not JSON, from character {first["loc"][-1]}. Send as in {{"text": "..."}}.'
    place = ".".join(map(str, first["loc"]))
    return f"{place}: {first['msg'].removeprefix('Value error, ')}. See /openapi.json."


async def _answer_error(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = HTTPException(422, _describe_invalid(error))
    elif isinstance(error, InputError):
        error = HTTPException(422, str(error))
    if not isinstance(error, HTTPException):
        error = HTTPException(500, "The server failed. See its log.")
    return error_response(error)


def create_app(service: Service) -> FastAPI:
    """Returns the application. It has no /docs page, which would load scripts from another site."""
    app = FastAPI(
        title="maskmill",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        responses={status: {"model": schemas.Error} for status in ("4XX", "5XX")},
        exception_handlers=dict.fromkeys(
            [HTTPException, RequestValidationError, InputError, Exception], _answer_error
        ),
        telemetry={"auto_configure": False, "logs": False},  # Its records of errors can quote the text.
    )
    tagger = Batcher(service.tag_all)
    app.include_router(_own_routes(service, tagger))
    app.include_router(_label_studio_routes(service, tagger))
    return app
