"""Submitting, and following and managing what was submitted. It goes through the pages' own forms."""

from typing import Literal, cast

from django.conf import settings
from django.core.exceptions import NON_FIELD_ERRORS
from django.forms import BaseForm, Form
from django.http import HttpRequest
from ninja import Query, Router, Status
from ninja.security import HttpBearer

from evaluator.errors import InputError
from leaderboard.accounts.models import User
from leaderboard.accounts.rates import count_use
from leaderboard.api import openapi, schemas
from leaderboard.api.paging import PageQuery, page_of
from leaderboard.jobs.status import status_of
from leaderboard.results.finals import is_final
from leaderboard.results.ranking import standing_of
from leaderboard.submissions.models import Run, State, Visibility
from leaderboard.web.forms.editing import EditForm
from leaderboard.web.forms.predictions import PredictionsForm
from leaderboard.web.forms.submissions import CodeForm, ModelForm, SubmissionForm
from leaderboard.workflows import admission, editing, managing


class TokenAuth(HttpBearer):
    """Requires a bearer token. The `accept_tokens` middleware has already looked up its holder."""

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        return request.user if isinstance(request.user, User) else None


router = Router(auth=TokenAuth())


@router.post(
    "/model",
    response={200: schemas.SubmissionStatus, 201: schemas.SubmissionStatus},
    openapi_extra=openapi.request_body(ModelForm),
)
def submit_model(request: HttpRequest) -> Status[schemas.SubmissionStatus]:
    """Submit a model on the Hub, or a zip of one."""
    return _submit(request, ModelForm)


@router.post(
    "/code",
    response={200: schemas.SubmissionStatus, 201: schemas.SubmissionStatus},
    openapi_extra=openapi.request_body(CodeForm),
)
def submit_code(request: HttpRequest) -> Status[schemas.SubmissionStatus]:
    """Submit a Python entry point."""
    return _submit(request, CodeForm)


@router.post(
    "/predictions",
    response={200: schemas.SubmissionStatus, 201: schemas.SubmissionStatus},
    openapi_extra=openapi.request_body(PredictionsForm),
)
def submit_predictions(request: HttpRequest) -> Status[schemas.SubmissionStatus]:
    """Submit a file of scores for the texts that a shared task has handed out."""
    return _submit(request, PredictionsForm)


@router.get("", response=schemas.Submissions)
def submissions(request: HttpRequest, query: Query[PageQuery]) -> schemas.Submissions:
    """The runs of your submissions and your teams', latest first."""
    runs = managing.own_runs(request.user)
    count = runs.count()
    page = page_of(request, count, query)
    return schemas.Submissions(count=count, next=page.next, submissions=[_summary(run) for run in runs[page.positions]])


@router.get("/{int:id}", response=schemas.SubmissionStatus)
def submission(request: HttpRequest, id: int) -> schemas.SubmissionStatus:
    """Where a submission's latest run stands."""
    return _status(managing.run_of(request.user, id))


@router.patch("/{int:id}", response=schemas.SubmissionStatus)
def edit(request: HttpRequest, id: int, changes: schemas.SubmissionChanges) -> schemas.SubmissionStatus:
    """Rename or describe a submission, or move it to a team."""
    user = cast(User, request.user)
    before = editing.editable(user, id)
    if not (wanted := changes.dict(exclude_unset=True)):
        raise InputError("Nothing was changed. Send a name, a description or a team.")
    form = EditForm(user, before, EditForm.values_of(before) | wanted)
    require_valid(form)
    editing.edit(user, id, **form.cleaned_data)
    return submission(request, id)


@router.post("/{int:id}/{action}", response=schemas.SubmissionStatus)
def act(
    request: HttpRequest, id: int, action: Literal["confirm", "cancel", "publish", "withdraw", "pick"]
) -> schemas.SubmissionStatus:
    """Confirm an inverted polarity, cancel the run, publish a private result, withdraw, or pick a final entry.

    An action that would change nothing is refused with 400.
    """
    managing.act(request.user, managing.run_of(request.user, id, to_change=True), action)
    return submission(request, id)


def _submit(request: HttpRequest, form_class: type[SubmissionForm]) -> Status[schemas.SubmissionStatus]:
    """Enter a detector through one of the pages' forms. The status is 200, not 201, if it had already been entered."""
    require_known_fields(request, form_class)
    count_use(request, "attempts to submit", settings.ATTEMPTS_PER_HOUR)
    user = cast(User, request.user)
    admission.release_to_enter(request.POST.get("release", ""))
    form = form_class(user, request.POST, request.FILES)
    require_valid(form)
    run, note = form.enter()
    status = _status(run)
    status.existing, status.note = bool(note), note
    if not note and run.submission.visibility == Visibility.PUBLIC and (warning := managing.replacement_by(run)):
        status.note = f"{warning} To keep that version, cancel this one before it is scored."
    if not managing.own_runs(user).filter(pk=run.pk).exists():  # someone else entered the same detector first
        status.log, status.url = "", f"/entries/{run.pk}/"
    return Status(200 if note else 201, status)


def require_known_fields(request: HttpRequest, form_class: type[Form]) -> None:
    """Refuse a request that is not a form, or that has a field which this form lacks."""
    if request.content_type not in ("multipart/form-data", "application/x-www-form-urlencoded"):
        raise InputError("Send the fields as a form: multipart/form-data or application/x-www-form-urlencoded.")
    # A misspelt `private` must not publish a result.
    if unknown := sorted({*request.POST, *request.FILES} - set(form_class.base_fields)):
        raise InputError(
            f"There is no field called {unknown[0]!r:.40}. There are: {', '.join(form_class.base_fields)}."
        )


def require_valid(form: BaseForm) -> None:
    """Raise a form's errors as one message, each after the name of its field."""
    problems = []
    for name, errors in form.errors.items():
        prefix = "" if name == NON_FIELD_ERRORS else f"{name}: "
        problems += [f"{prefix}{error}" for error in errors]
    if problems:
        raise InputError(" ".join(problems))


def _summary(run: Run) -> schemas.Submission:
    submission = run.submission
    fields = {
        "id": submission.pk,
        "name": submission.name,
        "description": submission.description,
        "team": submission.team.name if submission.team else None,
        "visibility": submission.visibility,
        "hidden_because": submission.hidden_because,
        "entry": run.pk,
        "release": run.release.name,
        "state": run.state,
        "created_at": run.created_at,
        "url": submission.get_absolute_url(),
    }
    return schemas.Submission.model_validate(fields)


def _status(run: Run) -> schemas.SubmissionStatus:
    """Describe a run: its progress while it is under way, and then its failure or its standing."""
    progress = status_of(run) if run.is_working else None
    failure = None
    if run.state == State.FAILED and (reason := run.failure):
        failure = schemas.Failure(
            reason=reason.name, title=reason.title, detail=run.detail, advice=reason.advice, platform=reason.platform
        )
    return schemas.SubmissionStatus(
        **_summary(run).dict(),
        percent=progress.percent if progress else None,
        position=progress.position if progress else None,
        waiting_for=progress.waiting_for if progress else None,
        failure=failure,
        standing=schemas.Standing.from_orm(standing_of(run)) if run.state == State.RANKED else None,
        dev_auroc=run.findings.dev_auroc if run.findings else {},
        final=is_final(run) if run.release.is_task else None,
        log=run.log,
    )
