"""Submitting, and following and managing what was submitted. It goes through the pages' own forms."""

from typing import Any, Literal, cast

from django import forms
from django.conf import settings
from django.http import HttpRequest
from ninja import Query, Router, Status
from ninja.security import HttpBearer

from evaluator.errors import InputError
from leaderboard.accounts.models import User
from leaderboard.accounts.rates import count_use
from leaderboard.api import schemas
from leaderboard.api.paging import PageQuery, page_of
from leaderboard.jobs.status import status_of
from leaderboard.results.ranking import standing_of
from leaderboard.submissions.models import Run, State
from leaderboard.web.forms.submissions import ClassesField, CodeForm, ModelForm, SourcesField, SubmissionForm
from leaderboard.workflows import managing, submitting


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Any:
        return request.user if request.user.is_authenticated else None  # the middleware has looked the token up


router = Router(auth=TokenAuth())


def _documented(form: type[SubmissionForm]) -> dict[str, Any]:
    """The form's fields as an OpenAPI request body."""

    def schema(field: forms.Field) -> dict[str, Any]:
        if isinstance(field, ClassesField):
            return {"type": "array", "items": {"type": "string"}, "description": "Class numbers, or none."}
        if isinstance(field, SourcesField):
            return {"type": "array", "items": {"type": "string"}, "description": "The release's sources, or none."}
        found: dict[str, Any] = {"type": "boolean" if isinstance(field, forms.BooleanField) else "string"}
        if isinstance(field, forms.FileField):
            found["format"] = "binary"
        elif type(field) is forms.ChoiceField:
            found["enum"] = [value for value, _ in cast(Any, field.choices)]
        return found | {"description": str(field.help_text)}

    fields = {name: field for name, field in form.base_fields.items() if not field.widget.is_hidden}
    body = {"type": "object", "properties": {name: schema(field) for name, field in fields.items()}}
    body["required"] = [name for name, field in fields.items() if field.required]
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": body}}}}


@router.post(
    "/model",
    response={200: schemas.SubmissionStatus, 201: schemas.SubmissionStatus},
    openapi_extra=_documented(ModelForm),
)
def submit_model(request: HttpRequest) -> Any:
    """Submit a model on the Hub, or a zip of one."""
    return _submit(request, ModelForm)


@router.post(
    "/code",
    response={200: schemas.SubmissionStatus, 201: schemas.SubmissionStatus},
    openapi_extra=_documented(CodeForm),
)
def submit_code(request: HttpRequest) -> Any:
    """Submit a Python entry point."""
    return _submit(request, CodeForm)


@router.get("", response=schemas.Submissions)
def submissions(request: HttpRequest, query: Query[PageQuery]) -> dict[str, Any]:
    """The runs of your submissions and your teams', latest first."""
    runs, paging = page_of(request, managing.own_runs(request.user), query)
    return paging | {"submissions": list(map(_summary, runs))}


@router.get("/{int:id}", response=schemas.SubmissionStatus)
def submission(request: HttpRequest, id: int) -> dict[str, Any]:
    """Where a submission's latest run stands."""
    return _status(managing.run_of(request.user, id))


@router.post("/{int:id}/{action}", response=schemas.SubmissionStatus)
def act(request: HttpRequest, id: int, action: Literal["confirm", "cancel", "publish", "withdraw"]) -> dict[str, Any]:
    """Confirm an inverted polarity, cancel the run, publish a private result, or withdraw for good."""
    managing.act(request.user, managing.run_of(request.user, id, to_change=True), action)
    return submission(request, id)


def _submit(request: HttpRequest, form_class: type[SubmissionForm]) -> Any:
    if request.content_type not in ("multipart/form-data", "application/x-www-form-urlencoded"):
        raise InputError("Send the fields as a form: multipart/form-data or application/x-www-form-urlencoded.")
    # A misspelt `private` must not publish a result.
    if unknown := sorted({*request.POST, *request.FILES} - set(form_class.base_fields)):
        raise InputError(
            f"There is no field called {unknown[0]!r:.40}. There are: {', '.join(form_class.base_fields)}."
        )
    count_use(request, "attempts to submit", settings.ATTEMPTS_PER_HOUR)
    user = cast(User, request.user)
    submitting.current_release()
    if not (form := form_class(user, request.POST, request.FILES)).is_valid():
        problems = (
            f"{name}: " * (name != "__all__") + str(each) for name, found in form.errors.items() for each in found
        )
        raise InputError(" ".join(problems))
    run, note = submitting.enter(form.submission, form.spec, form.given)
    theirs = {} if managing.own_runs(user).filter(pk=run.pk).exists() else {"log": "", "url": f"/entries/{run.pk}/"}
    return Status(200 if note else 201, _status(run) | {"existing": bool(note), "note": note} | theirs)


def _summary(run: Run) -> dict[str, Any]:
    own = run.submission
    return {name: getattr(own, name) for name in ("id", "name", "visibility", "hidden_because")} | {
        "team": own.team and own.team.name,
        "entry": run.pk,
        "release": run.release.name,
        "state": run.state,
        "created_at": run.created_at,
        "url": own.get_absolute_url(),
    }


def _status(run: Run) -> dict[str, Any]:
    status, failure = status_of(run) if run.is_working else None, None
    if run.state == State.FAILED and (reason := run.failure):
        failure = {"reason": reason.name, "detail": run.detail}
        failure |= {name: getattr(reason, name) for name in ("title", "advice", "platform")}
    return _summary(run) | {
        **{name: getattr(status, name, None) for name in ("percent", "position", "waiting_for")},
        "failure": failure,
        "standing": standing_of(run)._asdict() if run.state == State.RANKED else None,
        "log": run.log,
    }
