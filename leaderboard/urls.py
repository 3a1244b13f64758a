from allauth.account.decorators import secure_admin_login
from django.contrib import admin
from django.urls import include, path

from leaderboard.api.v1 import api
from leaderboard.releases import views as releases
from leaderboard.results import views as results
from leaderboard.submissions import views as submissions

admin.site.site_header = admin.site.site_title = "Detectboard admin"
admin.site.login = secure_admin_login(admin.site.login)  # type: ignore[method-assign]  # one rate-limited sign-in

urlpatterns = [
    path("", results.board, name="board"),
    path("entries/<int:pk>/", results.entry, name="entry"),
    path("releases/", releases.index, name="releases"),
    path("releases/<str:name>/", releases.card, name="release"),
    path("releases/<str:name>/board/", results.board, name="release-board"),
    path("releases/<str:name>/public.zip", releases.download, name="release-download"),
    path("submit/", submissions.submit, {"kind": "model"}, name="submit"),
    path("submit/code/", submissions.submit, {"kind": "code"}, name="submit-code"),
    path("submit/examples/<str:name>", submissions.example, name="example"),
    path("submissions/", submissions.index, name="submissions"),
    path("submissions/<int:pk>/", submissions.detail, name="submission"),
    path("submissions/<int:pk>/confirm/", submissions.confirm, name="confirm"),
    path("submissions/<int:pk>/cancel/", submissions.cancel, name="cancel"),
    path("accounts/", include("allauth.urls")),
    path("admin/", admin.site.urls),
    path("api/v1/", api.urls),
]
