from django.apps import AppConfig


class PrivateTestsConfig(AppConfig):
    name = "leaderboard.private_tests"
    verbose_name = "Private tests"
