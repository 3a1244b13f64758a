"""Users. Sign-up and sign-in are django-allauth's."""
